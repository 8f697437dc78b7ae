"""What is a name one of? Null is better than wrong."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ..words.lexicon import singular
from ..words.terms import KINDS, Kind, terms_in
from .entry import Entries, Entry, leading_names
from .territories import Verdict, as_in_an_address, by_its_marks, by_its_position, by_the_compass
from .wording import Wording

_TAGGED_SHARE, _SEEN_SHARE, _ROCK_SHARE = 0.5, 0.25, 0.15
_RESERVE_WEIGHT = 8
"""A park is named after what is in it, so it is the longer spelling that tells."""
_LIKENED_TO = {"bridge", "building", "castle", "cathedral", "palace", "temple", "tower"}
_OF_ROCKS = ("rock", "rocks", "sandstone", "geology", "formation")
_OF_BUILDINGS = ("architecture", "building", "history", "historic", "ruins", "city")
_MANY = ("hills", "keys", "rivers")


def assign_kinds(entries: Entries) -> Iterator[None]:
    for entry in leading_names(entries):
        if verdict := (
            _as_a_town(entry, entries)
            or by_its_marks(entry)
            or _by_its_words(entry)
            or by_the_compass(entry, entries)
            or _by_its_things(entry, entries)
        ):
            entry.kind, entry.evidence["kind"] = verdict
        yield


def assign_kinds_by_position(entries: Entries) -> Iterator[None]:
    """Those that need the hierarchy, which in turn needed the other kinds."""
    names, inside = leading_names(entries), defaultdict(list)
    for entry in names:
        for around in entry.within[:1]:
            inside[around].append(entry)
    for entry in sorted(names, key=lambda entry: len(entry.within)):
        if verdict := by_its_position(entry, inside[entry], entries):
            entry.kind, entry.evidence["kind"] = verdict
        yield


def _as_a_town(entry: Entry, entries: Entries) -> Verdict | None:
    kinds = filter(None, (one.wording.kind for one in entry.group))
    is_larger = any(kind.km >= 20 or kind.is_reserve for kind in kinds)
    why = None if is_larger else as_in_an_address(entry, entries)
    return (KINDS["town"], why) if why else None


def _by_its_words(entry: Entry) -> Verdict | None:
    users: Counter[Kind] = Counter()
    for one in entry.group:
        if kind := one.wording.kind:
            users[kind] += one.usage.users * (_RESERVE_WEIGHT if kind.is_reserve else 1)
    for kind, _ in users.most_common(1):
        named = next(one for one in entry.group if one.wording.kind is kind)
        if kind.noun in _LIKENED_TO and _is_of_rock(entry):
            return KINDS["rock formation"], "its other tags say that nobody built it"
        if not _is_only_named_for_one(entry, kind, named.wording):
            return kind, f"{named.tag} has the term {named.wording.term}"
    return None


def _is_only_named_for_one(entry: Entry, kind: Kind, wording: Wording) -> bool:
    """As a town is for a spring or a river, and a region for its hills."""
    usage = entry.usage
    if kind.km <= 0.3 and usage.footprint.core_km > 4:
        return True
    if kind.noun == "river" and wording.term != "river":
        return not usage.share("river")
    return wording.words[-1] in _MANY


def _is_of_rock(entry: Entry) -> bool:
    rock, built = (max(map(entry.usage.share, tags)) for tags in (_OF_ROCKS, _OF_BUILDINGS))
    return rock >= _ROCK_SHARE and rock > built


def _by_its_things(entry: Entry, entries: Entries) -> Verdict | None:
    """A thing that it is tagged with, if that is of its size and no neighbour is named as one."""
    usage, languages = entry.usage, entry.wording.languages
    common = [] if entry.wording.is_famous else list(usage.commonest(_SEEN_SHARE))
    neighbours = (entries[tag] for tag in common if tag in entries)
    ruled_out = {KINDS["building"], *(e.wording.kind for e in neighbours if e.role == "name")}
    for tag in common:
        term = terms_in(languages).get(singular(tag, languages))
        if not term or not term.is_exact or (kind := term.kind) in ruled_out:
            continue
        # What is tagged with a park or a valley is mostly just in one.
        if kind.is_area or not kind.km / 8 <= entry.spread_km <= 0.5 + 3 * kind.km:
            continue
        tagged = f"{entry.of_its_users(usage.companions[tag])} tag it as one"
        if not kind.categories.isdisjoint(list(usage.looks)[:3]):
            return kind, f"{tagged}, and its photos look like one"
        could_be_seen = kind.categories and usage.lookers >= 5
        if usage.share(tag) >= _TAGGED_SHARE and not could_be_seen:
            return kind, tagged
    return None
