"""The queue of photos whose image has yet to give categories. Every process shares it.

write.lua adds and removes a member in the step that changes its photo. A member is either due, or
put off until a time: that of its next try, or the end of a claim. So the claims of a process that
dies come back by themselves, and no image is lost.
"""

import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import count
from math import ceil
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ..client import as_dict
from ..keys import PhotoKey
from ..lease import LEASE_SECONDS, Lease
from ..shard import Shard, ShardStatus
from ..store import Store
from .lanes import Lane, queue_member, queued_photo, source_name
from .records import StoredPhoto

CLAIM_SECONDS = LEASE_SECONDS
IDLE_SECONDS = 0.25
"""A shard that had nothing to give is not asked again for so long."""

_SOURCES_REMEMBERED = 1000
_PAGE = 256


class Room(Struct, kw_only=True):
    """What a process can take on. A source is a lane and a host."""

    images: int
    lanes: Collection[Lane]
    a_source: int
    a_user: int
    held_by_source: dict[str, int]
    held_by_user: dict[str, int]
    skipped: dict[str, bool]


class ImageQueue:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._turns = [_Turns() for _ in store.shards]
        self._first = 0

    def claim(self, room: Room, for_ingest: bool = False) -> list[StoredPhoto]:
        """Shards, hosts and users take turns. What is claimed is added to the room's counts."""
        now, shards = time.monotonic(), len(self._turns)
        self._first = (self._first + 1) % shards
        numbers = [(self._first + n) % shards for n in range(shards)]
        numbers = [n for n in numbers if self._turns[n].idle_until <= now]
        claimed: list[StoredPhoto] = []
        for asked, number in enumerate(numbers):
            if share := ceil((room.images - len(claimed)) / (len(numbers) - asked)):
                claimed += self._claim_from(number, share, room, for_ingest)
        return claimed

    def hold(self, photos: Iterable[StoredPhoto], seconds: float = CLAIM_SECONDS) -> None:
        """Renew these claims. With no seconds, give them up."""
        for shard, theirs in self._store.by_shard(photos, lambda photo: photo.key[0]).items():
            members = [queue_member(photo.key, photo.record) for photo in theirs]
            self._run(shard, {"hold": members, "seconds": seconds})

    def ingesting(self) -> Lease:
        """A context in which workers leave Lane.FILE alone."""
        marks = [shard.keys.ingesting for shard in self._store.shards]
        return Lease(self._store.connection, [], marks=marks)

    def _claim_from(
        self, number: int, most: int, room: Room, for_ingest: bool
    ) -> list[StoredPhoto]:
        shard, turns = self._store.shards[number], self._turns[number]
        request = {
            "room": room,
            "most": most,
            "for_ingest": for_ingest,
            "seconds": CLAIM_SECONDS,
            "last_source": turns.last_source,
            "last_users": turns.last_users,
        }
        is_short_of_room, *members = self._run(shard, request)
        if not members and not is_short_of_room:
            turns.idle_until = time.monotonic() + IDLE_SECONDS
        for member in members:
            lane, host, user, _ = member.decode().split(" ", 3)
            source = source_name(Lane(lane), host)
            turns.note(source, user)
            room.held_by_source[source] = room.held_by_source.get(source, 0) + 1
            room.held_by_user[user] = room.held_by_user.get(user, 0) + 1
        return [p for p in shard.photos(map(queued_photo, members)) if p.record.unclassified]

    def _run(self, shard: Shard, request: Mapping[str, object]) -> list[bytes]:
        keys = shard.keys
        names = [keys.images_due, keys.images_later, keys.ingesting, keys.absent]
        return list(self._store.connection.run("claim", names, msgspec.msgpack.encode(request)))


class _Turns:
    """Who had the last turn on a shard."""

    def __init__(self) -> None:
        self.last_source = ""
        self.last_users: OrderedDict[str, str] = OrderedDict()
        self.idle_until = 0.0

    def note(self, source: str, user: str) -> None:
        self.last_source, self.last_users[source] = source, user
        self.last_users.move_to_end(source)
        if len(self.last_users) > _SOURCES_REMEMBERED:
            self.last_users.popitem(last=False)


def queued_images(statuses: Iterable[ShardStatus]) -> int:
    """Those that await their first attempt."""
    return sum(status.queued[Lane.STREAM] + status.queued[Lane.FILE] for status in statuses)


class Failed(NamedTuple):
    photo: StoredPhoto
    due: float
    """The time of its next try, or infinity if it is given up."""


def failed_images(store: Store) -> Iterator[Failed]:
    for shard in store.shards:
        due = dict(_times_due(shard))
        keys = list(due)
        for start in range(0, len(keys), _PAGE):
            for photo in shard.photos(keys[start : start + _PAGE]):
                if photo.record.unclassified and photo.record.unclassified.attempts:
                    yield Failed(photo, due[photo.key])


def _times_due(shard: Shard) -> Iterator[tuple[PhotoKey, float]]:
    """Of the retries. Those that are due already have the time 0, which stands for now."""
    for key in (shard.keys.images_due, shard.keys.images_later):
        for start in count(0, _PAGE):
            _, (flat,) = shard.read([("ZRANGE", key, start, start + _PAGE - 1, "WITHSCORES")])
            if not flat:
                break
            for member, due in as_dict(flat).items():
                if member.startswith(Lane.RETRY.encode()):
                    yield queued_photo(member), float(due) or time.time()
