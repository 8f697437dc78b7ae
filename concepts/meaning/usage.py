"""How a concept is used: all that its meaning may rest on.

Each user counts once, however many photos they have. Only a sample of the users is asked, so a
famous place costs little more than an obscure one. Positions are cells, as they are for places.
"""

from array import array
from collections.abc import Iterator, Mapping
from itertools import takewhile
from sys import intern
from typing import TypeVar

import numpy as np
from msgspec import Struct

from ..arrays.small_map import SmallMap
from ..grouping import unique
from ..steps.areas import Ints
from ..steps.cells import middle_cells, user_cells
from ..steps.looks import USER_WEIGHT
from ..tables import Tables
from ..time.seasons import Periods
from .footprints import Footprint

SAMPLE_USERS = 200
"""Those of the lowest rank, and any who tie with the last."""

LEAST_SPELLERS = 3
"""No spelling is published on fewer users."""
_ENOUGH_SPELLERS, _SPELLERS_ONE_IN = 20, 10

_COMPANIONS, _LEAST_TOGETHER, _CATEGORIES = 80, 2, 30

K = TypeVar("K", int, str)


class Usage(Struct, frozen=True, eq=False, gc=False):
    users: int
    asked: int
    """The users in the sample."""
    companions: Mapping[str, int]
    """Other tags, with those of the sample who put them on one photo with it. The most first."""
    footprint: Footprint
    looks: Mapping[int, float]
    """Its commonest categories, and their shares of all its categories."""
    lookers: int
    """The users of the sample who have a classified photo."""
    spelling: tuple[str, int] | None
    """As most users typed it, and how many did."""
    periods: Periods
    """Of all its users."""

    def commonest(self, least_share: float) -> Iterator[str]:
        """The companions that at least this share of its users write."""
        least = least_share * self.asked
        return takewhile(lambda other: self.companions[other] >= least, self.companions)

    def share(self, other: str) -> float:
        return self.companions.get(other, 0) / self.asked


def gather(tables: Tables, tag: str) -> Usage | None:
    """None if it has no photos here. batch.py has the plain way."""
    sets = tables.sets.with_any([tag])
    users = unique(tables.sets.user[tables.sets.live(sets)])
    if len(users) == 0:
        return None
    last = np.sort(tables.ranks(users))[:SAMPLE_USERS][-1]
    index = tables.sightings.of_sets(sets)
    asked = index[tables.ranks(tables.sightings.users(index)) <= last]
    categories, weights, lookers = tables.looks.categories(asked)
    most = np.argsort(-weights, kind="stable")[:_CATEGORIES]
    theirs = sets[tables.ranks(tables.sets.user[sets]) <= last]
    others, together = tables.sets.companions([tag], theirs, _COMPANIONS, _LEAST_TOGETHER)
    return summarise(
        users=len(users),
        cells=middle_cells(user_cells(tables.sightings.positions(asked))),
        companions=dict(zip(tables.sets.names.of(others), together.tolist(), strict=True)),
        weights=dict(zip(categories[most].tolist(), weights[most].tolist(), strict=True)),
        lookers=lookers,
        spellers=tables.sets.spellers(tag, sets),
        periods=tables.timeline.periods(index),
    )


def summarise(
    users: int,
    cells: Ints,
    companions: Mapping[str, int],
    weights: Mapping[int, int],
    lookers: int,
    spellers: Mapping[str, int],
    periods: Periods,
) -> Usage:
    """`cells` has a (lat, lon) row for each user of the sample: the middle one of theirs."""
    others = tuple(map(intern, _most(companions, _COMPANIONS, _LEAST_TOGETHER)))
    categories = array("h", _most(weights, _CATEGORIES))
    return Usage(
        users=users,
        asked=len(cells),
        companions=SmallMap(others, map(companions.__getitem__, others)),
        footprint=Footprint(cells),
        looks=SmallMap(categories, (weights[c] / (USER_WEIGHT * lookers) for c in categories), "d"),
        lookers=lookers,
        spelling=usual_spelling(spellers, users),
        periods=SmallMap(array("h", periods), periods.values()),
    )


def usual_spelling(spellers: Mapping[str, int], users: int) -> tuple[str, int] | None:
    """A few new accounts must not rename what many users know."""
    least = max(LEAST_SPELLERS, min(_ENOUGH_SPELLERS, users // _SPELLERS_ONE_IN))
    return next(((text, spellers[text]) for text in _most(spellers, 1, least)), None)


def _most(counts: Mapping[K, int], many: int, least: int = 1) -> list[K]:
    """Ties go to the lesser key."""
    return [k for _, k in sorted([(-n, k) for k, n in counts.items() if n >= least])[:many]]
