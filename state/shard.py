"""One shard: the users whose keys fall to it, their counters, and the log of their changes."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..concepts.errors import Outage
from ..concepts.steps.areas import Cuts, empty_cuts
from .client import as_dict
from .connection import FIELDS_A_READ, Command, Connection
from .counters.entries import Entries
from .keys import PhotoKey, ShardKeys, UserKey
from .photos.changes import PhotoChanges
from .photos.horizon import Horizon
from .photos.lanes import Lane
from .photos.plan import Plan
from .photos.records import (
    MARKER_FIELD,
    PHOTO_FIELD_PREFIX,
    REVISION_FIELD,
    StoredPhoto,
    Uploaded,
    UserPhotos,
    decode,
)

LOG_LENGTH = 10_000
"""Writes kept while no refresher is following. One that was cut off for longer starts again."""
_USERS_A_PAGE = 100
_SECONDS_FOR_A_HOLD = 5.0


class Head(NamedTuple):
    """Identifies a shard's state: how many writes it has had, and the token of the last."""

    sequence: int
    token: str


class ShardStatus(Struct, frozen=True):
    head: Head
    writes: int
    """Those that changed a photo: the head also moves with re-cuts and repairs."""
    cuts: Cuts
    horizon: Horizon
    photos: int
    offsets: dict[str, int]
    erasing: int
    queued: dict[Lane, int]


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
        self._attachment_kinds: list[str] = []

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
            attachment_kinds=self._attachment_kinds if plan.detach else [],
            attached_prefix=keys.attached_prefix,
            user_prefix=keys.user_prefix,
            tag_prefix=keys.tag_prefix,
            pairs_prefix=keys.pairs_prefix,
            log_length=LOG_LENGTH,
        )
        users = {*plan.revisions, *(edit.user for edit in plan.edits)}
        verdict, *details = self._connection.run(
            "write",
            [
                *(keys.meta, keys.offsets, keys.hold, keys.log, keys.followed, keys.users),
                *(keys.erasing, keys.images_due, keys.images_later, keys.attachments),
                *(keys.facts, keys.ingested, keys.absent, *plan.wipes),
                *(keys.attached_prefix + kind for kind in plan.attachment_kinds),
                *(keys.user_prefix + user for user in users),
                *(keys.tag_prefix + tag for tag in entries.keys() | plan.folds),
                *(keys.pairs_prefix + tag for tag in plan.pairs),
            ],
            msgspec.msgpack.encode(plan),
            b"" if log is None else msgspec.msgpack.encode(log),
            b"".join(entries.values()),
            *values,
        )
        reply = Reply(verdict.decode(), [detail.decode() for detail in details])
        if reply.verdict == "kinds":  # the script must be told all the keys that it touches
            self._attachment_kinds = reply.details
            return self.write(plan, entries, values, log)
        return reply

    def read(self, commands: Sequence[Command]) -> tuple[Head, list[Any]]:
        """Raw replies, and the state of the shard that they describe."""
        (sequence, token), *replies = self._connection.read(
            [("HMGET", self.keys.meta, "sequence", "head"), *commands]
        )
        return Head(int(sequence or 0), (token or b"").decode()), replies

    def status(self) -> ShardStatus:
        keys, lanes = self.keys, [lane.count_field for lane in Lane]
        head, ((writes, cuts, horizon, photos, *queued), offsets, erasing) = self.read(
            [
                ("HMGET", keys.meta, "writes", "cuts", "horizon", "photos", *lanes),
                ("HGETALL", keys.offsets),
                ("SCARD", keys.erasing),
            ]
        )
        return ShardStatus(
            head=head,
            writes=int(writes or 0),
            cuts=cuts_from_text(cuts.decode()) if cuts else self._empty_cuts,
            horizon=Horizon.from_text(horizon),
            photos=int(photos or 0),
            offsets={name.decode(): int(offset) for name, offset in as_dict(offsets).items()},
            erasing=erasing,
            queued={lane: int(n or 0) for lane, n in zip(Lane, queued, strict=True)},
        )

    def stored_photos(self, users: Sequence[UserKey]) -> tuple[Head, list[UserPhotos]]:
        head, replies = self.read([("HGETALL", self.keys.user_prefix + user) for user in users])
        return head, [UserPhotos(as_dict(reply)) for reply in replies]

    def some_photos_of(self, ids: Mapping[UserKey, Sequence[str]]) -> dict[UserKey, UserPhotos]:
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
        return {user: UserPhotos(theirs) for user, theirs in fields.items()}

    def photos(self, keys: Iterable[PhotoKey]) -> list[StoredPhoto]:
        """Those of these that are live or passing, in this order."""
        asked, prefix = list(keys), self.keys.user_prefix
        if not asked:
            return []
        commands = [("HGET", prefix + user, PHOTO_FIELD_PREFIX + one) for user, one in asked]
        return [
            StoredPhoto(key, record, packed)
            for key, packed in zip(asked, self._connection.read(commands), strict=True)
            if packed and isinstance(record := decode(packed), Uploaded)
        ]

    def user_pages(self, after: str = "") -> Iterator[list[UserKey]]:
        """In order. Unlike a cursor, a name stays good through a restart or a moving slot."""
        while members := self._connection.call(
            "zrangebylex", self.keys.users, f"({after}", "+", 0, _USERS_A_PAGE
        ):
            yield [UserKey(member.decode()) for member in members]
            after = members[-1].decode()

    def scan_users(self) -> Iterator[tuple[Head, UserKey, UserPhotos]]:
        """Each user once, with the shard's state at the moment that they were read."""
        for users in self.user_pages():
            head, stored_photos = self.stored_photos(users)
            for user, stored in zip(users, stored_photos, strict=True):
                yield head, user, stored

    def wait_while_held(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_HOLD
        while self._connection.call("exists", self.keys.hold):
            if time.monotonic() > deadline:
                raise Outage("Redis", "writes are being held back by a re-cut or by `verify`", True)
            time.sleep(0.01)

    def erasing(self) -> list[UserKey]:
        """Users whose erasure has begun and is not finished."""
        members = self._connection.call("smembers", self.keys.erasing)
        return [UserKey(member.decode()) for member in members]

    def log(self, after: int, through: int, count: int = 50) -> list[LogEntry]:
        bounds = after + 1, through, "BYSCORE", "LIMIT", 0, count
        _, (flat,) = self.read([("ZRANGE", self.keys.log, *bounds, "WITHSCORES")])
        return [_log_entry(int(float(score)), entry) for entry, score in as_dict(flat).items()]

    def trim_log(self, through: int) -> None:
        self._connection.call("zremrangebyscore", self.keys.log, 0, through)

    def begin_at(self, offsets: Mapping[str, int]) -> None:
        """Say where partitions begin. One that the shard already knows is left as it is."""
        for partition, offset in offsets.items():
            self._connection.call("hsetnx", self.keys.offsets, partition, offset)


def cuts_to_text(cuts: Cuts) -> str:
    return " ".join(map(str, cuts))


def cuts_from_text(text: str) -> Cuts:
    return tuple(map(int, text.split()))


def _log_entry(sequence: int, entry: bytes) -> LogEntry:
    after, token, changes = entry.split(b" ", 2)
    return LogEntry(
        after.decode(),
        Head(sequence, token.decode()),
        msgspec.msgpack.decode(changes, type=PhotoChanges),
    )
