"""Photos on their way from the shards into the tables, and the tags that they touch."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..concepts.arrays.columns import Column
from ..concepts.grouping import ranges, unique
from ..concepts.joining import joined
from ..concepts.rows import PhotoRows
from ..concepts.steps.areas import Bools, Ints
from ..concepts.tables import Tables
from ..state.log import LogEntry
from ..state.shard import Head

_ROWS_A_FLUSH = 20_000


class Intake:
    def __init__(self, tables: Tables, least_users: int) -> None:
        self.changed: set[str] = set()
        """The tags to judge again. None is in these sets that has never had users enough."""
        self.moved: set[str] = set()
        """Those that gained or lost a photo, and were not just recounted."""
        self.unspelt: set[str] = set()
        """Those that lost a photo with typed spellings."""
        self.photos = 0
        """Come or gone."""
        self.user_shards = Column(np.int16, tables.allocate)
        self._tables, self._least_users = tables, least_users
        self._waiting: list[PhotoRows] = []
        self._rows = 0
        self._shards: dict[str, int] = {}
        self._recounted: list[str] = []
        self._loading: int | None = None
        self._loaded_at: dict[str, int] = {}
        self._meanwhile: list[tuple[int, PhotoRows]] = []

    @property
    def is_full(self) -> bool:
        return self._rows >= _ROWS_A_FLUSH

    def begin_loading(self, shard: int) -> None:
        """Its writes wait until it is known which of them the pages that were read already had."""
        self._loading = shard

    def load(self, head: Head, users: Iterable[str], rows: PhotoRows) -> None:
        assert self._loading is not None
        self._loaded_at.update(dict.fromkeys(users, head.sequence))
        self._wait(self._loading, rows)
        if self.is_full:
            self.flush()

    def end_loading(self) -> None:
        assert self._loading is not None
        for sequence, rows in self._meanwhile:
            loaded_at = np.array([self._loaded_at.get(user, 0) for user in rows.users])
            is_news = (sequence > loaded_at)[rows.user]
            news = rows._replace(sign=rows.sign * is_news, photos=rows.photos * is_news)
            self._wait(self._loading, news)
            if self.is_full:
                self.flush()
        self._loading, self._loaded_at, self._meanwhile = None, {}, []

    def take_in(self, shard: int, entry: LogEntry) -> None:
        """It counts from the next `flush`."""
        if len(entry.photos.user) == 0:  # a re-cut
            self._recounted += entry.amounts.tags
        elif shard == self._loading:
            self._meanwhile.append((entry.head.sequence, entry.photos))
        else:
            self._wait(shard, entry.photos)

    def flush(self) -> None:
        tables = self._tables
        if self._waiting:
            rows = joined(self._waiting)
            new = [shard for user, shard in self._shards.items() if user not in tables.users]
            self._note(rows, tables.add(rows))
            self.user_shards.extend(new)
            self._waiting, self._shards, self._rows = [], {}, 0
        if self._recounted:
            numbers = tables.sets.names.find(self._recounted)
            self.changed.update(self._popular(numbers[numbers >= 0]))
            self._recounted = []

    def _wait(self, shard: int, rows: PhotoRows) -> None:
        if len(rows.user):
            self._waiting.append(rows)
            self._shards.update(dict.fromkeys(rows.users, shard))
            self._rows += len(rows.user)

    def _note(self, rows: PhotoRows, numbers: Ints) -> None:
        changed = self._popular(numbers)
        self.changed.update(changed)
        self.photos += int(np.count_nonzero(rows.photos))
        is_move = rows.photos != 0
        self.moved.update(changed if is_move.all() else self._tags_of(rows, is_move, numbers))
        if rows.photos.min() < 0:
            is_spelt = np.fromiter(map(bool, rows.spellings), bool)[rows.tag_set]
            self.unspelt.update(self._tags_of(rows, is_spelt & (rows.photos < 0), numbers))

    def _tags_of(self, rows: PhotoRows, some: Bools, numbers: Ints) -> Sequence[str]:
        sets, bounds = np.unique(rows.tag_set[some]), rows.set_bounds.astype(np.int64)
        return self._popular(numbers[rows.set_tags[ranges(bounds[sets], np.diff(bounds)[sets])]])

    def _popular(self, numbers: Ints) -> list[str]:
        sets = self._tables.sets
        return sets.names.of(unique(numbers[sets.most_users[numbers] >= self._least_users]))
