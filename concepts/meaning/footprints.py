"""Where a concept's users are, and how two such sets of points lie to each other."""

import math

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..events import MICRODEGREES
from ..globe import Floats, to_points
from ..steps.areas import Ints

_PROBES = 32
_LEAST_KM = 0.1  # about a cell


class Footprint:
    """Distances are chords, in km."""

    __slots__ = ("_middle", "_points", "_probes", "core_km", "extent_km")

    def __init__(self, cells: Ints) -> None:
        """`cells` has a (lat, lon) row for each user, in any order."""
        ordered = cells[np.lexsort(cells.T)]
        self._points = to_points(*(ordered.T / MICRODEGREES)) / 1000
        count = min(len(cells), _PROBES)
        self._probes = self._points[(2 * np.arange(count) + 1) * len(cells) // (2 * count)]
        distances = np.sort(_distances(self._probes, self._points), axis=1)
        middle = int(distances[:, len(cells) // 2].argmin())
        self._middle: list[float] = self._probes[middle].tolist()
        self.core_km = max(_LEAST_KM, float(distances[middle, len(cells) // 2]))
        """The radius of the least circle around a user that holds over half of them."""
        self.extent_km = max(_LEAST_KM, float(distances[:, len(cells) * 4 // 5].min()))
        """The same for over four fifths."""

    @property
    def spread_km(self) -> float:
        """How far across it is. A far-off minority does not count."""
        return 2 * math.sqrt(self.core_km * min(self.extent_km, 16 * self.core_km))

    def km_to(self, other: "Footprint") -> float:
        """Between the middles of their cores."""
        return math.dist(self._middle, other._middle)

    def share_near(self, other: "Footprint", km: float) -> float:
        """The share of these users who have one of the other's within that distance."""
        nearest = _distances(self._probes, other._points).min(axis=1)
        return int((nearest <= km).sum()) / len(nearest)


def _distances(some: Floats, others: Floats) -> Floats:
    distances: Floats = scipy.spatial.distance.cdist(some, others)
    return distances
