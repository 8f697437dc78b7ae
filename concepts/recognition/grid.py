"""Squares of fourteen sizes, from about 200 m to 4,000 km. No size's edges line up with another's.

They are made of whole cells, so nothing here changes when a photo moves within its cell.
"""

import numpy as np

from ..events import MICRODEGREES
from ..globe import Floats, Position
from ..grouping import sort_key
from ..steps.areas import Ints
from ..steps.cells import CELL_MICRODEGREES

LEVELS = 14
WIDTHS = CELL_MICRODEGREES * np.round(2 * 2.13 ** np.arange(LEVELS)).astype(np.int64)
"""In microdegrees."""
WIDTHS_KM = WIDTHS / MICRODEGREES * 111

_SOUTH_WEST = np.array([-90, -180]) * MICRODEGREES
_LEVEL_KEYS = np.arange(LEVELS) << 40
_CORNERS = np.array([0, 1, 1 << 20, 1 << 20 | 1])


def user_squares(rows: Ints, levels: range) -> tuple[Ints, Ints]:
    """For (user, lat, lon) rows, each distinct square and user, as two columns in that order."""
    spots = (rows[:, 1:] - _SOUTH_WEST) // WIDTHS[levels, None, None] + 1
    keys = (_LEVEL_KEYS[levels, None] | spots[..., 0] << 20 | spots[..., 1]).ravel()
    users = np.tile(rows[:, 0], len(levels))
    _, firsts = np.unique(sort_key([keys, users]), return_index=True)
    return keys[firsts], users[firsts]


def squares_around(position: Position) -> tuple[Ints, Floats]:
    """At each level the four squares whose middles are nearest, and weights that add up to 1."""
    spots = (np.multiply(position, MICRODEGREES) - _SOUTH_WEST) / WIDTHS[:, None] + 0.5
    corner = spots.astype(np.int64)
    (north, east), keys = (spots - corner).T, _LEVEL_KEYS | corner[:, 0] << 20 | corner[:, 1]
    both = north * east
    weights = np.array([1 - north - east + both, east - both, north - both, both]).T
    return keys[:, None] + _CORNERS, weights
