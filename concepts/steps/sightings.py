"""Who used which tags where and when, in columns: what cuts and places are computed from.

A sighting is a tag set, a position and a day, with 1 if a photo came or -1 if it went. The table
only grows, and every query sums before it counts, so nothing is ever searched for, and its first
rows are the table as it once was. The owner starts a new one once much has been taken back.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays.columns import Allocate, Column
from ..arrays.index import Index
from ..grouping import pieces, sum_by, unique
from ..rows import PhotoRows
from .areas import Ints
from .tag_sets import TagSets

ROWS_AT_ONCE = 1 << 16
"""Work on the whole table goes in pieces of about this size."""


class Sightings:
    def __init__(self, sets: TagSets, allocate: Allocate) -> None:
        self.sets = sets
        self.tag_set, self.lat, self.lon, self.day = (Column(np.int32, allocate) for _ in range(4))
        self.change = Column(np.int8, allocate)
        """0 where a photo was only classified."""
        self.photos = 0
        self.taken_back = 0
        self._by_set = Index(allocate)
        self.photos_a_user, self._rows_a_user = (Column(np.int32, allocate) for _ in range(2))

    def __len__(self) -> int:
        return len(self.tag_set)

    def add(self, rows: PhotoRows, sets: Ints, users: Ints) -> None:
        self._by_set.add(sets, len(self) + np.arange(len(sets)))
        self.tag_set.extend(sets)
        self.lat.extend(rows.lat)
        self.lon.extend(rows.lon)
        self.day.extend(rows.day)
        self.change.extend(rows.photos)
        self._rows_a_user.grow_to(max(len(self._rows_a_user), int(users.max()) + 1))
        self._rows_a_user.add_at(users, 1)
        self.photos_a_user.grow_to(len(self._rows_a_user))
        self.photos_a_user.add_at(users, rows.photos.astype(np.int64))
        self.photos += int(rows.photos.sum())
        self.taken_back += int((rows.photos < 0).sum())

    def of_sets(self, sets: Ints) -> Ints:
        """The sightings that have these sets, which are distinct and sorted."""
        return self._by_set.find(sets)

    def of_users(self, users: Ints) -> Iterator[Ints]:
        """The same for users, in pieces that each hold whole users."""
        for piece in pieces(self._rows_a_user[users], ROWS_AT_ONCE):
            yield self.of_sets(self.sets.of_users(users[piece]))

    def spans(self, start: int, stop: int) -> Iterator[slice]:
        step = 4 * ROWS_AT_ONCE
        return (slice(at, min(at + step, stop)) for at in range(start, stop, step))

    def users(self, index: Ints | slice) -> Ints:
        return self.sets.user[self.tag_set.values[index]]

    def users_between(self, start: int, stop: int) -> Ints:
        """Those who gained or lost a photo in these sightings, sorted."""
        if start == 0:
            return np.arange(len(self._rows_a_user))
        spans = self.spans(start, stop)
        parts = [unique(self.users(span)[self.change.values[span] != 0]) for span in spans]
        return unique(np.concatenate([np.zeros(0, np.int64), *parts]))

    def rows(self, tag: str) -> Ints:
        """The (user, lat, lon) of the tag's live photos, shape (n, 3). Rows may repeat."""
        return self.positions(self.of_sets(self.sets.live(self.sets.with_any([tag]))))

    def positions(self, index: Ints) -> Ints:
        """The same for what is left of these sightings."""
        columns = self.left(index, [self.users(index), self.lat[index], self.lon[index]])
        return np.stack(columns, axis=-1)

    def left(self, index: Ints, columns: list[Ints]) -> list[Ints]:
        """The rows of `columns`, one for each sighting, that are not all taken back."""
        change = self.change[index]
        return columns if change.min(initial=1) > 0 else sum_by(columns, change)[0]
