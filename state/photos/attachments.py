"""Values that an optional feature keeps with some photos.

Every writer removes a photo's attachments, of whatever kind, in the step that deletes or erases
it, or that changes its image, tags or categories. So none outlives what it was made from.
"""

import math
from collections.abc import Iterable, Iterator

from ..keys import PhotoKey, member_photo, photo_member
from ..shard import Shard
from ..store import Store
from .plan import new_token
from .records import PHOTO_FIELD_PREFIX, StoredPhoto
from .user_photos import REVISION_FIELD


class Attachments:
    """Those of one kind."""

    def __init__(self, store: Store, kind: str) -> None:
        self._store, self._kind = store, kind
        self._call = store.connection.call

    def __len__(self) -> int:
        return sum(self._call("hlen", self._key(shard)) for shard in self._store.shards)

    def __contains__(self, key: PhotoKey) -> bool:
        shard = self._store.shard_of(key[0])
        return bool(self._call("hexists", self._key(shard), photo_member(*key)))

    def state(self) -> list[bytes | None]:
        """It changes whenever a value comes or goes, and is all None if it was never opened."""
        return [self._call("hget", s.keys.attachments, self._kind) for s in self._store.shards]

    def open(self) -> None:
        """Give it a state, even while it is empty."""
        self._call("hsetnx", self._store.shards[0].keys.attachments, self._kind, new_token())

    def put(self, photo: StoredPhoto, value: bytes, seconds: float | None = None) -> bool:
        """Returns False, and keeps nothing, if the photo has changed since it was read.

        With `seconds`, Redis drops a shard's values once all of theirs are over, even if no
        process is left to do that. The state does not change with it.
        """
        user, photo_id = photo.key
        shard = self._store.shard_of(user)
        keys = [shard.keys.user_prefix + user, self._key(shard), shard.keys.attachments]
        arguments = photo_member(user, photo_id), value, self._kind, new_token()
        lifetime = [] if seconds is None else [max(1, math.ceil(seconds))]
        proof = PHOTO_FIELD_PREFIX + photo_id, photo.packed
        while not self._store.connection.run("attach", keys, *proof, *arguments, *lifetime):
            stored = shard.some_photos_of({user: [photo_id]})[user]  # it may be in a block
            if stored.packed.get(photo_id) != photo.packed:
                return False
            if photo_id not in stored.loose:
                proof = REVISION_FIELD, stored.revision.encode()
            else:
                proof = PHOTO_FIELD_PREFIX + photo_id, photo.packed
        return True

    def get(self, key: PhotoKey) -> bytes | None:
        shard = self._store.shard_of(key[0])
        value: bytes | None = self._call("hget", self._key(shard), photo_member(*key))
        return value

    def drop(self, keys: Iterable[PhotoKey]) -> None:
        for key in keys:
            shard = self._store.shard_of(key[0])
            self._call("hdel", self._key(shard), photo_member(*key))
            self._call("hset", shard.keys.attachments, self._kind, new_token())

    def keys(self) -> set[PhotoKey]:
        hashes = map(self._key, self._store.shards)
        return {member_photo(member) for one in hashes for member in self._call("hkeys", one)}

    def items(self) -> Iterator[tuple[PhotoKey, bytes]]:
        for shard in self._store.shards:
            cursor = None
            while cursor != 0:
                cursor, fields = self._call("hscan", self._key(shard), cursor or 0, count=200)
                yield from ((member_photo(member), value) for member, value in fields.items())

    def _key(self, shard: Shard) -> str:
        return shard.keys.attached_prefix + self._kind


def attached_to(store: Store, key: PhotoKey) -> dict[str, bytes]:
    kinds = store.connection.call("hkeys", store.shard_of(key[0]).keys.attachments)
    values = {kind: Attachments(store, kind).get(key) for kind in map(bytes.decode, kinds)}
    return {kind: value for kind, value in values.items() if value}
