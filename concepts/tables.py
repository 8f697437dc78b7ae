"""All that is known of the live photos, in columns that only grow."""

import zlib
from collections.abc import Iterable
from itertools import islice
from typing import Self

import numpy as np

from .arrays.columns import Allocate, Column, in_memory
from .events import Photo
from .rows import PhotoRows
from .steps.areas import Ints
from .steps.looks import Looks
from .steps.sightings import ROWS_AT_ONCE, Sightings
from .steps.tag_sets import TagSets
from .time.timeline import Timeline


def user_rank(user: str) -> int:
    """A number below 2^32. Every sample of users is of those with the lowest."""
    return zlib.crc32(user.encode())


class Tables:
    def __init__(self, allocate: Allocate = in_memory) -> None:
        self.allocate = allocate
        self.sets = TagSets(allocate)
        self.sightings = Sightings(self.sets, allocate)
        self.timeline = Timeline(self.sightings, allocate)
        self.looks = Looks(self.sightings, allocate)
        self.users: dict[str, int] = {}
        """Their numbers, in order."""
        self._ranks = Column(np.uint32, allocate)

    @classmethod
    def of(cls, photos: Iterable[tuple[str, Photo]], allocate: Allocate = in_memory) -> Self:
        tables, rest = cls(allocate), iter(photos)
        while some := list(islice(rest, ROWS_AT_ONCE)):
            tables.add(PhotoRows.of(*zip(*some, strict=True)))
        return tables

    def add(self, rows: PhotoRows) -> Ints:
        """Returns the number of each of `rows.tags`. Its users and tags may repeat."""
        if len(rows.user) == 0:
            return self.sets.names.find(rows.tags)
        new = [user for user in dict.fromkeys(rows.users) if user not in self.users]
        self.users.update((user, number) for number, user in enumerate(new, len(self.users)))
        self._ranks.extend(list(map(user_rank, new)))
        users = np.fromiter(map(self.users.__getitem__, rows.users), np.int64)[rows.user]
        sets, tags = self.sets.add(rows, users)
        start = len(self.sightings)
        self.sightings.add(rows, sets, users)
        self.looks.add(rows)
        self.timeline.add(np.arange(start, len(self.sightings)))
        return tags

    def ranks(self, users: Ints) -> Ints:
        return self._ranks[users]

    def spellers(self, tag: str) -> dict[str, int]:
        """The users who typed it in each way."""
        return self.sets.spellers(tag, self.sets.with_any([tag]))
