"""What a map should name in a window on the world: regions far out, and sights close."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import chain
from math import cos, radians
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .globe import Floats
from .graph import Concept, Place
from .steps.areas import Ints
from .window import KM_A_DEGREE, Bounds, Window, extent, firsts
from .words.terms import KINDS

_CELL_PIXELS, _FOLDED_PIXELS, _WIDE_PIXELS = 14, 24, 80
_STRAY_SHARE, _THING_WEIGHT, _KINDLESS_WEIGHT = 0.05, 0.15, 0.4
_THINGS_WITHIN_KM, _REGION_KM, _BACKDROP_WEIGHT = 80, 100, 0.2
_VAST_KM = 20
"""A smaller kind's usual size says little of one of them: an island may be a rock."""
_LEADING = 6
"""The names that head the list, and so get the first choice of room on the map."""
_KM: dict[str | None, float] = defaultdict(float, {noun: one.km for noun, one in KINDS.items()})
_REACHING = {noun for noun, one in KINDS.items() if one.is_territory or one.is_reserve}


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
        self._tags = sorted(tag for tag, one in concepts.items() if one.places and one.is_listed)
        listed = [concepts[tag] for tag in self._tags]
        self._owners = np.repeat(np.arange(len(listed)), [len(one.places) for one in listed])
        places = [place for one in listed for place in one.places]
        self._lat, self._lon, self._users = (_column(places, f) for f in ("lat", "lon", "users"))
        cells = chain.from_iterable(chain.from_iterable(place.covariance_m2 for place in places))
        xx, xy, _, yy = np.fromiter(cells, float).reshape(-1, 4).T
        self._spreads = 4 * np.abs(xx * yy - xy**2) ** 0.25 / 1000
        self._shares = self._users / np.bincount(self._owners, self._users)[self._owners]
        reaches = _reaches(concepts)
        traits = [
            [one.users for one in listed],
            [reaches.get(tag, 0) for tag in self._tags],
            [_KM[one.kind] for one in listed],
            [_KM[concepts[one.within[0]].kind] if one.within else 0 for one in listed],
            [one.role == "name" for one in listed],
            [one.is_a_happening for one in listed],
        ]
        of_places = np.array(traits, float)[:, self._owners]
        self._everybody, self._reaches, self._kind_km, self._around_km = of_places[:4]
        self._is_name, self._is_happening = of_places[4:] > 0
        self._is_place = self._is_name & ~self._is_happening
        of_names = np.where(self._kind_km > 0, 1, _KINDLESS_WEIGHT)
        # A thing that is all over the place has no place to be labelled at.
        self._weights = np.where(self._is_name, of_names, _THING_WEIGHT * self._shares)

    def names(self, window: Window, limit: int, backdrops: bool = False) -> list[Mark]:
        """The most used in the window first. A backdrop is so wide that the others lie on it."""
        best, users = self._in(window, self._is_place)
        least = _STRAY_SHARE * users.max(initial=0) * backdrops
        is_wanted = (self._is_backdrop(best, window) == backdrops) & (users >= least)
        chosen = np.flatnonzero(is_wanted)[:limit]
        return self._marks(best[chosen], users[chosen], window)

    def happenings(self, window: Window, months: Collection[int], limit: int) -> list[Mark]:
        best, users = self._in(window, self._is_name & self._is_happening)
        is_on = self._worths(best, months) > 0
        return self._marks(best[is_on][:limit], users[is_on][:limit], window)

    def labels(self, window: Window, months: Collection[int], limit: int) -> list[Mark]:
        """The most wanted first, which is the first of the names. None hides another."""
        best, users = self._in(window, np.ones_like(self._is_name))
        scores = users * self._weights[best] * self._worths(best, months)
        is_backdrop = self._is_backdrop(best, window)
        scores[is_backdrop] *= _BACKDROP_WEIGHT
        leading = np.flatnonzero(self._is_place[best] & ~is_backdrop)[:_LEADING]
        scores[leading] = scores.max(initial=0) + 1
        scores *= self._has_a_spot(best, window)
        scores[leading[:1]] = np.inf
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        order = order[self._apart(best[order], window)[:limit]]
        marks = self._marks(best[order], users[order], window)
        return [self._centred(*one, window) for one in zip(marks, best[order], strict=True)]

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
        return extent(self._lat, self._lon, self._users) if self._tags else None

    def _in(self, window: Window, may: NDArray[np.bool_]) -> tuple[Ints, Floats]:
        """Each concept's best place and its users in the window, those with the most first.

        What is wider than the window is around it, and not in it. So is an ocean that is seen
        from a mountain.
        """
        fits = may & (np.maximum(self._spreads, self._reaches) < window.km)
        fits &= self._kind_km < max(_VAST_KM, 2 * window.km)
        here = np.flatnonzero(window.holds(self._lat, self._lon) & fits)
        best = here[firsts(self._owners[here])]
        shares = np.bincount(self._owners[here], self._shares[here])[self._owners[best]]
        users = (shares * self._everybody[best]).round() * (shares >= _STRAY_SHARE)
        order = np.argsort(-users, kind="stable")[: np.count_nonzero(users)]
        return best[order], users[order]

    def _is_backdrop(self, places: Ints, window: Window) -> NDArray[np.bool_]:
        reaches = self._reaches[places]
        is_large = reaches > max(_REGION_KM, _FOLDED_PIXELS * window.km_a_pixel)
        fills_it = np.maximum(reaches, self._kind_km[places]) > max(_VAST_KM, window.km / 2)
        return np.asarray(is_large | fills_it)

    def _has_a_spot(self, places: Ints, window: Window) -> NDArray[np.bool_]:
        """Sights give way to what they lie in while that is small, and things show only close."""
        around_km = self._around_km[places]
        is_unfolded = (around_km == 0) | (around_km >= _FOLDED_PIXELS * window.km_a_pixel)
        is_clear = self._spreads[places] < np.maximum(_clear_km(window), 8 * self._kind_km[places])
        has_things = window.km < _THINGS_WITHIN_KM or not self._is_name.any()
        is_sharp = (is_unfolded & is_clear) | (self._reaches[places] > 0)
        return np.asarray(is_sharp & (self._is_name[places] | has_things))

    def _apart(self, places: Ints, window: Window) -> Ints:
        """A region's label needs no exact spot, so it may share a cell."""
        is_kept = self._reaches[places] >= min(_REGION_KM, _WIDE_PIXELS * window.km_a_pixel)
        (others,) = np.nonzero(~is_kept)
        lat, lon = self._lat[places[others]], self._lon[places[others]]
        is_kept[others[window.one_a_cell(lat, lon, _CELL_PIXELS)]] = True
        return np.flatnonzero(is_kept)

    def _centred(self, mark: Mark, place: int, window: Window) -> Mark:
        """A park's busiest place is some sight's, so its label goes amid those within its reach."""
        if not (reach := self._reaches[place]):
            return mark
        own = slice(*self._owners.searchsorted([self._owners[place], self._owners[place] + 1]))
        lat, lon = self._lat[own], window.unwrap(self._lon[own])
        km = np.hypot(lat - mark.lat, (lon - mark.lon) * cos(radians(mark.lat))) * KM_A_DEGREE
        is_near = (km < max(2 * reach, 3 * mark.km)) & window.holds(lat, lon)
        is_near[place - own.start] = True
        middle = np.average([lat, lon], axis=1, weights=self._users[own] * is_near).round(5)
        return mark._replace(lat=float(middle[0]), lon=float(middle[1]))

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
        if concept.kind in _REACHING:
            for one in (tag, *concept.within):
                reaches[one] = max(_KM[concept.kind], reaches.get(one, 0))
    return reaches


def _column(places: list[Place], field: str) -> Floats:
    return np.fromiter(map(attrgetter(field), places), float)
