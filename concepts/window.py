"""The part of the world that a map shows."""

from math import cos, pi, radians
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .globe import EARTH_RADIUS_M, Floats, Position
from .steps.areas import Ints

KM_A_DEGREE = pi * EARTH_RADIUS_M / 180_000

Bounds = tuple[float, float, float, float]
"""South, west, north, east."""

_WORLD_PIXELS = 256
_EDGE = 85.05
"""The latitude at which a map ends, and at which it draws what lies beyond."""
_OUTLYING_SHARE, _MARGIN = 0.02, 0.15


class Window(NamedTuple):
    """Longitudes run on past 180, with no jump."""

    south: float
    west: float
    north: float
    east: float
    zoom: float
    """As in map tiles: at 0 the world is 256 pixels wide, and each step doubles that."""

    @property
    def centre(self) -> Position:
        return (self.south + self.north) / 2, (self.west + self.east) / 2

    @property
    def km_a_pixel(self) -> float:
        degrees: float = 360 / _WORLD_PIXELS / 2**self.zoom
        return degrees * KM_A_DEGREE * cos(radians(self.centre[0]))

    @property
    def km(self) -> float:
        """Along its longer side."""
        across = (self.east - self.west) * cos(radians(self.centre[0]))
        return max(self.north - self.south, across) * KM_A_DEGREE

    def unwrap(self, lon: Floats) -> Floats:
        """The same meridians, within half a turn of its centre."""
        return self.centre[1] + (lon - self.centre[1] + 180) % 360 - 180

    def holds(self, lat: Floats, lon: Floats) -> NDArray[np.bool_]:
        is_between = (lon - self.west) % 360 <= self.east - self.west
        lat = lat.clip(-_EDGE, _EDGE)
        return (self.south <= lat) & (lat <= self.north) & is_between

    def one_a_cell(self, lat: Floats, lon: Floats, pixels: float) -> Ints:
        """The first position in each cell of a grid that stays put as the window pans."""
        north = np.arcsinh(np.tan(np.radians(lat.clip(-89, 89))))
        cells = np.stack([north, np.radians(lon)]) * _WORLD_PIXELS * 2**self.zoom / (2 * pi)
        row, column = np.floor(cells / pixels).astype(np.int64)
        return firsts(row * 2**32 + column)


def firsts(keys: Ints) -> Ints:
    """Where each key first stands, in order."""
    return np.sort(np.unique(keys, return_index=True)[1])


def extent(lat: Floats, lon: Floats, weights: Floats) -> Bounds:
    """Where nearly all of the weight is, so that a few far places do not shrink the rest."""
    (south, north), (west, east) = _span(lat, weights), _span(lon, weights)
    left, right = _span(lon % 360, weights)
    if right - left < (east - west) / 2:  # they lie around the antimeridian
        west, east = left, right
    return south, west, north, east


def _span(values: Floats, weights: Floats) -> tuple[float, float]:
    order = np.argsort(values)
    running = weights[order].cumsum() / weights.sum()
    low, high = values[order][running.searchsorted([_OUTLYING_SHARE, 1 - _OUTLYING_SHARE])]
    margin = _MARGIN * (high - low)
    near = values[(low - margin <= values) & (values <= high + margin)]
    return float(near.min()), float(near.max())
