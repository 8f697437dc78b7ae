"""All the places of some concepts, in arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from ..globe import EARTH_RADIUS_M, Floats, Position, to_point, to_points
from ..graph import Place
from ..grouping import ranges
from ..steps.areas import Ints

_NEAR_ENOUGH_M = 500


class PlaceIndex:
    def __init__(self, concepts: Sequence[Sequence[Place]]) -> None:
        self.places = [place for theirs in concepts for place in theirs]
        self._counts = np.array(list(map(len, concepts)), np.int64)
        self._firsts = self._counts.cumsum() - self._counts
        self.owners = np.repeat(np.arange(len(concepts)), self._counts)
        self.users = np.array([place.users for place in self.places], float)
        lat, lon = np.array([(p.lat, p.lon) for p in self.places], float).reshape(-1, 2).T
        up = to_points(lat, lon) / EARTH_RADIUS_M
        east = to_points(np.zeros_like(lat), lon + 90) / EARTH_RADIUS_M
        covariances = np.array([p.covariance_m2 for p in self.places], float).reshape(-1, 2, 2)
        # Rows that take a point in space to its offsets from the place, in standard deviations.
        whiten = np.linalg.inv(np.linalg.cholesky(covariances))
        axes = whiten @ np.stack([east, np.cross(up, east)], axis=1)
        self._axes = np.concatenate([axes, up[:, None] / EARTH_RADIUS_M], axis=1)
        self.spreads_km: Floats = np.linalg.det(covariances) ** 0.25 / 1000

    def of(self, concepts: Ints) -> Ints:
        """The numbers of their places."""
        return ranges(self._firsts[concepts], self._counts[concepts])

    def squared_distances(self, position: Position, places: Ints | None = None) -> Floats:
        """Mahalanobis, along the chord, which is true nearby and keeps growing to the antipode."""
        axes = self._axes if places is None else self._axes[places]
        u, v, cosine = (axes.reshape(-1, 3) @ to_point(position)).reshape(-1, 3).T
        # The offsets go as the sine of the angle. At the antipode itself they are 0 / 0.
        squared: Floats = (u * u + v * v) * 2 / np.maximum(1 + cosine, 1e-9)
        squared[cosine <= -1 + 1e-9] = np.inf
        return squared

    def near(
        self, position: Position, metres: float, worth: Callable[[int], float]
    ) -> list[tuple[int, Place, float]]:
        """Each concept with a place centred within that distance, by its users and its nearness.

        Its users count for its `worth`, and with none it is left out.
        """
        distances = EARTH_RADIUS_M * np.arccos((self._axes[:, 2] @ to_point(position)).clip(-1, 1))
        within = np.flatnonzero(distances <= metres)
        worths = np.array(list(map(worth, self.owners[within].tolist())))
        within, worths = within[worths > 0], worths[worths > 0]
        remoteness = (_NEAR_ENOUGH_M + distances[within]) / (self.users[within] * worths)
        best: dict[int, tuple[int, Place, float]] = {}
        for number in within[np.argsort(remoteness, kind="stable")].tolist():
            owner = int(self.owners[number])
            best.setdefault(owner, (owner, self.places[number], round(float(distances[number]))))
        return list(best.values())
