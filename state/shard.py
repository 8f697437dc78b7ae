"""One shard: the users whose keys fall to it, their counters, and the log of their changes."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..concepts.errors import Outage
from ..concepts.rows import PhotoRows
from ..concepts.steps.areas import Cuts, empty_cuts
from .client import as_dict
from .connection import FIELDS_A_READ, Command, Connection
from .counters.entries import FIRST_AREA, FOLD_BYTES
from .keys import PhotoKey, ShardKeys, UserKey
from .photos.changes import Change
from .photos.horizon import Horizon
from .photos.lanes import Lane
from .photos.plan import Plan
from .photos.records import PHOTO_FIELD_PREFIX, StoredPhoto, Uploaded, decode
from .photos.user_photos import INDEX_FIELD, MARKER_FIELD, REVISION_FIELD, UserPhotos

LOG_LENGTH = 300
"""Writes kept for followers that have all fallen silent. One that returns later starts again."""
_USERS_A_PAGE = 100
_FIELDS_A_SCAN, _FIELDS_A_SAMPLE = 5000, 100
_SECONDS_FOR_A_HOLD = 5.0
_OUTLINE = (REVISION_FIELD, MARKER_FIELD, INDEX_FIELD)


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
    erasing: bool
    """An erasure or ban is unfinished, or the log or the counters still bear a trace of one."""
    sweeping: bool
    """The first of those."""
    queued: dict[Lane, int]


class Reply(NamedTuple):
    """What write.lua said."""

    verdict: str
    details: list[str]


class Shard:
    def __init__(self, connection: Connection, keys: ShardKeys, splits: int) -> None:
        self.keys = keys
        self.connection = connection
        self.fields = FIRST_AREA + (1 << splits)
        """The counters of a tag."""
        self._empty_cuts = empty_cuts(splits)
        self._attachment_kinds: list[str] = []

    def write(
        self, plan: Plan, change: Change | None = None, values: Sequence[bytes] = ()
    ) -> Reply:
        """If it is done, the reply's details are what is due for folding."""
        keys = self.keys
        plan = replace(
            plan,
            fold_bytes=FOLD_BYTES,
            empty_cuts=cuts_to_text(self._empty_cuts),
            attachment_kinds=self._attachment_kinds if plan.detach else [],
            attached_prefix=keys.attached_prefix,
            user_prefix=keys.user_prefix,
            page_prefix=keys.page_prefix,
            log_length=LOG_LENGTH,
        )
        encoded = (change or Change()).encode(plan) if plan.token else (b"", b"", b"")
        users = {*plan.revisions, *(edit.user for edit in plan.edits)}
        verdict, *details = self.connection.run(
            "write",
            [
                *(keys.meta, keys.offsets, keys.hold, keys.log, keys.followers, keys.users),
                *(keys.erasing, keys.images_due, keys.images_later, keys.attachments),
                *(keys.facts, keys.ingested, keys.entries, keys.folded, keys.page_room),
                *(keys.unfolded, keys.unpacked, keys.absent),
                *(keys.attached_prefix + kind for kind in plan.attachment_kinds),
                *(keys.user_prefix + user for user in users),
                *map(keys.page, {*plan.wiped_pages, *(page for page, _, _ in plan.pages)}),
            ],
            msgspec.msgpack.encode(plan),
            *encoded,
            *values,
        )
        reply = Reply(verdict.decode(), [detail.decode() for detail in details])
        if reply.verdict == "kinds":  # the script must be told all the keys that it touches
            self._attachment_kinds = reply.details
            return self.write(plan, change, values)
        return reply

    def read(self, commands: Sequence[Command]) -> tuple[Head, list[Any]]:
        """Raw replies, and the state of the shard that they describe."""
        (sequence, token), *replies = self.connection.read(
            [("HMGET", self.keys.meta, "sequence", "head"), *commands]
        )
        return Head(int(sequence or 0), (token or b"").decode()), replies

    def status(self) -> ShardStatus:
        keys, lanes = self.keys, [lane.count_field for lane in Lane]
        names = "writes", "cuts", "horizon", "photos", "erased", "trimmed", *lanes
        head, (meta, offsets, erasing, has_log, unfolded) = self.read(
            [
                ("HMGET", keys.meta, *names),
                ("HGETALL", keys.offsets),
                ("SCARD", keys.erasing),
                ("EXISTS", keys.log),
                ("ZRANGE", keys.unfolded, 0, 0, "WITHSCORES"),
            ]
        )
        writes, cuts, horizon, photos, erased, trimmed, *queued = meta
        traces = [int(trimmed or 0) + 1] * has_log + list(map(float, unfolded[1:]))
        return ShardStatus(
            head=head,
            writes=int(writes or 0),
            cuts=cuts_from_text(cuts.decode()) if cuts else self._empty_cuts,
            horizon=Horizon.from_text(horizon),
            photos=int(photos or 0),
            offsets={name.decode(): int(offset) for name, offset in as_dict(offsets).items()},
            erasing=bool(erasing) or any(since <= int(erased or 0) for since in traces),
            sweeping=bool(erasing),
            queued={lane: int(n or 0) for lane, n in zip(Lane, queued, strict=True)},
        )

    def stored_photos(self, users: Sequence[UserKey]) -> tuple[Head, list[UserPhotos]]:
        head, replies = self.read([("HGETALL", self.keys.user_prefix + user) for user in users])
        return head, list(map(_from_flat, replies))

    def sampled_photos(self, users: Sequence[UserKey]) -> Iterator[UserPhotos]:
        """All of a small user's hash, and a bounded part of a large one's."""
        prefix = self.keys.user_prefix
        commands = [("HSCAN", prefix + user, 0, "COUNT", _FIELDS_A_SAMPLE) for user in users]
        return (_from_flat(flat) for _, flat in self.connection.read(commands))

    def some_photos_of(self, ids: Mapping[UserKey, Collection[str]]) -> dict[UserKey, UserPhotos]:
        """Each user's revision and marker, and their records of these photos, with some others."""
        found: dict[UserKey, UserPhotos] = {}
        while users := [user for user in ids if user not in found]:
            keys = [self.keys.user_prefix + user for user in users]
            replies = self.connection.read(
                [command for key in keys for command in (("HMGET", key, *_OUTLINE), ("HLEN", key))]
            )
            asked: list[tuple[UserKey, list[str]]] = []
            for user, values, length in zip(users, replies[::2], replies[1::2], strict=True):
                stored = found[user] = UserPhotos(zip(_OUTLINE, values, strict=True))
                fields = stored.fields_for(ids[user], length)
                starts = range(0, len(fields), FIELDS_A_READ)
                asked += ((user, fields[at : at + FIELDS_A_READ]) for at in starts)
            for user in self._read_fields(asked, found):
                del found[user]
        return found

    def _read_fields(
        self, asked: list[tuple[UserKey, list[str]]], into: dict[UserKey, UserPhotos]
    ) -> set[UserKey]:
        """Returns the users who have changed since their index was read."""
        prefix, changed = self.keys.user_prefix, set()
        commands = [("HMGET", prefix + user, REVISION_FIELD, *names) for user, names in asked]
        replies = self.connection.read(commands) if asked else []
        for (user, names), (revision, *values) in zip(asked, replies, strict=True):
            into[user].take_in(zip(names, values, strict=True))
            if (revision or b"").decode() != into[user].revision:
                changed.add(user)
        return changed

    def photos(self, keys: Iterable[PhotoKey]) -> list[StoredPhoto]:
        """Those of these that are live or passing, in this order. They are mostly loose."""
        asked, prefix = list(keys), self.keys.user_prefix
        commands = [("HGET", prefix + user, PHOTO_FIELD_PREFIX + one) for user, one in asked]
        loose = self.connection.read(commands) if asked else []
        missing = defaultdict(list)
        for (user, photo_id), packed in zip(asked, loose, strict=True):
            if not packed:
                missing[user].append(photo_id)
        others = self.some_photos_of(missing)
        return [
            StoredPhoto(key, record, packed)
            for key, found in zip(asked, loose, strict=True)
            if (packed := found or others[key[0]].packed.get(key[1]))
            and isinstance(record := decode(packed), Uploaded)
        ]

    def user_pages(self, after: str = "") -> Iterator[list[UserKey]]:
        """In order. Unlike a cursor, a name stays good through a restart or a moving slot."""
        while members := self.connection.call(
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

    def scan_rows(self) -> Iterator[tuple[Head, list[UserKey], PhotoRows]]:
        """The same for pages of users, in order, with their live photos."""
        for users in self.user_pages():
            head, stored_photos = self.stored_photos(users)
            yield head, users, live_rows(zip(users, stored_photos, strict=True))

    def scan_fields(self, key: str) -> Iterator[list[str]]:
        """Those of a hash. Some may come twice."""
        cursor = None
        while cursor != 0:
            cursor, fields = self.connection.call("hscan", key, cursor or 0, count=_FIELDS_A_SCAN)
            yield [field.decode() for field in fields]

    def wait_while_held(self) -> None:
        deadline = time.monotonic() + _SECONDS_FOR_A_HOLD
        while self.connection.call("exists", self.keys.hold):
            if time.monotonic() > deadline:
                raise Outage("Redis", "writes are being held back by a re-cut", True)
            time.sleep(0.01)

    def erasing(self) -> list[UserKey]:
        """Users whose erasure has begun and is not finished."""
        members = self.connection.call("smembers", self.keys.erasing)
        return [UserKey(member.decode()) for member in members]

    def begin_at(self, offsets: Mapping[str, int]) -> None:
        """Say where partitions begin. One that the shard already knows is left as it is."""
        for partition, offset in offsets.items():
            self.connection.call("hsetnx", self.keys.offsets, partition, offset)


def _from_flat(reply: Sequence[bytes]) -> UserPhotos:
    return UserPhotos(zip(map(bytes.decode, reply[::2]), reply[1::2], strict=True))


def live_rows(users: Iterable[tuple[UserKey, UserPhotos]]) -> PhotoRows:
    theirs = {user: list(stored.live()) for user, stored in users}
    owners = [user for user, photos in theirs.items() for _ in photos]
    return PhotoRows.of(owners, [photo for photos in theirs.values() for photo in photos])


def cuts_to_text(cuts: Cuts) -> str:
    return " ".join(map(str, cuts))


def cuts_from_text(text: str) -> Cuts:
    return tuple(map(int, text.split()))
