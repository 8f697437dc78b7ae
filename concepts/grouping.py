"""Sorting and grouping rows of integers through one key, which numpy does many times faster."""

from collections.abc import Generator, Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np

from .steps.areas import Ints

T = TypeVar("T")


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
    starts = firsts(key[order])
    sums = np.add.reduceat(values[order], starts)
    kept = order[starts[sums != 0]]
    return [column[kept] for column in columns], sums[sums != 0]


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Every number of each range(start, start + length), end to end."""
    numbers: Ints = (starts - lengths.cumsum() + lengths).repeat(lengths)
    numbers += np.arange(len(numbers))
    return numbers


def distinct(columns: Sequence[Ints]) -> list[Ints]:
    """SELECT DISTINCT columns ORDER BY columns, for numbers from 0 that fit 63 bits together."""
    widths = [int(column.max(initial=0)).bit_length() for column in columns[1:]]
    keys = columns[0].astype(np.int64)
    for column, width in zip(columns[1:], widths, strict=True):
        keys = keys << width | column
    keys, found = unique(keys), []
    for width in reversed(widths):
        found.append(keys & (1 << width) - 1)
        keys >>= width
    return [keys, *reversed(found)]


def unique(numbers: Ints) -> Ints:
    """As `np.unique`, at a third of its cost."""
    ordered = np.sort(numbers)
    return ordered[firsts(ordered)] if len(ordered) > 1 else ordered


def firsts(ordered: Ints) -> Ints:
    """Where each run of equal numbers begins."""
    is_first = np.empty(len(ordered), bool)
    is_first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return is_first.nonzero()[0]


def tally(ordered: Ints) -> tuple[Ints, Ints]:
    """The distinct numbers, and how often each comes."""
    starts = firsts(ordered)
    return ordered[starts], np.concatenate([starts[1:], [len(ordered)]]) - starts


def pieces(sizes: Ints, most: int) -> Iterator[slice]:
    """Runs of items whose sizes add up to about `most`, unless one alone is greater."""
    bounds = [*firsts((sizes.cumsum() - sizes) // most).tolist(), len(sizes)]
    return (slice(*pair) for pair in pairwise(bounds))


def finished(work: Generator[object, None, T]) -> T:
    """The result of work that pauses."""
    while True:
        try:
            next(work)
        except StopIteration as end:
            result: T = end.value
            return result
