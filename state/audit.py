"""A shard's derived state against what its photos say it should be.

Keys are found by scanning, so neither a counter that should not exist nor a user who is missing
from the index can hide. The expected values come from the batch computation.
"""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ..concepts import batch
from .connection import as_dict
from .counters import CLASSIFIED, PHOTOS, USERS, area_field
from .keys import UserKey
from .plan import Edit, Plan, new_token
from .records import Album, Live
from .retries import queue_member
from .shard import Shard
from .store import Store

_KEYS_A_READ = 200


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
        for name, fields in self._hashes(keys.user_prefix):
            self._read_album(UserKey(name), Album(fields))
        self._counters = {
            prefix + name: fields
            for prefix in (keys.tag_prefix, keys.pairs_prefix)
            for name, fields in self._hashes(prefix)
        }
        _, (photos, indexed, queued) = shard.read(
            [("HGET", keys.meta, PHOTOS), ("SMEMBERS", keys.users), ("ZRANGE", keys.retries, 0, -1)]
        )
        self._counters[keys.meta] = {PHOTOS.encode(): photos} if photos else {}
        self._indexed = {member.decode() for member in indexed}
        self._queued = {member.decode() for member in queued}
        self._repair = Plan(expected_head=self.status.head.token, token=new_token())

    def differences(self) -> Iterator[Difference]:
        keys, expected = self._shard.keys, self._expected_counters()
        for key in sorted(expected.keys() | self._counters.keys()):
            right = expected.get(key, {})
            found = {f.decode(): v.decode() for f, v in self._counters.get(key, {}).items()}
            for field in sorted(right.keys() | found.keys()):
                if found.get(field) != (str(right[field]) if field in right else None):
                    self._repair.repairs.setdefault(key, {})[field] = right.get(field, 0)
                    yield Difference(key, field, found.get(field), right.get(field))
        for user in sorted(self._users - self._indexed):
            self._repair.edits.append(Edit(user))
            yield Difference(keys.users, user, None, "listed")
        for member in sorted(self._unclassified ^ self._queued):
            is_owed = member in self._unclassified
            self._repair.retries[member] = "0" if is_owed else False
            yield Difference(
                keys.retries, member, *((None, "queued") if is_owed else ("queued", None))
            )

    def repair(self, holder: str) -> bool:
        """Mend the differences found. It is not logged, so the refresher starts again."""
        self._repair.holder = holder
        return self._shard.write(self._repair).verdict == "done"

    def _read_album(self, user: UserKey, album: Album) -> None:
        self._users.add(user)
        for photo_id, record in album.records():
            if isinstance(record, Live):
                self.photos.append((user, record.photo))
                if record.unclassified:
                    self._unclassified.add(queue_member(user, photo_id))

    def _hashes(self, prefix: str) -> Iterator[tuple[str, dict[bytes, bytes]]]:
        names = self._store.connection.scan(prefix)
        for start in range(0, len(names), _KEYS_A_READ):
            some = names[start : start + _KEYS_A_READ]
            _, replies = self._shard.read([("HGETALL", prefix + name) for name in some])
            yield from zip(some, map(as_dict, replies), strict=True)

    def _expected_counters(self) -> dict[str, dict[str, int]]:
        keys, method = self._shard.keys, self._store.method
        expected: dict[str, dict[str, int]] = defaultdict(dict)
        if self.photos:
            expected[keys.meta][PHOTOS] = len(self.photos)
        _, areas = batch.split(self.photos, method.splits, self.status.cuts)
        for tag, uses in batch.uses_by_tag(areas).items():
            counts = batch.count_tag(uses, method)
            fields = {USERS: counts.users, PHOTOS: counts.photos, CLASSIFIED: counts.classified}
            fields |= {area_field(area): users for area, users in enumerate(counts.area_users)}
            fields |= {str(category): photos for category, photos in counts.categories.items()}
            expected[keys.tag_prefix + tag] = {field: n for field, n in fields.items() if n}
        for (lesser, greater), users in batch.count_pairs(self.photos).items():
            expected[keys.pairs_prefix + lesser][greater] = users
        return expected
