"""The example photos that suggestions learn from, and the entropies worked out from them.

Only a process that learns writes these. But every writer removes what is kept of a photo that it
changes, deletes or erases, in the same step, so nothing here outlives its photo.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from .keys import UserKey, member_photo, photo_member
from .plan import new_token
from .records import PHOTO_FIELD_PREFIX
from .shard import Shard
from .store import Store

Key = tuple[UserKey, str]
"""A photo's user key and id."""


class Example(Struct, frozen=True, array_like=True, gc=False):
    tags: tuple[str, ...]
    categories: tuple[int, ...]
    model: str
    description: bytes
    """As suggest/description.py packs it."""


class Shelf:
    """One value for each of some photos: an Example, or the thumbnail of an inline image."""

    def __init__(self, store: Store, kind: Literal["examples", "thumbnails"]) -> None:
        self._store, self._kind = store, kind
        self._call = store.connection.call

    def __len__(self) -> int:
        return sum(self._call("hlen", self._key(shard)) for shard in self._store.shards)

    def state(self) -> list[bytes | None]:
        """It changes whenever a value comes or goes, and is all None if nothing ever learnt."""
        return [self._call("hget", shard.keys.meta, "shelves") for shard in self._store.shards]

    def open(self) -> None:
        """Give it a state, even while it is empty."""
        self._call("hsetnx", self._store.shards[0].keys.meta, "shelves", new_token())

    def put(self, key: Key, record: bytes, value: bytes) -> bool:
        """Returns False, and keeps nothing, if the photo's packed record is no longer this one."""
        shard = self._store.shard_of(key[0])
        keys = [shard.keys.user_prefix + key[0], self._key(shard), shard.keys.meta]
        arguments = PHOTO_FIELD_PREFIX + key[1], record, photo_member(*key), value, new_token()
        return bool(self._store.connection.run("shelve", keys, *arguments))

    def get(self, key: Key) -> bytes | None:
        shard = self._store.shard_of(key[0])
        value: bytes | None = self._call("hget", self._key(shard), photo_member(*key))
        return value

    def drop(self, keys: Iterable[Key]) -> None:
        for key in keys:
            shard = self._store.shard_of(key[0])
            self._call("hdel", self._key(shard), photo_member(*key))
            self._call("hset", shard.keys.meta, "shelves", new_token())

    def keys(self) -> set[Key]:
        shelves = map(self._key, self._store.shards)
        return {member_photo(member) for shelf in shelves for member in self._call("hkeys", shelf)}

    def items(self) -> Iterator[tuple[Key, bytes]]:
        for shard in self._store.shards:
            cursor = None
            while cursor != 0:
                cursor, fields = self._call("hscan", self._key(shard), cursor or 0, count=200)
                yield from ((member_photo(member), value) for member, value in fields.items())

    def _key(self, shard: Shard) -> str:
        return shard.keys.examples if self._kind == "examples" else shard.keys.thumbnails


def read_examples(store: Store) -> dict[Key, Example]:
    decode = msgspec.msgpack.Decoder(Example).decode
    return {key: decode(value) for key, value in Shelf(store, "examples").items()}


def publish_entropies(store: Store, entropies: Mapping[str, float]) -> None:
    """Replace them all. publish.lua removes that of a concept which retires."""
    texts = msgspec.msgpack.encode({tag: f"{bits:.3f}" for tag, bits in entropies.items()})
    store.connection.run("entropy", [store.keys.graph, store.keys.entropy], texts)
