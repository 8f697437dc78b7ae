"""The refresher's view of the shards: every sighting, kept current from their logs.

If Redis loses writes, or anybody changes a shard without logging it, a follower raises `Diverged`,
and the mirror is thrown away.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from ..concepts.events import Photo
from ..concepts.graph import Concept, Counts
from ..concepts.rows import PhotoRows
from ..concepts.steps.areas import Cuts, empty_cuts
from ..concepts.steps.verdicts import judge_all
from ..concepts.tables import Tables
from ..state.counters.entries import PHOTOS, Matrix, as_counts, read_counts
from ..state.keys import UserKey, shard_number
from ..state.shard import Head
from ..state.store import Store, common_offsets
from .intake import Intake
from .logs import Logs
from .pairs import FollowedPairs
from .passes import Passes
from .recut import recut
from .scratch import Scratch

_TAGS_A_READ = 500
_RECUT_SECONDS, _DRAIN_SECONDS = 0.25, 0.5


class Mirror:
    def __init__(
        self, store: Store, progress: Callable[[], None] = lambda: None, name: str = "refresher"
    ) -> None:
        """Load every photo, while writes go on. `progress` is called often, and may raise."""
        self._store, self._progress, self._scratch = store, progress, Scratch()
        self.tables = Tables(self._scratch)
        self.sightings = self.tables.sightings
        self.pairs = FollowedPairs(self.tables, store.method.min_pair_users, len(store.shards))
        self.news = Intake(self.tables, store.method.min_users)
        self.user_shards = self.news.user_shards
        self.on_photos: Callable[[PhotoRows], None] = lambda _: None
        self._logs = Logs(name)
        self._followers = self._logs.followers
        self._recuts = Passes(self._recut, self.progress)
        self._drained = time.monotonic()
        try:
            self._load()
        except BaseException:
            self.close()
            raise
        self._exact_at = self.news.photos - 1

    @property
    def drift(self) -> int:
        """Photos come or gone since the cuts were known to be exact. Never 0 before a re-cut."""
        return self.news.photos - self._exact_at

    @drift.setter
    def drift(self, photos: int) -> None:
        self._exact_at = self.news.photos - photos

    @property
    def shard_cuts(self) -> list[Cuts]:
        return [status.cuts for status in self._logs.statuses]

    @property
    def cuts(self) -> Cuts | None:
        """The cuts that the area counters follow, or None if a re-cut stopped half way."""
        first, *others = self.shard_cuts
        return first if all(cuts == first for cuts in others) else None

    @property
    def is_recutting(self) -> bool:
        return self._recuts.trail

    @property
    def is_sweeping(self) -> bool:
        return any(follower.status.sweeping for follower in self._followers)

    @property
    def heads(self) -> list[Head]:
        return [status.head for status in self._logs.statuses]

    @property
    def offsets(self) -> dict[str, int]:
        return common_offsets(self._logs.statuses)

    def progress(self) -> None:
        """Call it often during long work, or the logs are not kept for this mirror."""
        self._progress()
        self._scratch.release()
        self._logs.tend()

    def catch_up(self) -> bool:
        """Take in the writes so far. Returns whether there were any."""
        before = self.heads
        for shard, entry in self._logs.entries():
            self.on_photos(entry.photos)
            self.news.take_in(shard, entry)
            self.pairs.take_in(shard, entry)
            if self.news.is_full:
                self._flush()
        self._flush()
        return self.heads != before

    def recut(self) -> None:
        """Work on a re-cut for a moment. A large one takes several calls: see `is_recutting`."""
        self._recuts.is_due = not self.is_recutting
        self._recuts.work(_RECUT_SECONDS)

    def counts(self, tags: Sequence[str]) -> Iterator[tuple[str, Counts]]:
        """The counters of each tag. They may be ahead of the sightings, never behind."""
        for some, matrix in self._read(tags):
            yield from zip(some, map(as_counts, matrix), strict=True)

    def verdicts(self, tags: Sequence[str]) -> Iterator[tuple[str, Concept | None]]:
        """What those counters make of each."""
        for some, matrix in self._read(tags):
            concepts = judge_all(matrix[:, :PHOTOS], matrix[:, PHOTOS:], self._store.method)
            yield from ((tag, concepts.get(row)) for row, tag in enumerate(some))

    def photos_of(self, users: Iterable[str]) -> Iterator[list[Photo]]:
        """Read as they are needed. They may be ahead of the tables, never behind."""
        for user in map(UserKey, users):
            follower = self._followers[shard_number(user, len(self._followers))]
            head, (stored,) = follower.shard.stored_photos([user])
            follower.saw(head)
            yield [record.photo for record in stored.live()]

    def trim_logs(self) -> None:
        self._logs.trim()

    def close(self) -> None:
        self._logs.leave()

    def _load(self) -> None:
        for number, shard in enumerate(self._store.shards):
            follower = self._logs.follow(shard)
            self.news.begin_loading(number)
            for head, users, rows in shard.scan_rows():
                follower.saw(head)
                self.news.load(head, users, rows)
                self._drain()
            self.catch_up()
            self.news.end_loading()
        self._flush()
        for _ in self.pairs.load(self._first_concepts(), self._followers):
            self.pairs.flush()
            self._drain()
        self.catch_up()

    def _first_concepts(self) -> list[str]:
        """None before the first cuts, since with one area every tag is local."""
        if self.cuts == empty_cuts(self._store.method.splits):
            return []
        tags, concepts = list(self.news.changed), []
        self.news.changed.clear()
        for tag, concept in self.verdicts(tags):
            concepts += [tag] if concept else []
            self._drain()
        self.news.changed.update(concepts)
        return concepts

    def _drain(self) -> None:
        if time.monotonic() - self._drained >= _DRAIN_SECONDS:
            self.catch_up()
            self._drained = time.monotonic()

    def _flush(self) -> None:
        self.news.flush()
        self.pairs.flush()
        self.progress()

    def _recut(self) -> Iterator[None]:
        photos = self.news.photos
        if (yield from recut(self, self._store)):
            self._exact_at = photos

    def _read(self, tags: Sequence[str]) -> Iterator[tuple[Sequence[str], Matrix]]:
        for start in range(0, len(tags), _TAGS_A_READ):
            some, total = tags[start : start + _TAGS_A_READ], np.zeros(1, np.int32)
            for follower in self._followers:
                head, matrix = read_counts(follower.shard, some)
                follower.saw(head)
                total = np.add(matrix, total, out=matrix)
            self.progress()
            yield some, total
