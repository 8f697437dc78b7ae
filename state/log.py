"""A shard's log: its writes, kept until each follower has read them.

Each entry names the token of the write before it. And whatever is read from a shard comes with the
token of the state it was read in, which must later turn up in that chain. So if Redis loses writes,
or anybody changes a shard without logging it, a follower finds out.
"""

import time
from collections.abc import Iterator
from typing import NamedTuple

from ..concepts.rows import PhotoRows
from .counters.entries import TagAmounts
from .counters.pairs import Pairs
from .photos.changes import Change
from .shard import Head, Shard

FOLLOWER_SECONDS = 15
"""One that is silent for longer may be dropped, and must then start again."""

_BYTES_A_READ, _MOST_A_READ = 4 << 20, 200
_PARTS = ("", "h", "e", "p")  # a write's fields: its two tokens, then the parts of its change


class Diverged(Exception):
    """A shard's history is not the one that was followed."""


class LogEntry(NamedTuple):
    after: str
    head: Head
    photos: PhotoRows
    amounts: TagAmounts
    pairs: Pairs


class Follower:
    def __init__(self, shard: Shard, name: str) -> None:
        """It takes the place of any other of that name."""
        self.shard, self._name = shard, name
        _note(shard, name, "now")
        self.status = shard.status()
        self.head = self.status.head
        self._noted = self.head, time.monotonic()
        self._ahead: set[Head] = set()
        self._many = 2

    def saw(self, head: Head) -> None:
        if head.sequence > self.head.sequence:
            self._ahead.add(head)
        elif head != self.head:
            raise Diverged

    def entries(self) -> Iterator[LogEntry]:
        """The writes since the last call, up to now."""
        self.status = self.shard.status()
        self.saw(self.status.head)
        while self.head != self.status.head:
            if self.head.sequence >= self.status.head.sequence:
                raise Diverged
            for entry in self._read_on():
                if entry.after != self.head.token:
                    raise Diverged
                self.head = entry.head
                self._ahead.discard(entry.head)
                yield entry
            if time.monotonic() - self._noted[1] >= 1:
                self.keep()
        if self._ahead:
            raise Diverged

    def keep(self) -> None:
        """Let go of what has been read, and stay registered. It is cheap to call often."""
        head, then = self._noted
        if head != self.head or time.monotonic() - then >= 1:
            _note(self.shard, self._name, self.head.sequence)
            self._noted = self.head, time.monotonic()

    def leave(self) -> None:
        _note(self.shard, self._name, "leave")

    def _read_on(self) -> Iterator[LogEntry]:
        numbers = range(self.head.sequence + 1, self.status.head.sequence + 1)[: self._many]
        fields = [f"{number}{part}" for number in numbers for part in _PARTS]
        found = self.shard.connection.call("hmget", self.shard.keys.log, fields)
        if None in found:
            raise Diverged
        fitting = len(numbers) * _BYTES_A_READ // sum(map(len, found))
        self._many = max(1, min(_MOST_A_READ, 4 * len(numbers), fitting))
        for number, at in zip(numbers, range(0, len(found), len(_PARTS)), strict=True):
            tokens, *change = found[at : at + len(_PARTS)]
            after, token = tokens.decode().split(" ")
            yield LogEntry(after, Head(number, token), *Change.decode(*change))


def drop_silent_followers(shard: Shard) -> None:
    _note(shard, "", "leave")


def _note(shard: Shard, name: str, read: int | str) -> None:
    keys = [shard.keys.meta, shard.keys.log, shard.keys.followers, shard.keys.absent]
    shard.connection.run("follow", keys, name, read, FOLLOWER_SECONDS)
