"""Which names contain a name?

Users who write two names together show that one applies where the other is. Which is the larger is
judged from where their users are, their kinds, and how well known their words are. A container
always comes earlier in the order of size, so there are no cycles.
"""

from collections import Counter
from collections.abc import Iterator
from math import inf, sqrt

from ..words.terms import QUARTERS
from .entry import Entries, Entry, leading_names
from .territories import WIDE_KM, is_a_quarter

_ONE_SPOT_KM, _FAMOUS_KM, _COMPASS_KM = 1.5, 45.0, 700.0
_STATE_KM, _GREAT_LAKE_KM, _ISLET_KM = 150.0, 20.0, 5.0
_TERRITORY_SHARE, _OTHER_SHARE, _IMPLIED_SHARE = 0.08, 0.15, 0.7
_NATURE_SHARE, _INSIDE_SHARE, _NEAR_SHARE = 0.35, 0.6, 0.4

Shares = dict[Entry, float]
"""The share of a name's users who write it with each other name, in any spellings."""


def assign_containers(entries: Entries) -> Iterator[None]:
    names = leading_names(entries)
    shares, sizes = {}, {}
    for entry in names:
        shares[entry], sizes[entry] = _written_with(entry, entries), _size_km(entry)
        yield
    for entry in reversed(names):
        # What nearly everybody writes with a name, and more write without it, is the larger.
        for other, share in (
            shares[entry].items() if entry.kind and not entry.kind.is_territory else ()
        ):
            least = _NATURE_SHARE if other.is_a("island") else inf if other.kind else _IMPLIED_SHARE
            if share >= least and other.users >= 1.1 * entry.users:
                sizes[other] = max(sizes[other], 1.01 * sizes[entry])
        yield
    ranks: dict[Entry, int] = {}
    for entry in sorted(names, key=sizes.__getitem__, reverse=True):
        larger = {
            o: share for o, share in shares[entry].items() if o in ranks and _may_hold(o, entry)
        }
        # A town beside a park is written with the state far more often than with the park.
        least = max(larger.values(), default=0) * (0.4 if entry.kind else 0.6)
        for other in sorted(larger, key=ranks.__getitem__, reverse=True):
            share = larger[other]
            if (share >= least or other.is_a("county")) and _contains(other, entry, share, sizes):
                entry.within = [other, *other.within]
                entry.evidence["within"] = (
                    f"{share:.0%} of its users write it with {other.tag}, which lies around it"
                )
                break
        ranks[entry] = len(ranks)
        yield


def _written_with(entry: Entry, entries: Entries) -> Shares:
    together: Counter[Entry] = Counter()
    for one in entry.group:
        theirs: dict[Entry, int] = {}
        for tag in one.usage.commonest(_TERRITORY_SHARE / 2):
            if (other := entries.get(tag)) and other.role == "name":
                users, head = one.usage.companions[tag], other.head
                theirs[head] = theirs[head] + users // 2 if head in theirs else users
        together.update({other: min(users, one.usage.asked) for other, users in theirs.items()})
    asked = sum(one.usage.asked for one in entry.group)
    return {other: users / asked for other, users in together.items() if other is not entry}


def _size_km(entry: Entry) -> float:
    """Photos show only the part of a place that is visited, and a peak from far outside it."""
    kind, spread, wording = entry.kind, entry.spread_km, entry.wording
    if is_a_quarter(wording):
        return _COMPASS_KM + spread
    if not kind:
        return spread + _FAMOUS_KM * wording.is_famous
    is_a_stream = kind.noun == "river" and not wording.is_famous and wording.is_ordinary
    if kind.is_reserve or (kind.km >= 20 and not is_a_stream):
        return kind.km + (spread / 4 if kind.km < 150 else spread)
    is_named_for_the_famous = wording.is_famous and not wording.is_ordinary and spread > 5
    if kind.km >= 3 and is_named_for_the_famous:  # as a great lake is
        return _FAMOUS_KM + spread
    return sqrt(kind.km * (spread if kind.is_area else min(spread, 4 * kind.km)))


def _may_hold(other: Entry, entry: Entry) -> bool:
    """A name with no kind and no one spot is a town near a park, or else no place at all."""
    wording = entry.wording
    if _is_a_namesake(other, entry) or not _is_large_enough(other, entry):
        return False
    if entry.kind or wording.is_famous or entry.usage.footprint.extent_km <= _ONE_SPOT_KM:
        return True
    if wording.is_ordinary or len(entry.tag) <= 4:
        return False
    return not other.kind or other.kind.is_territory or other.is_a("island")


def _is_large_enough(other: Entry, entry: Entry) -> bool:
    """What is large is also written with its neighbours, and with the towns on its banks."""
    wording, is_far_wider = entry.wording, other.spread_km >= 2 * entry.spread_km
    is_famous = wording.is_famous and not wording.is_ordinary
    if is_a_quarter(wording):
        return is_far_wider and not other.is_a("state")
    if entry.is_a("state") or (not entry.kind and is_famous and entry.spread_km >= _STATE_KM):
        is_larger = other.spread_km > entry.spread_km and 2 * other.users >= entry.users
        is_vast = is_far_wider and other.spread_km >= 2 * _COMPASS_KM
        return is_larger or is_vast or is_a_quarter(other.wording)
    if entry.is_a("lake"):
        return entry.spread_km < _GREAT_LAKE_KM
    if is_famous and entry.is_a("river"):
        return other.spread_km >= WIDE_KM
    is_an_islet = other.is_a("island") and other.spread_km < _ISLET_KM
    return not (is_an_islet and entry.is_a("mountain", "volcano"))


def _is_a_namesake(other: Entry, entry: Entry) -> bool:
    """A "New" place is not in the old one, and a whole is not in its own north."""
    (first, *rest), (ours, *our_rest) = other.wording.words, entry.wording.words
    return (first in QUARTERS and "".join(rest) == entry.tag) or (
        ours == "new" and "".join(our_rest) == other.tag
    )


def _contains(other: Entry, entry: Entry, share: float, sizes: dict[Entry, float]) -> bool:
    is_wider = other.spread_km >= 1.5 * entry.spread_km
    if other.kind and (not other.kind.is_area or (other.kind is entry.kind and not is_wider)):
        return False
    is_nature = other.kind and not other.kind.is_territory and not other.is_a("island")
    if is_nature and entry.kind and entry.kind.is_territory:
        return False
    ours, theirs = entry.usage.footprint, other.usage.footprint
    is_wide = other.wording.is_famous and is_wider and other.spread_km >= WIDE_KM
    if (other.kind and other.kind.is_territory) or (is_wide and 2 * other.users >= entry.users):
        is_plausible = share >= _TERRITORY_SHARE
    else:
        is_bounded = not is_nature or (other.kind and other.kind.is_reserve)
        is_plausible = (
            share >= (_OTHER_SHARE if is_bounded else _NATURE_SHARE)
            and other.users >= entry.users
            and (bool(other.kind) or _may_be_an_area(other, entry, share))
            and theirs.share_near(ours, sizes[other] + other.spread_km) >= _NEAR_SHARE
        )
    km = max(other.spread_km, min(sizes[other], 30)) / 2
    return is_plausible and ours.share_near(theirs, km) >= _INSIDE_SHARE


def _may_be_an_area(other: Entry, entry: Entry, share: float) -> bool:
    """It has no kind, so it may as well be a neighbour, or something that is seen from here."""
    ours, theirs = entry.usage.footprint, other.usage.footprint
    if share >= _IMPLIED_SHARE:
        return other.users >= entry.users * (1 if other.wording.is_famous else 1.5)
    is_around = ours.km_to(theirs) <= 1.1 * theirs.core_km
    return (
        is_around and other.spread_km >= 1.3 * entry.spread_km and other.users >= 1.5 * entry.users
    )
