"""A shard's derived state against what its photos say it should be.

Keys are found by scanning, so neither a counter that should not exist nor a user who is missing
from the index can hide. The expected values come from the batch computation.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from ..concepts import batch
from ..state.client import as_dict
from ..state.counters.entries import ENTRY, Entries, amounts_in, as_amounts, as_entries, field_name
from ..state.keys import UserKey
from ..state.photos.lanes import queue_member
from ..state.photos.plan import Edit, Plan, new_token
from ..state.photos.records import Live, Uploaded, UserPhotos
from ..state.shard import Shard
from ..state.store import Store

_KEYS_A_READ = 200

F = TypeVar("F", int, str)


class Difference(Struct, frozen=True):
    where: str
    what: str
    found: object
    expected: object


class Audit:
    """Make it while writes are held back. Comparing needs no hold; repairing does."""

    def __init__(self, store: Store, shard: Shard) -> None:
        self._store, self._shard = store, shard
        self.status = shard.status()
        self.photos: list[batch.Owned] = []
        self._users: set[UserKey] = set()
        self._unclassified: set[str] = set()
        keys = shard.keys
        self._indexed = {user for users in shard.user_pages() for user in users}
        for name, flat in self._read_all("HGETALL", keys.user_prefix, self._indexed):
            self._read_user(UserKey(name), UserPhotos(as_dict(flat)))
        tags = {tag for _, photo in self.photos for tag in photo.tags}
        self._tags: dict[str, bytes] = dict(self._read_all("GET", keys.tag_prefix, tags))
        # Kept packed until their turn comes: as objects, they would take ten times the memory.
        self._pairs = {
            tag: msgspec.msgpack.encode(flat)
            for tag, flat in self._read_all("HGETALL", keys.pairs_prefix, tags)
        }
        _, queued = shard.read([("ZRANGE", k, 0, -1) for k in (keys.images_due, keys.images_later)])
        self._queued = {member.decode() for members in queued for member in members}
        self._repair = Plan(expected_head=self.status.head.token, token=new_token())
        self._repair_entries: Entries = {}

    def differences(self) -> Iterator[Difference]:
        keys = self._shard.keys
        if self.status.photos != len(self.photos):
            self._repair.photos = len(self.photos) - self.status.photos
            yield Difference(keys.meta, "photos", self.status.photos, len(self.photos))
        _, areas = batch.split(self.photos, self._store.method.splits, self.status.cuts)
        uses = batch.uses_by_tag(areas)
        for tag in sorted(uses.keys() | self._tags.keys() | self._pairs.keys()):
            yield from self._tag_differences(tag, uses.get(tag, []))
            yield from self._pair_differences(tag, uses.get(tag, []))
        for user in sorted(self._users - self._indexed):
            self._repair.edits.append(Edit(user))
            yield Difference(keys.users, user, None, "listed")
        yield from self._queue_differences()

    def repair(self, holder: str) -> bool:
        """Mend the differences found. It is not logged, so the refresher starts again."""
        self._repair.holder = holder
        return self._shard.write(self._repair, self._repair_entries).verdict == "done"

    def _read_user(self, user: UserKey, stored: UserPhotos) -> None:
        self._users.add(user)
        for photo_id, record in stored.records():
            if isinstance(record, Live):
                self.photos.append((user, record.photo))
            if isinstance(record, Uploaded) and record.unclassified:
                self._unclassified.add(queue_member((user, photo_id), record))

    def _read_all(
        self, command: str, prefix: str, likely: Iterable[str]
    ) -> Iterator[tuple[str, Any]]:
        """A scan can miss a key whose slot is moving, so the `likely` ones are asked for too."""
        names = sorted({*self._store.connection.scan(prefix), *likely})
        for start in range(0, len(names), _KEYS_A_READ):
            some = names[start : start + _KEYS_A_READ]
            _, replies = self._shard.read([(command, prefix + name) for name in some])
            pairs = zip(some, replies, strict=True)
            yield from ((name, reply) for name, reply in pairs if reply not in (None, []))

    def _queue_differences(self) -> Iterator[Difference]:
        keys = self._shard.keys
        for member in sorted(self._unclassified ^ self._queued):
            is_owed = self._repair.queue[member] = member in self._unclassified
            found, expected = (None, "queued") if is_owed else ("queued", None)
            yield Difference(keys.images_due, member, found, expected)
        for lane, counted in self.status.queued.items():
            if (members := sum(m.startswith(f"{lane} ") for m in self._unclassified)) != counted:
                self._repair.queued[lane.count_field] = members - counted
                yield Difference(keys.meta, lane.count_field, counted, members)

    def _tag_differences(self, tag: str, uses: list[batch.Use]) -> Iterator[Difference]:
        key, stored = self._shard.keys.tag_prefix + tag, self._tags.get(tag, b"")
        right, found = as_amounts(batch.count_tag(uses, self._store.method)), amounts_in(stored)
        is_garbled = len(stored) % ENTRY.itemsize or (tag in self._tags and not found)
        if found != right or is_garbled:
            self._repair.wipes.append(key)
            self._repair_entries |= {tag: as_entries(right)} if right else {}
            yield from _unequal(key, found, right, field_name)
            if is_garbled:
                yield Difference(key, "entries", f"{len(stored)} bytes", "whole, and not all zero")

    def _pair_differences(self, tag: str, uses: list[batch.Use]) -> Iterator[Difference]:
        key, users = self._shard.keys.pairs_prefix + tag, batch.count_pairs(tag, uses)
        flat = msgspec.msgpack.decode(self._pairs[tag]) if tag in self._pairs else []
        found = {other.decode(): count.decode() for other, count in as_dict(flat).items()}
        right = {other: str(count) for other, count in users.items()}
        if found != right:
            self._repair.wipes.append(key)
            self._repair.pairs[tag] = users
            yield from _unequal(key, found, right, str)


def _unequal(
    key: str, found: Mapping[F, object], right: Mapping[F, object], name: Callable[[F], str]
) -> Iterator[Difference]:
    for field in sorted(found.keys() | right.keys()):
        if found.get(field) != right.get(field):
            yield Difference(key, name(field), found.get(field), right.get(field))
