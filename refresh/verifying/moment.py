"""The moment that is checked, and the shards' writes since then.

Nothing is held back. Whatever is read comes with its shard's head, and the logged writes up to that
head are taken out of it again.
"""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, Self, TypeVar

from msgspec.structs import replace

from ...concepts.bulk.chunks import photos_in
from ...concepts.errors import Outage
from ...concepts.events import Photo
from ...concepts.rows import PhotoRows
from ...machine.spill import Spill
from ...state.counters.entries import TagAmounts
from ...state.counters.pairs import Pairs
from ...state.log import Follower
from ...state.shard import Head, Shard
from ...state.store import Store

_SECONDS_BETWEEN_DRAINS = 0.5

T = TypeVar("T")


class Write(NamedTuple):
    head: Head
    tags: list[str]
    """Of its photos."""
    amounts: TagAmounts
    pairs: Pairs


class PhotoChange(NamedTuple):
    sequence: int
    photo: Photo
    sign: int


class Trail:
    """One shard at the moment, and since."""

    def __init__(self, number: int, shard: Shard, name: str) -> None:
        self.name, self.shard = f"shard {number}", shard
        self.follower = Follower(shard, name)
        self.status = self.follower.status
        self.writes: Spill[Write] = Spill()
        self.unread: dict[str, list[PhotoChange]] = defaultdict(list)
        """The changes of users whose photos are still to be read."""
        self.read_users: set[str] | None = set()
        """None once all have been."""

    def drain(self) -> None:
        for entry in self.follower.entries():
            self.writes.append(Write(entry.head, entry.photos.tags, entry.amounts, entry.pairs))
            if self.read_users is not None:
                self._note(entry.head, entry.photos, set(entry.photos.users) - self.read_users)
        self.follower.keep()

    def _note(self, head: Head, rows: PhotoRows, users: set[str]) -> None:
        for row, user, photo in photos_in(rows, users):
            sign = int(rows.sign[row])
            self.unread[user].append(PhotoChange(head.sequence, photo, sign))
            if rows.photos[row] == 0:  # it was only classified, so its bare self is what went
                bare = replace(photo, categories=(), signature=b"")
                self.unread[user].append(PhotoChange(head.sequence, bare, -sign))


class Moment:
    def __init__(self, store: Store) -> None:
        name = f"verify-{secrets.token_hex(4)}"
        self.trails = [Trail(number, shard, name) for number, shard in enumerate(store.shards)]
        self._drained_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(Outage):  # then the registrations run out
            for trail in self.trails:
                trail.follower.leave()

    def drain(self) -> None:
        for trail in self.trails:
            trail.drain()
        self._drained_at = time.monotonic()

    def keep_up(self) -> None:
        """Call it often: an erasure is not settled while a log holds it."""
        if time.monotonic() - self._drained_at > _SECONDS_BETWEEN_DRAINS:
            self.drain()

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            self.keep_up()
            yield item
