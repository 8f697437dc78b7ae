"""Cells: a fixed grid of 0.001 degrees, which is all that a place may know of a position.

A mean gives away each position that joins it, to anyone who compares two versions. With every
position moved to the centre of its cell first, that is the most that can be worked out.

A cell is 111 m from south to north. From west to east it is 111 m at the equator, 79 m at 45
degrees and 56 m at 60. It holds its south and west edges, and the last ones hold 90 N and 180 E.
"""

import numpy as np

from ..events import MICRODEGREES
from ..grouping import distinct, firsts
from .areas import Ints

CELL_MICRODEGREES = 1000

_FIRST = np.array([-90, -180]) * MICRODEGREES
_LAST = -1 - _FIRST


def cell_centre(lat: int, lon: int) -> tuple[int, int]:
    """In microdegrees. Neither coordinate depends on the other, and both keep their order."""
    _, lat, lon = user_cells(np.array([[0, lat, lon]]))[0].tolist()
    return lat, lon


def user_cells(rows: Ints) -> Ints:
    """(user, lat, lon) rows, shape (n, 3), as the distinct (user, cell's centre) rows, sorted."""
    cells = (np.minimum(rows[:, 1:], _LAST) - _FIRST) // CELL_MICRODEGREES
    found = np.array(distinct([rows[:, 0], cells[:, 0], cells[:, 1]])).T
    found[:, 1:] = found[:, 1:] * CELL_MICRODEGREES + (_FIRST + CELL_MICRODEGREES // 2)
    return found


def middle_cells(rows: Ints) -> Ints:
    """A (lat, lon) row for each user: the middle one of their rows from `user_cells`."""
    starts = firsts(rows[:, 0])
    middles: Ints = rows[(starts + np.concatenate([starts[1:], [len(rows)]])) // 2, 1:]
    return middles
