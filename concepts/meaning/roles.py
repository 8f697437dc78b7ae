"""Is a concept a name, a thing or noise?

The words say how local a name of that form would be, and the concept's use says whether it is.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import inf

from ..graph import Role
from ..words.apparatus import is_app
from ..words.lexicon import (
    ENGLISH,
    KNOWN,
    fold,
    foreign_language,
    frequency,
    is_demonym,
    is_garbled,
    is_latin,
    is_ordinary,
    is_proper,
    singular,
)
from ..words.terms import ARTICLES, LIVING_THINGS, NEVER_ALONE, QUARTERS, SHORT_FORMS
from .entry import Entries, Entry
from .territories import COUNTRY_KM, WIDE_KM, as_in_an_address, is_a_quarter
from .wording import Wording

_FRAGMENT_SHARE, _RARE_FRAGMENT_SHARE, _FILTER_SHARE, _SORT_OF_SHARE = 0.55, 0.8, 0.9, 0.25
_SIGHT_KM, _PARK_KM, _DISTRICT_KM, _REGION_KM = 13.0, 20.0, 80.0, 600.0
_SPOT_KM, _WORLD_KM = 0.4, 5000.0
_LIVING_SHARE, _RARE_WORD = 0.45, 2.4

Neighbours = dict[str, Counter[str]]
"""For each word, those that stand beside it in a concept's tag, and the users of those tags."""


def assign_roles(entries: Entries) -> Iterator[None]:
    neighbours: Neighbours = defaultdict(Counter)
    for entry in entries.values():
        if len(entry.wording.words) > 1:
            for a, b in _pairs(entry.wording):
                neighbours[a][b] += entry.usage.users
                neighbours[b][a] += entry.usage.users
            yield
    for entry in entries.values():
        entry.role, entry.evidence["role"] = _role(entry, entries, neighbours)
        yield


def _pairs(wording: Wording) -> set[tuple[str, str]]:
    """A word may be typed with what is elided before it, as `d'Or` is."""
    elided = {fold(word): fold(a + word) for a, word in pairwise(wording.words) if a in ("d", "l")}
    return {(a, c) for a, b in pairwise(wording.plain) for c in (b, elided.get(b, b))}


def _role(entry: Entry, entries: Entries, neighbours: Neighbours) -> tuple[Role, str]:
    if why := _as_apparatus(entry) or _as_garbled(entry):
        return "noise", why
    if why := as_in_an_address(entry, entries):
        return "name", why
    if why := _as_fragment(entry, neighbours):
        return "noise", why
    if why := _as_common_noun(entry):
        return "thing", why
    if _is_counted(entry, entries):
        return "thing", "it is written both in the singular and in the plural"
    wording, footprint = entry.wording, entry.usage.footprint
    words, most_km = _reach_of_a_name(entry)
    if wording.kind and wording.kind.km >= WIDE_KM:
        most_km = max(most_km, 4 * wording.kind.km)
    km = footprint.core_km if wording.is_proper or wording.kind else footprint.extent_km
    if km <= most_km:
        return "name", f"{words}, and most of its users are within {km:,.1f} km"
    return "thing", f"{words}, but it is used in many places" if most_km else words


def _as_apparatus(entry: Entry) -> str | None:
    if entry.wording.apparatus:
        return f"it names {entry.wording.apparatus}"
    for other in entry.usage.commonest(_FILTER_SHARE):
        if is_app(other):  # a filter may have any name, and the app adds its own tag beside it
            return f"{entry.of_its_users(entry.usage.companions[other])} have it from an app"
    return None


def _as_garbled(entry: Entry) -> str | None:
    """Most of its users must agree, so that a few accounts cannot hide a place."""
    text, users = entry.usage.spelling or ("", 0)
    is_lost = is_garbled(text) and 2 * users > entry.usage.users
    return "one of its letters was lost before it came here" if is_lost else None


def _as_fragment(entry: Entry, neighbours: Neighbours) -> str | None:
    """Those who type a name as separate tags hardly ever use one of its words alone."""
    usage, wording = entry.usage, entry.wording
    if entry.tag in NEVER_ALONE:
        return "it is only ever a part of a name"
    beside = neighbours.get(wording.plain[0])
    if not beside or len(wording.plain) > 1 or not wording.core:
        return None
    written: Counter[str] = Counter()
    for other, writers in usage.companions.items():
        written[singular(SHORT_FORMS.get(other, other), wording.languages)] += writers
    # The whole name must not be rare beside its parts.
    partners = [writers for word, writers in written.most_common() if 2 * beside[word] >= writers]
    users = min(usage.asked, sum(partners[:1]) + sum(partners[1:]) / 2)
    is_listed = wording.is_ordinary or (wording.is_proper and not wording.is_famous)
    if users >= usage.asked * (_FRAGMENT_SHARE if is_listed else _RARE_FRAGMENT_SHARE):
        return f"about {entry.of_its_users(users)} write it with the rest of a longer name"
    return None


def _as_common_noun(entry: Entry) -> str | None:
    wording, languages = entry.wording, entry.wording.languages
    if wording.kind:
        is_named = wording.core or wording.words[0] in ARTICLES or _is_the_only_one(entry)
        return None if is_named else "it is a common noun"
    if not entry.concept.geospatial and entry.usage.footprint.extent_km > _WORLD_KM:
        return "it is used all over the world"
    if not wording.is_proper and is_latin(entry.tag):
        return "it is formed like the name of a species"
    if wording.is_proper and is_demonym(wording.plain[-1]):
        return "it says where something is from"
    is_a_place = wording.is_famous or _is_well_known(entry)
    for other in () if is_a_place else entry.usage.commonest(_LIVING_SHARE):
        if singular(other, languages) in LIVING_THINGS:
            return f"{entry.of_its_users(entry.usage.companions[other])} tag it as a living thing"
    for other in entry.usage.commonest(_SORT_OF_SHARE) if len(wording.plain) > 1 else ():
        is_head = singular(other, languages) == wording.plain[-1]
        if is_head and is_ordinary(other, (ENGLISH,)) and not is_proper(other, ENGLISH):
            users = entry.of_its_users(entry.usage.companions[other])
            return f"{users} also tag it with its last word"
    return None


def _is_the_only_one(entry: Entry) -> bool:
    """As a town's City Hall. One word, such as `statue`, is too little for a name."""
    kind, is_one_spot = entry.wording.kind, entry.usage.footprint.extent_km <= _SPOT_KM
    return bool(kind and kind.km <= _SPOT_KM and is_one_spot and entry.wording.words[1:])


def _is_well_known(entry: Entry) -> bool:
    """A common word that the dictionary lacks, and that belongs to one region, is a proper noun."""
    wording = entry.wording
    is_known = all(frequency(word, (ENGLISH,)) >= KNOWN for word in wording.words)
    return is_known and not wording.is_ordinary and entry.concept.geospatial


def _is_counted(entry: Entry, entries: Entries) -> bool:
    tag, wording = entry.tag, entry.wording
    other = entries.get(tag[:-1] if tag.endswith("s") else tag + "s")
    if not other or not wording.is_ordinary or wording.kind or len(wording.words) < 2:
        return False
    fewer, more = sorted((entry.usage.users, other.usage.users))
    return 4 * fewer >= more


def _reach_of_a_name(entry: Entry) -> tuple[str, float]:
    """What its words suggest, and how widely it may be used if it is to count as a name."""
    wording, footprint = entry.wording, entry.usage.footprint
    if is_a_quarter(wording):
        return "it is a point of the compass", COUNTRY_KM
    if len(entry.tag) <= 2 or (len(entry.tag) == 3 and not wording.is_ordinary):
        return "it is a short code", COUNTRY_KM
    if not wording.is_ordinary:
        if wording.is_proper:
            return "it holds a proper noun", inf
        if _is_well_known(entry):
            return "it is a well-known word, and no ordinary one", 2 * COUNTRY_KM
        is_known = wording.fame >= _RARE_WORD or foreign_language(entry.tag)
        is_wide = entry.concept.geospatial and is_known
        return "it is no ordinary word", _REGION_KM if is_wide else _DISTRICT_KM
    if len(wording.words) == 1:
        slack_km = 15 if wording.is_famous else 2
        if wording.is_proper and footprint.extent_km <= 2.5 * footprint.core_km + slack_km:
            return (
                "it can be a proper noun",
                COUNTRY_KM if entry.concept.geospatial else _REGION_KM,
            )
        return "it is an ordinary word", 0
    if wording.words[0] in QUARTERS or wording.is_proper:
        return "it can be a proper noun", _REGION_KM
    if wording.kind or wording.words[0] in ARTICLES:
        return "it is formed like a name", max(_PARK_KM, wording.kind.km if wording.kind else 0)
    return "its words are ordinary", _SIGHT_KM
