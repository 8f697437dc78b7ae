"""What a map should name in a window on the world: regions far out, and sights close."""

from collections.abc import Collection, Mapping
from math import cos, radians
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .globe import Floats
from .graph import Concept
from .steps.areas import Ints
from .window import KM_A_DEGREE, Window, firsts
from .words.terms import KINDS

Bounds = tuple[float, float, float, float]
"""South, west, north, east."""

_CELL_PIXELS, _FOLDED_PIXELS, _WIDE_PIXELS = 14, 24, 80
_STRAY_SHARE, _THING_WEIGHT, _KINDLESS_WEIGHT = 0.05, 0.15, 0.4
_THINGS_WITHIN_KM, _REGION_KM, _BACKDROP_WEIGHT = 80, 100, 0.2
_OUTLYING_SHARE = 0.02


class Mark(NamedTuple):
    """Where a concept is, in a window."""

    tag: str
    lat: float
    lon: float
    users: int
    km: float
    """How far across most of its photos there are."""


class Atlas:
    """Every place of the listed concepts. Building it costs the whole graph, and asking little."""

    def __init__(self, concepts: Mapping[str, Concept]) -> None:
        self._concepts = concepts
        self._tags = sorted(tag for tag, one in concepts.items() if one.is_listed and one.places)
        listed = [concepts[tag] for tag in self._tags]
        self._owners = np.repeat(np.arange(len(listed)), [len(one.places) for one in listed])
        places = [place for one in listed for place in one.places]
        rows = [(p.lat, p.lon, p.users, *p.covariance_m2[0], p.covariance_m2[1][1]) for p in places]
        self._lat, self._lon, self._users, xx, xy, yy = np.array(rows, float).reshape(-1, 6).T
        self._spreads = 4 * np.abs(xx * yy - xy**2) ** 0.25 / 1000
        reaches = _reaches(concepts)
        traits = [_traits(concepts[tag], reaches.get(tag, 0), concepts) for tag in self._tags]
        of_places = np.array(traits, float).reshape(-1, 5)[self._owners].T
        self._reaches, self._kind_km, self._around_km, is_name, self._weights = of_places
        self._is_name = is_name > 0
        self._shares = self._users / np.bincount(self._owners, self._users)[self._owners]
        self._everybody = np.array([one.users for one in listed])[self._owners]

    def names(self, window: Window, months: Collection[int], limit: int) -> list[Mark]:
        ranked, users = self._ranked(window, months, self._is_name)
        return self._marks(ranked[:limit], users[:limit], window)

    def labels(self, window: Window, months: Collection[int], limit: int) -> list[Mark]:
        """Sights give way to what they lie in while that is small, and none hides another."""
        pixel = window.km_a_pixel
        is_folded = (self._around_km < _FOLDED_PIXELS * pixel) & (self._reaches == 0)
        is_clear = self._spreads < np.maximum(_clear_km(window), 8 * self._kind_km)
        is_clear &= self._kind_km < 2 * window.km  # an ocean, seen from a mountain
        has_things = window.km < _THINGS_WITHIN_KM or not self._is_name.any()
        may = ~is_folded & (is_clear | (self._reaches > 0)) & (self._is_name | has_things)
        ranked, users = self._ranked(window, months, may)
        # A region's label needs no exact spot, so it may share a cell.
        is_kept = self._reaches[ranked] >= min(_REGION_KM, _WIDE_PIXELS * pixel)
        (others,) = np.nonzero(~is_kept)
        lat, lon = self._lat[ranked[others]], self._lon[ranked[others]]
        is_kept[others[window.one_a_cell(lat, lon, _CELL_PIXELS)]] = True
        apart = np.flatnonzero(is_kept)[:limit]
        marks = self._marks(ranked[apart], users[apart], window)
        return list(map(self._centred, marks, ranked[apart].tolist()))

    def things(self, window: Window, months: Collection[int], limit: int) -> list[str]:
        """Those that most people tag here. What is in season counts for more."""
        here = np.flatnonzero(window.holds(self._lat, self._lon) & ~self._is_name)
        users = np.bincount(self._owners[here], self._users[here] * self._worths(here, months))
        best = np.argsort(-users, kind="stable")[:limit]
        return [self._tags[owner] for owner in best[users[best] > 0].tolist()]

    def crowds(self, window: Window, limit: int) -> list[Mark]:
        """Where photos are taken: the most used of the places that are small in this window."""
        is_small = self._spreads < _clear_km(window)
        here = np.flatnonzero(window.holds(self._lat, self._lon) & is_small)
        here = here[np.argsort(-self._users[here], kind="stable")]
        apart = here[window.one_a_cell(self._lat[here], self._lon[here], _CELL_PIXELS)[:limit]]
        return self._marks(apart, self._users[apart], window)

    def around(self, window: Window) -> str | None:
        """Of the names too wide for the window, the small one that is much used in it."""
        here = np.flatnonzero(window.holds(self._lat, self._lon) & (self._reaches >= window.km))
        scores = np.bincount(self._owners[here], self._users[here] / self._reaches[here])
        return self._tags[scores.argmax()] if len(here) else None

    def extent(self) -> Bounds | None:
        """Where nearly all of the use is, so that a few far places do not shrink the rest."""
        if not self._tags:
            return None
        shares = [_OUTLYING_SHARE, 1 - _OUTLYING_SHARE]
        (south, north), (west, east) = (
            _quantiles(degrees, self._users, shares) for degrees in (self._lat, self._lon)
        )
        return south, west, north, east

    def _ranked(
        self, window: Window, months: Collection[int], may: NDArray[np.bool_]
    ) -> tuple[Ints, Floats]:
        """Each concept's best place and its users in the window, the best first.

        What is wider than the window is around it, and not in it.
        """
        fits = may & (np.maximum(self._spreads, self._reaches) < window.km)
        here = np.flatnonzero(window.holds(self._lat, self._lon) & fits)
        best = here[firsts(self._owners[here])]
        shares = np.bincount(self._owners[here], self._shares[here])[self._owners[best]]
        users = shares * self._everybody[best]
        scores = users * self._weights[best] * self._worths(best, months)
        reaches = self._reaches[best]
        is_large = reaches > max(_REGION_KM, _FOLDED_PIXELS * window.km_a_pixel)
        fills_it = np.maximum(reaches, self._kind_km[best]) > window.km / 2
        scores[is_large | fills_it] *= _BACKDROP_WEIGHT
        # A thing that is all over the place has no place to be labelled at.
        scores *= np.where(self._is_name[best], shares >= _STRAY_SHARE, self._shares[best])
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        return best[order], users[order]

    def _centred(self, mark: Mark, place: int) -> Mark:
        """A park's busiest place is some sight's, so its label goes amid those within its reach."""
        if not (reach := self._reaches[place]):
            return mark
        first, end = self._owners.searchsorted([self._owners[place], self._owners[place] + 1])
        north = self._lat[first:end] - mark.lat
        east = (self._lon[first:end] - mark.lon + 180) % 360 - 180
        km = np.hypot(north, east * cos(radians(mark.lat))) * KM_A_DEGREE
        weights = self._users[first:end] * (km < 2 * reach)
        north, east = np.average([north, east], axis=1, weights=weights).tolist()
        return mark._replace(lat=round(mark.lat + north, 5), lon=round(mark.lon + east, 5))

    def _worths(self, places: Ints, months: Collection[int]) -> Floats:
        if not months:
            return np.ones(len(places))
        owners, which = np.unique(self._owners[places], return_inverse=True)
        concepts = (self._concepts[self._tags[owner]] for owner in owners.tolist())
        worths = [max(map(one.worth_in, months)) if one.months else 1 for one in concepts]
        return np.array(worths, float)[which]

    def _marks(self, places: Ints, users: Floats, window: Window) -> list[Mark]:
        tags = [self._tags[owner] for owner in self._owners[places].tolist()]
        lat, lon = self._lat[places].round(5), window.unwrap(self._lon[places]).round(5)
        columns = lat, lon, users.round().astype(int), self._spreads[places].round(2)
        return list(map(Mark, tags, *(column.tolist() for column in columns)))


def _clear_km(window: Window) -> float:
    """The middle of a wider place says little of where anything is."""
    return max(1, _WIDE_PIXELS * window.km_a_pixel)


def _reaches(concepts: Mapping[str, Concept]) -> dict[str, float]:
    """The km across of each territory or reserve, and of what contains one.

    Their places say only where people gather.
    """
    reaches: dict[str, float] = {}
    for tag, concept in concepts.items():
        kind = KINDS.get(concept.kind or "")
        if kind and (kind.is_territory or kind.is_reserve):
            for one in (tag, *concept.within):
                reaches[one] = max(kind.km, reaches.get(one, 0))
    return reaches


def _traits(concept: Concept, reach: float, concepts: Mapping[str, Concept]) -> tuple[float, ...]:
    kind = KINDS.get(concept.kind or "")
    around = KINDS.get(concepts[concept.within[0]].kind or "") if concept.within else None
    is_name = concept.role == "name"
    weight = (1 if kind else _KINDLESS_WEIGHT) if is_name else _THING_WEIGHT
    return reach, kind.km if kind else 0, around.km if around else np.inf, is_name, weight


def _quantiles(values: Floats, weights: Floats, shares: list[float]) -> list[float]:
    order = np.argsort(values)
    running = weights[order].cumsum()
    return list(map(float, values[order][running.searchsorted(running[-1] * np.array(shares))]))
