"""One shard: the users whose keys fall to it, their counters, and the log of their changes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..concepts.areas import Cuts, empty_cuts
from .connection import FIELDS_A_READ, Command, Connection, as_dict
from .counters import Entries
from .keys import ShardKeys, UserKey
from .plan import Plan
from .records import MARKER_FIELD, PHOTO_FIELD_PREFIX, REVISION_FIELD, Album

LOG_LENGTH = 10_000
"""Writes kept for a refresher that is behind. One that is further behind reloads the photos."""

PhotoChanges = dict[UserKey, list[tuple[int, int, str, int]]]
"""For each user: (lat, lon, tags, photos gained). Zero means that only categories changed."""


class Head(NamedTuple):
    """Identifies a shard's state: how many writes it has had, and the token of the last."""

    sequence: int
    token: str


class ShardStatus(Struct, frozen=True):
    head: Head
    writes: int
    """Those that changed a photo: the head also moves with re-cuts and repairs."""
    cuts: Cuts
    photos: int
    offsets: dict[str, int]
    erasing: int
    unclassified: int


class LogEntry(Struct, frozen=True):
    after: str
    head: Head
    changes: PhotoChanges


class Reply(NamedTuple):
    """What write.lua said."""

    verdict: str
    details: list[str]


class Shard:
    def __init__(self, connection: Connection, keys: ShardKeys, splits: int) -> None:
        self.keys = keys
        self._connection = connection
        self._empty_cuts = empty_cuts(splits)

    def write(
        self,
        plan: Plan,
        entries: Entries,
        values: Sequence[bytes] = (),
        log: PhotoChanges | None = None,
    ) -> Reply:
        keys = self.keys
        plan = replace(
            plan,
            tags=list(zip(entries, map(len, entries.values()), strict=True)),
            empty_cuts=cuts_to_text(self._empty_cuts),
            user_prefix=keys.user_prefix,
            tag_prefix=keys.tag_prefix,
            pairs_prefix=keys.pairs_prefix,
            log_length=LOG_LENGTH,
        )
        verdict, *details = self._connection.run(
            "write",
            [
                *(keys.meta, keys.offsets, keys.hold, keys.log, keys.users, keys.erasing),
                *(keys.retries, keys.examples, keys.thumbnails),
            ],
            msgspec.msgpack.encode(plan),
            b"" if log is None else msgspec.msgpack.encode(log),
            b"".join(entries.values()),
            *values,
        )
        return Reply(verdict.decode(), [detail.decode() for detail in details])

    def read(self, commands: Sequence[Command]) -> tuple[Head, list[Any]]:
        """Raw replies, and the state of the shard that they describe."""
        (sequence, token), *replies = self._connection.read(
            [("HMGET", self.keys.meta, "sequence", "head"), *commands]
        )
        return Head(int(sequence or 0), (token or b"").decode()), replies

    def status(self) -> ShardStatus:
        keys = self.keys
        head, ((writes, cuts, photos), offsets, erasing, unclassified) = self.read(
            [
                ("HMGET", keys.meta, "writes", "cuts", "photos"),
                ("HGETALL", keys.offsets),
                ("SCARD", keys.erasing),
                ("ZCARD", keys.retries),
            ]
        )
        return ShardStatus(
            head=head,
            writes=int(writes or 0),
            cuts=cuts_from_text(cuts.decode()) if cuts else self._empty_cuts,
            photos=int(photos or 0),
            offsets={name.decode(): int(offset) for name, offset in as_dict(offsets).items()},
            erasing=erasing,
            unclassified=unclassified,
        )

    def albums(self, users: Sequence[UserKey]) -> tuple[Head, list[Album]]:
        head, replies = self.read([("HGETALL", self.keys.user_prefix + user) for user in users])
        return head, [Album(as_dict(reply)) for reply in replies]

    def parts_of_albums(self, ids: Mapping[UserKey, Sequence[str]]) -> dict[UserKey, Album]:
        """Each user's revision and marker, and their records of these photos."""
        asked = [
            (user, [REVISION_FIELD, MARKER_FIELD, *(PHOTO_FIELD_PREFIX + one for one in some)])
            for user, theirs in ids.items()
            for start in range(0, len(theirs) or 1, FIELDS_A_READ)
            for some in [theirs[start : start + FIELDS_A_READ]]
        ]
        if not asked:
            return {}
        _, replies = self.read([("HMGET", self.keys.user_prefix + u, *names) for u, names in asked])
        fields: dict[UserKey, dict[bytes, bytes]] = {user: {} for user in ids}
        for (user, names), values in zip(asked, replies, strict=True):
            fields[user] |= {n.encode(): v for n, v in zip(names, values, strict=True) if v}
        return {user: Album(theirs) for user, theirs in fields.items()}

    def scan_albums(self) -> Iterator[tuple[Head, UserKey, Album]]:
        """Each user once, with the shard's state at the moment that they were read."""
        seen: set[UserKey] = set()
        cursor = None
        while cursor != 0:
            cursor, members = self._connection.call(
                "sscan", self.keys.users, cursor or 0, count=100
            )
            users = list({UserKey(member.decode()) for member in members} - seen)
            seen.update(users)
            head, albums = self.albums(users)
            for user, album in zip(users, albums, strict=True):
                yield head, user, album

    def is_held(self) -> bool:
        return bool(self._connection.call("exists", self.keys.hold))

    def erasing(self) -> list[UserKey]:
        """Users whose erasure has begun and is not finished."""
        members = self._connection.call("smembers", self.keys.erasing)
        return [UserKey(member.decode()) for member in members]

    def log(self, after: int, through: int, count: int = 50) -> list[LogEntry]:
        _, (entries,) = self.read([("XRANGE", self.keys.log, after + 1, through, "COUNT", count)])
        return [_log_entry(entry_id, as_dict(fields)) for entry_id, fields in entries]

    def trim_log(self, through: int) -> None:
        self._connection.call("xtrim", self.keys.log, minid=through + 1, approximate=False)

    def begin_at(self, offsets: Mapping[str, int]) -> None:
        """Say where partitions begin. One that the shard already knows is left as it is."""
        for partition, offset in offsets.items():
            self._connection.call("hsetnx", self.keys.offsets, partition, offset)


def cuts_to_text(cuts: Cuts) -> str:
    return " ".join(map(str, cuts))


def cuts_from_text(text: str) -> Cuts:
    return tuple(map(int, text.split()))


def _log_entry(entry_id: bytes, fields: dict[bytes, bytes]) -> LogEntry:
    return LogEntry(
        after=fields[b"after"].decode(),
        head=Head(int(entry_id.split(b"-")[0]), fields[b"token"].decode()),
        changes=msgspec.msgpack.decode(fields[b"photos"], type=PhotoChanges),
    )
