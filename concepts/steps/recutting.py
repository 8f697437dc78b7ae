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
_LEAST_FOLD = 1 << 20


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
        users = table.users_between(start, stop) if start else (yield from self._movers(stop))
        for number, index in enumerate(table.of_users(users)):
            if number:
                yield
            self._count(index[index < stop], start)
            if sum(part.size for part in self._parts[1:]) > max(_LEAST_FOLD, self._parts[0].size):
                self._parts = [_summed(self._parts)]
        self.length = stop

    def changes(self) -> AreaChanges:
        return AreaChanges(*_summed(self._parts).astype(np.int64))

    def _movers(self, length: int) -> Generator[None, None, Ints]:
        moves = np.zeros(len(self._groups), bool)
        for span in self._table.spans(0, length):
            if span.start:
                yield
            users, before, after = self._areas(span)
            moves[users[before != after]] = True
        return np.flatnonzero(moves)

    def _areas(self, index: Ints | slice) -> tuple[Ints, Ints, Ints]:
        """The user of each sighting, and its area before and after."""
        users, lat, lon = self._table.users(index), self._table.lat[index], self._table.lon[index]
        before = areas_of(self._old[0], lat, lon)
        for cuts in set(self._old) - {self._old[0]}:
            under = np.array([theirs == cuts for theirs in self._old])[self._groups[users]]
            before[under] = areas_of(cuts, lat[under], lon[under])
        return users, before, areas_of(self._new, lat, lon)

    def _count(self, index: Ints, start: int) -> None:
        """Add what the sightings from `start` on make of these users' changes.

        That is nothing but in an area where they have such a sighting, and one that moves.
        """
        users, *areas = self._areas(index)
        keys = [users * (len(self._new) + 1) + area for area in areas]
        touched, parts = np.concatenate([key[areas[0] != areas[1]] for key in keys]), []
        for key, area, sign in zip(keys, areas, (-1, 1), strict=True):
            kept = np.isin(key, np.intersect1d(touched, key[index >= start]) if start else touched)
            for some, by in ((kept, sign), (kept & (index < start), -sign)):
                parts += [self._users_of(index[some], area[some], by)] if some.any() else []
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
