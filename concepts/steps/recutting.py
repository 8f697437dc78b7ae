"""The cuts of a table of any size, and what moving to them does to the counters.

Both work on the table as it was at some length, so it may grow during their pauses. They pause
only between pieces, so a small table has no pause.
"""

from collections.abc import Generator, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.columns import Column
from ..grouping import distinct, sum_by
from .areas import Cuts, Ints, areas_of
from .sightings import Sightings

_BITS = 10
_SHIFTS = (2 * _BITS, _BITS, 0)
_LEAST = -(1 << 29)  # below any coordinate


def find_cuts(table: Sightings, length: int, splits: int) -> Generator[None, None, Cuts]:
    """O(splits * n), in a byte for each sighting."""
    cuts: list[int] = []
    part = np.zeros(length, np.uint8)
    for level in range(splits):
        axis = table.lon if level % 2 else table.lat
        medians = yield from _upper_medians(table, axis, part, 1 << level)
        for span in table.spans(0, length):
            part[span] = 2 * part[span] + (axis.values[span] >= medians.take(part[span]))
        cuts += medians.tolist()
    return tuple(cuts)


def _upper_medians(
    table: Sightings, axis: Column, part: NDArray[np.uint8], parts: int
) -> Generator[None, None, Ints]:
    """Of each part, ten bits at a time, by counting. That of an empty part is 0."""
    each = np.arange(parts)
    medians = passed = totals = np.zeros(parts, np.int64)
    for shift in _SHIFTS:
        counts, known = np.zeros(parts << _BITS), (medians << _BITS).astype(np.int32)
        for span in table.spans(0, len(part)):
            if span.start:
                yield
            digits = (axis.values[span] - _LEAST >> shift) - known.take(part[span])
            (near,) = (digits >> _BITS == 0).nonzero()
            bins = part[span][near].astype(np.int32) << _BITS | digits[near]
            counts += np.bincount(bins, table.change.values[span][near], len(counts))
        photos = counts.astype(np.int64).reshape(parts, -1)
        running = passed[:, None] + photos.cumsum(axis=1)
        totals = np.maximum(totals, running[:, -1])
        digit = (running > totals[:, None] // 2).argmax(axis=1)
        medians, passed = medians << _BITS | digit, (running - photos)[each, digit]
    return np.where(totals > 0, medians + _LEAST, 0)


class AreaChanges(NamedTuple):
    """Columns: in this group of users, this tag's users in this area change by so many."""

    group: Ints
    tag: Ints
    area: Ints
    users: Ints


class Recount:
    """How a re-cut changes the users of each tag in each area.

    Users are counted in groups, and group g was counted under `old[g]`.
    """

    def __init__(self, table: Sightings, groups: Column, old: Sequence[Cuts], new: Cuts) -> None:
        self.length = 0
        """The sightings that it has taken in."""
        self._table, self._groups, self._old, self._new = table, groups, old, new
        self._parts = [np.zeros((4, 0), np.int32)]

    def catch_up(self) -> Iterator[None]:
        """Count again the users who have had sightings since the last call."""
        table, start, stop = self._table, self.length, len(self._table)
        for number, index in enumerate(table.of_users(table.users_between(start, stop))):
            if number:
                yield
            self._count(index[index < start], -1)
            self._count(index[index < stop], 1)
        self.length = stop

    def changes(self) -> AreaChanges:
        self._parts = [_summed(self._parts)]
        return AreaChanges(*self._parts[0].astype(np.int64))

    def _count(self, index: Ints, sign: int) -> None:
        table, areas = self._table, len(self._new) + 1
        users, lat, lon = table.users(index), table.lat[index], table.lon[index]
        after = areas_of(self._new, lat, lon)
        before = after.copy()
        for cuts in set(self._old) - {self._new}:
            under = np.array([theirs == cuts for theirs in self._old])[self._groups[users]]
            before[under] = areas_of(cuts, lat[under], lon[under])
        # A user's tags can change only in an area that one of their sightings leaves or enters.
        moved, parts = before != after, []
        touched = np.concatenate([(users * areas + one)[moved] for one in (before, after)])
        for area, by in ((before, -sign), (after, sign)) if len(touched) else ():
            kept = np.isin(users * areas + area, touched)
            parts.append(self._users_of(index[kept], area[kept], by))
        self._parts += [_summed(parts)] if parts else []

    def _users_of(self, index: Ints, area: Ints, sign: int) -> NDArray[np.int32]:
        table = self._table
        (sets, area), _ = sum_by([table.tag_set[index], area], table.change[index])
        tags, lengths = table.sets.tags.take(sets)
        users, area = (np.repeat(one, lengths) for one in (table.sets.user[sets], area))
        users, tags, area = distinct([users, tags, area])
        return np.array([self._groups[users], tags, area, np.full(len(tags), sign)], np.int32)


def _summed(parts: list[NDArray[np.int32]]) -> NDArray[np.int32]:
    *columns, users = np.concatenate(parts, axis=1)
    keys, sums = sum_by(columns, users)
    return np.array([*keys, sums], np.int32)
