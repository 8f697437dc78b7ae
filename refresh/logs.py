"""The logs of all the shards, as one mirror follows them."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from ..concepts.errors import Outage
from ..state.connection import outages_handled_by
from ..state.counters.entries import TagAmounts
from ..state.log import Follower, LogEntry
from ..state.shard import Shard, ShardStatus

_KEEP_SECONDS, _READ_AHEAD_SECONDS = 1.0, 2.0
_MOST_ROWS_AHEAD = 300_000


class Logs:
    def __init__(self, name: str) -> None:
        self.followers: list[Follower] = []
        self.statuses: list[ShardStatus] = []
        """Of each shard, after the last entry that was handed out."""
        self._name = name
        self._ahead: deque[tuple[int, LogEntry]] = deque()
        self._rows_ahead = 0
        self._kept = self._read = time.monotonic()
        self._is_reading = False

    def follow(self, shard: Shard) -> Follower:
        self.followers.append(follower := Follower(shard, self._name))
        self.statuses.append(follower.status)
        return follower

    def entries(self) -> Iterator[tuple[int, LogEntry]]:
        """The writes since the last call, each after the number of its shard."""
        self._is_reading, self._rows_ahead = True, 0
        while self._ahead:
            yield self._ahead.popleft()
        for shard, follower in enumerate(self.followers):
            yield from ((shard, entry) for entry in follower.entries())
        self.statuses = [follower.status for follower in self.followers]
        self._is_reading, self._read = False, time.monotonic()

    def tend(self) -> None:
        """During long work. An erasure is not settled while a log holds it, so this reads ahead."""
        if time.monotonic() - self._read >= _READ_AHEAD_SECONDS and not self._is_reading:
            for shard, follower in enumerate(self.followers):
                self._read_ahead(shard, follower)
            self._read = time.monotonic()
        if time.monotonic() - self._kept >= _KEEP_SECONDS:
            self.trim()

    def trim(self) -> None:
        self._kept = time.monotonic()
        for follower in self.followers:
            follower.keep()

    def leave(self) -> None:
        """If Redis is away, it forgets these followers by itself."""
        with outages_handled_by(None), suppress(Outage):
            for follower in self.followers:
                follower.leave()

    def _read_ahead(self, shard: int, follower: Follower) -> None:
        for entry in follower.entries() if self._rows_ahead < _MOST_ROWS_AHEAD else ():
            rows = len(entry.photos.user)  # they name the changed tags, in far less memory
            self._ahead.append((shard, entry._replace(amounts=TagAmounts()) if rows else entry))
            self._rows_ahead += rows
