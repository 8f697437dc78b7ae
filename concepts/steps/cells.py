"""Cells: a fixed grid of 0.001 degrees, which is all that a place may know of a position.

A mean gives away each position that joins it, to anyone who compares two versions. With every
position moved to the centre of its cell first, that is the most that can be worked out.

A cell is 111 m from south to north. From west to east it is 111 m at the equator, 79 m at 45
degrees and 56 m at 60. It holds its south and west edges, and the last ones hold 90 N and 180 E.
"""

import numpy as np

from ..events import MICRODEGREES
from ..grouping import sort_key
from .areas import Ints

CELL_MICRODEGREES = 1000

_LAST = (90 * MICRODEGREES - 1, 180 * MICRODEGREES - 1)


def cell_centre(lat: int, lon: int) -> tuple[int, int]:
    """In microdegrees. Neither coordinate depends on the other, and both keep their order."""
    lat, lon = _centres(np.array([lat, lon])).tolist()
    return lat, lon


def user_cells(rows: Ints) -> Ints:
    """(user, lat, lon) rows, shape (n, 3), as the distinct (user, cell's centre) rows, sorted."""
    snapped = np.column_stack([rows[:, 0], _centres(rows[:, 1:])])
    _, firsts = np.unique(sort_key(list(snapped.T)), return_index=True)
    return snapped[firsts]


def middle_cells(rows: Ints) -> Ints:
    """A (lat, lon) row for each user: the middle one of their rows from `user_cells`."""
    _, first, counts = np.unique(rows[:, 0], return_index=True, return_counts=True)
    middles: Ints = rows[first + counts // 2, 1:]
    return middles


def _centres(positions: Ints) -> Ints:
    cells: Ints = np.minimum(positions, _LAST) // CELL_MICRODEGREES
    return cells * CELL_MICRODEGREES + CELL_MICRODEGREES // 2
