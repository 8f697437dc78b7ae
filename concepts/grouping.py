"""Sorting and grouping rows of integers through one key, which numpy does many times faster."""

from collections.abc import Sequence

import numpy as np

from .steps.areas import Ints


def sort_key(columns: Sequence[Ints]) -> Ints:
    """A number for each row. They order as the rows do, the first column counting most."""
    key, span = np.zeros(len(columns[0]), np.int64), 1
    for column in columns if len(key) else ():
        least = int(column.min())
        width = int(column.max()) - least + 1
        if span * width >= 2**63:
            distinct, key = np.unique(key, return_inverse=True)
            span = len(distinct)
        key, span = key * width + (column - least), span * width
    return key


def sum_by(columns: Sequence[Ints], values: Ints) -> tuple[list[Ints], Ints]:
    """SELECT columns, SUM(values) GROUP BY columns HAVING SUM(values) != 0 ORDER BY columns."""
    key = sort_key(columns)
    order = np.argsort(key)
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    sums = np.add.reduceat(values[order], starts)
    firsts = order[starts[sums != 0]]
    return [column[firsts] for column in columns], sums[sums != 0]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every number of each range(start, start + length), end to end."""
    numbers: Ints = np.arange(lengths.sum()) + np.repeat(
        starts - lengths.cumsum() + lengths, lengths
    )
    return numbers


def distinct(columns: Sequence[Ints]) -> list[Ints]:
    """SELECT DISTINCT columns ORDER BY columns, for numbers from 0 that fit one key together."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.sort(np.ravel_multi_index(tuple(columns), shape))
    return list(np.unravel_index(keys[np.diff(keys, prepend=-1) != 0], shape))
