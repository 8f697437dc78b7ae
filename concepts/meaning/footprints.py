"""Where a concept's users are, and how two such sets of points lie to each other."""

import math
from array import array

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..events import MICRODEGREES
from ..globe import Floats, to_points
from ..steps.areas import Ints

_PROBES = 32
_LEAST_KM = 0.1  # about a cell


class Footprint:
    """Distances are chords, in km."""

    __slots__ = ("_cells", "_middle", "core_km", "extent_km")

    def __init__(self, cells: Ints) -> None:
        """`cells` has a (lat, lon) row for each user, in any order."""
        self._cells = cells[np.lexsort(cells.T)].astype(np.int32).tobytes()
        points = self._points()
        probes = _probes(points)
        distances = np.sort(_distances(probes, points), axis=1)
        middle = int(distances[:, len(cells) // 2].argmin())
        self._middle = array("d", probes[middle].tolist())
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
        nearest = _distances(_probes(self._points()), other._points()).min(axis=1)
        return int((nearest <= km).sum()) / len(nearest)

    def _points(self) -> Floats:
        """They would take three times the memory of the cells."""
        degrees = np.frombuffer(self._cells, np.int32).reshape(-1, 2).T / MICRODEGREES
        return to_points(*degrees) / 1000


def _probes(points: Floats) -> Floats:
    count = min(len(points), _PROBES)
    return points[(2 * np.arange(count) + 1) * len(points) // (2 * count)]


def _distances(some: Floats, others: Floats) -> Floats:
    distances: Floats = scipy.spatial.distance.cdist(some, others)
    return distances
