"""How large is a name, and which others are too small to hold it, however they are written?"""

from math import sqrt

from ..words.lexicon import KNOWN
from ..words.terms import QUARTERS
from .entry import Entry
from .territories import WIDE_KM, is_a_quarter

_ONE_SPOT_KM, _FAMOUS_KM, _COMPASS_KM = 1.5, 45.0, 700.0
_STATE_KM, _GREAT_LAKE_KM = 150.0, 20.0


def size_km(entry: Entry) -> float:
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


def may_hold(other: Entry, entry: Entry) -> bool:
    """A name with no kind and no one spot is a town near a park, or else no place at all."""
    wording = entry.wording
    if _is_a_namesake(other, entry) or not _is_large_enough(other, entry):
        return False
    if entry.kind or wording.is_famous or entry.usage.footprint.extent_km <= _ONE_SPOT_KM:
        return True
    is_a_code = len(entry.tag) <= (3 if wording.fame >= KNOWN else 4)
    if wording.is_ordinary or is_a_code:
        return False
    return not other.kind or other.kind.is_territory or other.is_a("island")


def _is_large_enough(other: Entry, entry: Entry) -> bool:
    """What is large is also written with its neighbours, and with the towns on its banks."""
    wording, is_far_wider = entry.wording, other.spread_km >= 2 * entry.spread_km
    is_famous = wording.is_famous and not wording.is_ordinary
    if entry.is_a("ocean", "sea", "gulf") or _is_a_smaller_sort(other, entry):
        return False
    if _is_a_wide_neighbour(other, entry):
        return False
    if is_a_quarter(wording):
        return is_far_wider and not other.is_a("state")
    if entry.is_a("state") or (not entry.kind and is_famous and entry.spread_km >= _STATE_KM):
        is_larger = other.spread_km > entry.spread_km and 2 * other.users >= entry.users
        is_vast = is_far_wider and other.spread_km >= 2 * _COMPASS_KM
        return is_larger or is_vast or is_a_quarter(other.wording)
    if entry.is_a("lake"):
        return entry.spread_km < _GREAT_LAKE_KM
    return not (is_famous and entry.is_a("river")) or other.spread_km >= WIDE_KM


def _is_a_wide_neighbour(other: Entry, entry: Entry) -> bool:
    """A wide name lies only in one that is used well beyond it, or that it is named for."""
    is_vast = entry.kind.km >= WIDE_KM if entry.kind else entry.wording.is_proper
    ours, theirs = entry.usage.footprint, other.usage.footprint
    if not is_vast or ours.extent_km < WIDE_KM or other.tag in entry.tag:
        return False
    if entry.spread_km < WIDE_KM:  # its far users may be a few who were mistaken
        is_far_narrower = 10 * theirs.extent_km < ours.extent_km
        return is_far_narrower and entry.wording.is_famous and other.is_a("state")
    is_beyond = theirs.extent_km >= 1.5 * ours.extent_km
    return theirs.core_km < ours.core_km or not (is_beyond or theirs.core_km >= _COMPASS_KM)


def _is_a_smaller_sort(other: Entry, entry: Entry) -> bool:
    """A valley is in no dune field, however little of it is visited."""
    is_numbered = entry.is_a("road") and entry.wording.words[-1].isdigit()
    if is_numbered or entry.is_a("archipelago"):
        return not (other.kind and other.kind.is_territory)
    if other.is_a("archipelago") and not entry.kind:
        return entry.wording.is_famous
    if not (other.kind and entry.kind) or other.is_a("island") or entry.is_a("river"):
        return False
    return other.kind.km < entry.kind.km and not other.kind.is_territory


def _is_a_namesake(other: Entry, entry: Entry) -> bool:
    """A "New" place is not in the old one, and a whole is not in its own north."""
    (first, *rest), (ours, *our_rest) = other.wording.words, entry.wording.words
    return (first in QUARTERS and "".join(rest) == entry.tag) or (
        ours == "new" and "".join(our_rest) == other.tag
    )
