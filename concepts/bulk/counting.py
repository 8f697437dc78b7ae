"""Counting chunks from scratch, as products of sparse matrices.

It shares nothing with the counting in state/counters/, which it is there to check.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, repeat
from typing import Any, TypeAlias

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none
from numpy.typing import NDArray

from ..arrays.numbering import hashes
from ..method import CATEGORY_COUNT
from ..rows import PhotoRows
from ..steps.areas import Cuts, areas_of

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = "scipy.sparse.csr_array"

# A tag's fields are its categories, then photos, classified photos, users, and each area's users.
_FIRST_AREA = CATEGORY_COUNT + 3

TAGS_A_PASS = 65_536  # a row for each takes 270 MB
_PAIRS_AT_ONCE = 4_000_000
_SLOTS = 1 << 24


def median_cuts(chunks: Iterable[PhotoRows], splits: int) -> Cuts:
    """It holds every position, at about 25 bytes a photo."""
    none = np.zeros((2, 0), np.int32)
    parts = [np.hstack([none, *(np.stack([rows.lat, rows.lon]) for rows in chunks)])]
    cuts = []
    for level in range(splits):
        for _ in range(len(parts)):
            part = parts.pop(0)
            values, middle = part[level % 2], part.shape[1] // 2
            cuts.append(int(np.partition(values, middle)[middle]) if len(values) else 0)
            parts += [part[:, values < cuts[-1]], part[:, values >= cuts[-1]]]
    return tuple(cuts)


def frequent_tags(chunks: Iterable[PhotoRows], users: int) -> list[str]:
    """All that have so many users, sorted, and a few that only share a slot with others."""
    slots, found = np.zeros(_SLOTS, np.int32), set[str]()
    for rows in chunks:
        slot = hashes(rows.tags) % _SLOTS
        by_user = ones(rows.user, rows.tag_set) @ _tag_sets(rows)
        np.add.at(slots, slot[by_user.indices], np.int32(1))
        found.update(map(rows.tags.__getitem__, np.flatnonzero(slots[slot] >= users).tolist()))
    return sorted(found)


def count_chunk(rows: PhotoRows, cuts: Cuts, tags: Array | slice = slice(None)) -> Matrix:
    """[tag, field], for some of `rows.tags`."""
    sets, photos, areas = _tag_sets(rows)[:, tags], len(rows.user), len(cuts) + 1
    set_photos = ones(rows.tag_set, np.arange(photos))
    is_classified = np.diff(rows.category_bounds) > 0
    by_photo = [
        _lists(rows.category_bounds, rows.categories, CATEGORY_COUNT),
        scipy.sparse.csr_array(np.column_stack([np.ones(photos, np.int32), is_classified])),
    ]
    sums = sets.T.tocsr() @ (set_photos @ scipy.sparse.hstack(by_photo, "csr"))
    # Each photo counts its user in two places: among all the users, and in its area.
    area = areas_of(cuts, rows.lat.astype(np.int64), rows.lon.astype(np.int64))
    user = rows.user.astype(np.int64) * (areas + 1)
    seats, seat = np.unique(np.concatenate([user, user + 1 + area]), return_inverse=True)
    seated = _once(ones(seat, np.tile(rows.tag_set, 2)) @ sets)
    fields = ones(seats % (areas + 1), np.arange(len(seats)), (areas + 1, len(seats)))
    return scipy.sparse.hstack([sums, (fields @ seated).T.tocsr()], "csr")


def count_tags(chunks: Iterable[PhotoRows], cuts: Cuts, tags: Sequence[str]) -> Array:
    """[tag, field], for up to TAGS_A_PASS of them."""
    numbers = {tag: number for number, tag in enumerate(tags)}
    total = np.zeros((len(tags), _FIRST_AREA + len(cuts) + 1), np.int32)
    for rows in chunks:
        theirs, ours = numbered(rows, numbers)
        if len(theirs):
            counted = count_chunk(rows, cuts, theirs).tocoo()
            total[ours[counted.row], counted.col] += counted.data
    return total


def numbered(rows: PhotoRows, numbers: Mapping[str, int]) -> tuple[Array, Array]:
    """The chunk's tags that have a number: their indexes in the chunk, and those numbers."""
    found = np.fromiter(map(numbers.get, rows.tags, repeat(-1)), np.int32, len(rows.tags))
    return np.flatnonzero(found >= 0), found[found >= 0]


def count_pairs(
    rows: PhotoRows, firsts: Array | slice = slice(None), seconds: Array | slice = slice(None)
) -> Iterator[tuple[Array, Array, Array]]:
    """Columns of first, second and users, which index those two choices of `rows.tags`.

    The parts add up. A tag that is in both choices is paired with itself too.
    """
    theirs = ones(rows.user, rows.tag_set).tocoo()
    sets = _tag_sets(rows)[theirs.col]
    uses, partners = sets[:, firsts].tocoo(), sets[:, seconds]
    keys = uses.col.astype(np.int64) * len(rows.users) + theirs.row[uses.row]
    keys, key = np.unique(keys, return_inverse=True)
    sets_of = ones(key, uses.row, (len(keys), sets.shape[0]))
    turns = (sets_of @ np.diff(partners.indptr)).cumsum() // _PAIRS_AT_ONCE
    for start, end in pairwise([*np.flatnonzero(np.diff(turns, prepend=-1)), len(keys)]):
        shape = (uses.shape[1], end - start)
        tag = ones(keys[start:end] // len(rows.users), np.arange(end - start), shape)
        pairs = (tag @ _once(sets_of[start:end] @ partners)).tocoo()
        yield pairs.row, pairs.col, pairs.data


def ones(rows: Array, columns: Array, shape: tuple[int, int] | None = None) -> Matrix:
    """Those that fall in one place add up."""
    where = rows.astype(np.int32), columns.astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(rows), np.int32), where), shape)


def _tag_sets(rows: PhotoRows) -> Matrix:
    return _lists(rows.set_bounds, rows.set_tags, len(rows.tags))


def _lists(bounds: Array, items: Array, width: int) -> Matrix:
    marks = np.ones(len(items), np.int32)
    return scipy.sparse.csr_array((marks, items, bounds), (len(bounds) - 1, width), copy=True)


def _once(matrix: Matrix) -> Matrix:
    matrix.data[:] = 1
    return matrix
