"""Which concepts are spellings of one thing?

Spelling proposes a pair, and for names, place must agree. The places compared are those of the
two groups' leaders, so no chain of near misses forms. A wrong merge is worse than a missed one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain, combinations

from ..words.lexicon import fold, is_ordinary
from ..words.terms import QUARTERS, Kind, terms_in
from .entry import Entries, Entry
from .variants import variants_of

_NEAR_SHARE, _FAR_SHARE, _LEAST_KM = 0.6, 0.4, 0.5
_RARE_WORD = 3.4
_NAMED_AFTER_OTHERS = {"trail", "trailhead", "road", "campground", "viewpoint", "visitor centre"}
_NAMED_AFTER_OTHERS |= {"hotel", "station", "airport"}
_KNOWN_BY_NAME_ALONE = {"volcano", "mountain", "state", "city"}


def join_aliases(entries: Entries) -> Iterator[None]:
    meant = [entry for entry in entries.values() if entry.role != "noise"]
    for key in (_spelling, _noun):
        for same in _grouped(meant, key).values():
            _join_forms(same)
            yield
    termed = [e for e in meant if e.role == "name" and e.wording.kind and e.wording.core]
    for same in _grouped(termed, lambda e: (e.wording.core[0], e.wording.kind)).values():
        _join_fuller_names(same)
        yield
    by_core = _grouped(termed, lambda entry: "".join(entry.wording.core))
    for entry in meant:
        if entry.wording.core and (fuller := by_core.get("".join(entry.wording.plain))):
            _join_short_name(entry, fuller)
            yield
    yield from _join_variants([entry for entry in meant if entry.role == "name"], entries)


def _grouped(
    entries: Iterable[Entry], key: Callable[[Entry], Hashable]
) -> dict[Hashable, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        if found := key(entry):
            groups[found].append(entry)
    return groups


def _spelling(entry: Entry) -> str:
    wording = entry.wording
    if wording.kind and wording.core:
        return f"{''.join(wording.core)} {_as_a_park(wording.kind)}"
    return "".join(wording.plain)


def _as_a_park(kind: Kind) -> str:
    """A national monument often becomes a national park."""
    return "national park" if kind.noun == "national monument" else kind.noun


def _noun(entry: Entry) -> str | None:
    """The English noun, for a tag that is some language's word for it."""
    wording = entry.wording
    if wording.kind and not wording.core:
        return wording.kind.noun if terms_in(wording.languages)[wording.term].is_exact else None
    return None


def _join_forms(same: list[Entry]) -> None:
    for number, entry in enumerate(same):
        for other in same[:number]:
            are_things = entry.role == other.role == "thing"
            may_be_one = entry.wording.core or entry.role == other.role
            if are_things or (may_be_one and _is_same_place(entry, other.head)):
                _merge(entry, other, "it is another form of the same words")
                break


def _join_fuller_names(same: list[Entry]) -> None:
    """Names of one kind that begin alike, where one has all the other's words and some more."""
    for entry, other in combinations(same, 2):
        short, full = sorted((entry.wording, other.wording), key=lambda wording: len(wording.core))
        if not set(short.core) < set(full.core):
            continue
        extra = set(full.core) - set(short.core)
        terms = terms_in(full.languages)
        only_describe = all(is_ordinary(w, full.languages) and w not in terms for w in extra)
        is_one = extra.isdisjoint(QUARTERS) and (only_describe or _is_reserve(entry))
        if is_one and _is_same_place(entry.head, other.head):
            _merge(entry, other, "one is the other with more words")


def _join_short_name(entry: Entry, fuller: list[Entry]) -> None:
    """A name without its generic term joins the full name that is clearly the most used."""
    heads = dict.fromkeys(full.head for full in fuller if _may_shorten(full, entry))
    found = [head for head in heads if _is_same_place(entry, head)]
    found.sort(key=lambda head: (not _is_reserve(head), -head.users))
    if found and (len(found) == 1 or _is_reserve(found[0]) or found[0].users >= 2 * found[1].users):
        _merge(entry, found[0], "one is the other with its generic term")


def _may_shorten(full: Entry, short: Entry) -> bool:
    """Much is named after a well-known place, a lake or a valley, without being it."""
    kind, wording = full.wording.kind, short.wording
    share = full.head.users / short.head.users
    assert kind
    if kind.is_reserve:
        return share >= (0.2 if wording.is_famous or short.role == "thing" else 0)
    if short.role == "thing" and (wording.fame >= _RARE_WORD or short.spread_km > 1):
        return False
    if kind.noun in _NAMED_AFTER_OTHERS or wording.kind not in (None, kind):
        return False
    if wording.is_famous and not wording.is_ordinary and not wording.kind:
        return kind.noun in ("state", "city") or share >= 2
    is_of_its_size = short.spread_km <= 0.3 + 3 * kind.km < 2
    return kind.noun in _KNOWN_BY_NAME_ALONE or share >= (0.25 if is_of_its_size else 0.6)


def _join_variants(names: list[Entry], entries: Entries) -> Iterator[None]:
    """Those who misspell a name seldom write it rightly too, so all that begin alike are tried."""
    begin_alike = _grouped(names, lambda entry: fold(entry.tag)[:3])
    for entry in names:
        companions = (entries[tag] for tag in entry.usage.companions if tag in entries)
        others = dict.fromkeys(chain(companions, begin_alike[fold(entry.tag)[:3]]))
        tried = [other for other in others if other.role == "name" and other is not entry]
        for other, why in variants_of(entry, tried, entries):
            if entry.head is other.head or _is_same_place(entry.head, other.head):
                _merge(entry, other, why)
                break
        yield


def _is_reserve(entry: Entry) -> bool:
    return any(one.wording.kind and one.wording.kind.is_reserve for one in entry.group)


def _is_same_place(a: Entry, b: Entry) -> bool:
    """Each is mostly used near the other."""
    less, more = (one.usage.footprint for one in sorted((a, b), key=lambda e: e.usage.users))
    km = _LEAST_KM + 2 * min(less.extent_km, more.core_km)
    return less.share_near(more, km) >= _NEAR_SHARE and more.share_near(less, 2 * km) >= _FAR_SHARE


def _merge(entry: Entry, other: Entry, why: str) -> None:
    """The one with more users leads, unless it is a mere code."""
    leader, joiner = sorted(
        (entry.head, other.head), key=lambda e: (len(e.tag) <= 2, -e.usage.users, e.tag)
    )
    if leader is joiner or _are_different_reserves(leader, joiner):
        return
    joiner.evidence["same_as"] = why
    is_name = "name" in (leader.role, joiner.role)
    leader.aliases += joiner.group
    joiner.aliases = []
    for one in leader.group:
        one.leader = None if one is leader else leader
        if is_name and one.role != "name":
            one.role, one.evidence["role"] = "name", "it is a form of a name"


def _are_different_reserves(a: Entry, b: Entry) -> bool:
    """A national forest or a state park lies beside the national park of its name."""
    ours, theirs = (
        {_as_a_park(kind) for kind in kinds if kind and kind.is_reserve}
        for kinds in ([one.wording.kind for one in entry.group] for entry in (a, b))
    )
    return bool(ours and theirs) and ours.isdisjoint(theirs)
