"""Which names contain a name?

Users who write two names together show that one applies where the other is. Which is the larger is
judged from where their users are, their kinds, and how well known their words are. A container
always comes earlier in the order of size, so there are no cycles.
"""

from collections import Counter
from collections.abc import Iterator
from math import inf

from .entry import Entries, Entry, leading_names
from .sizes import may_hold, size_km
from .territories import WIDE_KM

_ISLET_KM, _ISLET_SHARE = 5.0, 0.6
_TERRITORY_SHARE, _OTHER_SHARE, _IMPLIED_SHARE = 0.08, 0.15, 0.7
_NATURE_SHARE, _INSIDE_SHARE, _NEAR_SHARE = 0.35, 0.6, 0.4

Shares = dict[Entry, float]
"""The share of a name's users who write it with each other name, in any spellings."""


def assign_containers(entries: Entries) -> Iterator[None]:
    names = leading_names(entries)
    shares, sizes = {}, {}
    for entry in names:
        shares[entry], sizes[entry] = _written_with(entry, entries), size_km(entry)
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
            o: share for o, share in shares[entry].items() if o in ranks and may_hold(o, entry)
        }
        # A town beside a park is written with the state far more often than with the park.
        least = max(larger.values(), default=0) * (0.4 if entry.kind else 0.6)
        around = [
            other
            for other in sorted(larger, key=ranks.__getitem__, reverse=True)
            if (larger[other] >= least or other.is_a("county"))
            and _contains(other, entry, larger[other], sizes)
        ]
        if nearest := _the_nearest(around, larger):
            entry.within = [nearest, *nearest.within]
            written = f"{larger[nearest]:.0%} of its users write it with {nearest.tag}"
            entry.evidence["within"] = f"{written}, which lies around it"
        ranks[entry] = len(ranks)
        yield


def _the_nearest(around: list[Entry], shares: Shares) -> Entry | None:
    """The smallest, unless a rival that lies beside that one is written more often."""
    for number, one in enumerate(around):
        rivals = [other for other in around[number + 1 :] if other not in one.within]
        if one.kind and one.kind.is_reserve:  # what has no kind may well lie around it
            rivals = [other for other in rivals if other.kind]
        if all(shares[other] <= shares[one] for other in rivals):
            return one
    return None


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


def _contains(other: Entry, entry: Entry, share: float, sizes: dict[Entry, float]) -> bool:
    is_wider = other.spread_km >= 1.5 * entry.spread_km
    if other.kind and (not other.kind.is_area or (other.kind is entry.kind and not is_wider)):
        return False
    if _is_nature(other) and entry.kind and entry.kind.is_territory:
        return False
    ours, theirs = entry.usage.footprint, other.usage.footprint
    is_wide = other.wording.is_famous and is_wider and other.spread_km >= WIDE_KM
    if (other.kind and other.kind.is_territory) or (is_wide and 2 * other.users >= entry.users):
        is_plausible = share >= _TERRITORY_SHARE
    else:
        is_plausible = (
            share >= _least_share(other)
            and other.users >= entry.users
            and (bool(other.kind) or _may_be_an_area(other, entry, share))
            and theirs.share_near(ours, sizes[other] + other.spread_km) >= _NEAR_SHARE
        )
    km = max(other.spread_km, min(sizes[other], 30)) / 2
    return is_plausible and ours.share_near(theirs, km) >= _INSIDE_SHARE


def _is_nature(entry: Entry) -> bool:
    return bool(entry.kind and not entry.kind.is_territory and not entry.is_a("island"))


def _least_share(other: Entry) -> float:
    """What has no border is written from beside it too, and an islet from every shore around."""
    if other.is_a("island") and other.spread_km < _ISLET_KM:
        return _ISLET_SHARE
    is_bounded = not _is_nature(other) or (other.kind and other.kind.is_reserve)
    return _OTHER_SHARE if is_bounded else _NATURE_SHARE


def _may_be_an_area(other: Entry, entry: Entry, share: float) -> bool:
    """It has no kind, so it may as well be a neighbour, or something that is seen from here."""
    ours, theirs = entry.usage.footprint, other.usage.footprint
    if share >= _IMPLIED_SHARE:
        return other.users >= entry.users * (1 if other.wording.is_famous else 1.5)
    is_around = ours.km_to(theirs) <= 1.1 * theirs.core_km
    return (
        is_around and other.spread_km >= 1.3 * entry.spread_km and other.users >= 1.5 * entry.users
    )
