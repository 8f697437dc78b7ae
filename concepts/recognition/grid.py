"""Squares of fourteen sizes, from about 200 m to 4,000 km. No size's edges line up with another's.

They are made of whole cells, so nothing here changes when a photo moves within its cell.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events import MICRODEGREES
from ..globe import Position
from ..grouping import sort_key
from ..steps.areas import Bools, Ints
from ..steps.cells import CELL_MICRODEGREES

LEVELS = 14
WIDTHS = CELL_MICRODEGREES * np.round(2 * 2.13 ** np.arange(LEVELS)).astype(np.int64)
"""In microdegrees."""
WIDTHS_KM = WIDTHS / MICRODEGREES * 111

_SOUTH_WEST = np.array([-90, -180]) * MICRODEGREES
_LEVEL_KEYS = np.arange(LEVELS) << 40
_CORNERS = np.array([0, 1, 1 << 20, 1 << 20 | 1])
_CORNER_OFFSETS = 0.5 + 0.5j - np.array([0, 1j, 1, 1 + 1j])


class Visits(NamedTuple):
    """Columns: each distinct square and user, and where in the square one of their cells is."""

    squares: Ints
    users: Ints
    offsets: NDArray[np.complex128]
    """In widths from its south-west corner, north + i east, in steps of 1/64."""


class Counted(NamedTuple):
    """Columns: squares, their users, and the mean of those users' offsets."""

    squares: Ints
    users: NDArray[np.int32]
    middles: NDArray[np.complex64]


def visits(cells: Ints, levels: range) -> Visits:
    """`cells` are from `user_cells`."""
    steps = (cells[:, 1:] - _SOUTH_WEST) * 64 // WIDTHS[levels, None, None]
    spots = (steps >> 6) + 1
    keys = (_LEVEL_KEYS[levels, None] | spots[..., 0] << 20 | spots[..., 1]).ravel()
    users = np.tile(cells[:, 0], len(levels))
    # A user's neighbouring cells mostly share a square, and dropping those first halves the sort.
    (new,) = (np.diff(keys, prepend=-1) | np.diff(users, prepend=-1)).nonzero()
    firsts = new[np.unique(sort_key([keys[new], users[new]]), return_index=True)[1]]
    north, east = ((steps.reshape(-1, 2)[firsts] & 63).T + 0.5) / 64
    return Visits(keys[firsts], users[firsts], north + 1j * east)


def count(found: Visits, kept: Bools, least_users: int) -> Counted:
    squares, offsets = found.squares[kept], found.offsets[kept]
    starts = np.flatnonzero(np.diff(squares, prepend=-1))
    users = np.diff(starts, append=len(squares))
    middles = (np.add.reduceat(offsets, starts) / users).astype(np.complex64)
    enough = users >= least_users
    return Counted(squares[starts][enough], users[enough].astype(np.int32), middles[enough])


def squares_around(position: Position) -> tuple[Ints, NDArray[np.complex128]]:
    """At each level the four squares whose middles are nearest, and its offset from each."""
    spots = (np.multiply(position, MICRODEGREES) - _SOUTH_WEST) / WIDTHS[:, None] + 0.5
    corner = spots.astype(np.int64)
    keys = _LEVEL_KEYS | corner[:, 0] << 20 | corner[:, 1]
    return keys[:, None] + _CORNERS, (spots - corner).view(complex) + _CORNER_OFFSETS
