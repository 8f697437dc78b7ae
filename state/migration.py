"""From format 1 to format 2, in place. Every step can be repeated, so it resumes where it stopped.

The published graph is not touched, and readers are served throughout.
"""

from collections.abc import Callable, Iterator

import msgspec
from msgspec.structs import replace

from ..concepts.events import FILE_PARTITION, Basis
from .client import as_dict
from .connection import Connection
from .facts import Facts, Ingested, Marked
from .keys import GraphKeys, UserKey, photo_member
from .lease import Lease
from .photos.lanes import Lane, queue_member
from .photos.precedence import Marker
from .photos.records import (
    ANY_RUN,
    MARKER_FIELD,
    PHOTO_FIELD_PREFIX,
    Live,
    Tombstone,
    UserPhotos,
    decode,
    encode,
)
from .shard import Shard
from .store import FORMAT, NeedsMigration, Settings, Store

_EARLIER_RUNS = 0  # stands for all the runs of `ingest` before the migration


def migrate(
    connection: Connection, prefix: str, progress: Callable[[int], None] = lambda users: None
) -> Store:
    """A store that needs no migration is just opened. `progress` is told of each few users done."""
    keys = GraphKeys(prefix)
    with Lease(connection, [keys.settings_lock]):
        try:
            Store.open(connection, prefix)
        except NeedsMigration:
            old = msgspec.json.decode(connection.call("get", keys.settings), type=Settings)
            new = replace(old, format=FORMAT, is_migrating=True)
            # Workers of format 1 stop when they see this.
            connection.call("set", keys.settings, msgspec.json.encode(new))
            store = Store(connection, prefix, new)
            ingested = sum(_migrate_shard(connection, shard, progress) for shard in store.shards)
            store.facts.add([Ingested(_EARLIER_RUNS, ingested)])
            done = msgspec.json.encode(replace(new, is_migrating=False))
            connection.call("set", keys.settings, done)
    store = Store.open(connection, prefix)
    store.adopt_choices()
    return store


def _migrate_shard(connection: Connection, shard: Shard, progress: Callable[[int], None]) -> int:
    """Returns how many of its photos came from files."""
    call, keys = connection.call, shard.keys
    base = keys.meta.removesuffix("meta")
    call("set", base + "hold", "format 2")  # for good: no writer of format 1 gets past it
    call("zunionstore", keys.users, {keys.users: 0, base + "users": 0})
    call("unlink", base + "users", base + "log")
    _migrate_attachments(connection, shard, base)
    after, ingested, sequence = call("hmget", keys.meta, "migrated", "migrated-files", "sequence")
    ingested = int(ingested or 0)
    for users in shard.user_pages(after=(after or b"").decode()):
        _, replies = shard.read([("HGETALL", keys.user_prefix + user) for user in users])
        for user, flat in zip(users, replies, strict=True):
            ingested += _migrate_user(connection, shard, user, as_dict(flat), base + "retries")
        call("hset", keys.meta, mapping={"migrated": users[-1], "migrated-files": ingested})
        progress(len(users))
    call("hset", keys.meta, Lane.RETRY.count_field, call("zcard", keys.images_later))
    call("unlink", base + "retries")
    call("hset", keys.ingested, _EARLIER_RUNS, ingested)
    call("hset", keys.meta, "erased", sequence or 0)  # format 1 left its erasures on the disk
    return int(ingested)


def _migrate_attachments(connection: Connection, shard: Shard, base: str) -> None:
    call, keys = connection.call, shard.keys
    if state := call("hget", keys.meta, "shelves"):
        for kind in ("examples", "thumbnails"):
            call("hset", keys.attachments, kind, state)
            if call("exists", base + kind):
                call("rename", base + kind, keys.attached_prefix + kind)
        call("hdel", keys.meta, "shelves")


def _migrate_user(
    connection: Connection, shard: Shard, user: UserKey, fields: dict[bytes, bytes], retries: str
) -> int:
    old_marker = fields.pop(MARKER_FIELD.encode(), None)
    stored = UserPhotos(fields)
    if old_marker:
        # Even a file's erasure took effect as it was read. It keeps that date, and so do the rows
        # that followed it: as undated rows they would be erased.
        marker = _marker(old_marker)
        Facts(connection, shard.keys).add([Marked(user, marker)])
        changes = {MARKER_FIELD: encode(marker)}
    else:
        changes = dict(_undated_rows(stored))
    for photo_id, record in stored.records():
        if isinstance(record, Live) and record.unclassified:
            due = connection.call("zscore", retries, photo_member(user, photo_id)) or 0
            member = queue_member((user, photo_id), record)
            connection.call("zadd", shard.keys.images_later, {member: due})
    if changes:
        connection.call("hset", shard.keys.user_prefix + user, mapping=changes)
    return sum(photo.stamp.partition == FILE_PARTITION for photo in stored.live())


def _marker(packed: bytes) -> Marker:
    try:
        return msgspec.msgpack.decode(packed, type=Marker)  # by a migration that was interrupted
    except msgspec.ValidationError:
        return Marker((decode(packed).stamp,))


def _undated_rows(stored: UserPhotos) -> Iterator[tuple[str, bytes]]:
    """Format 1 stamped them with the time of reading, which is never before their run's id.

    A removal keeps that date, since it may have removed a photo of the stream.
    """
    for photo_id, record in stored.records():
        stamp = record.stamp
        removed_nothing = isinstance(record, Live) or (
            isinstance(record, Tombstone) and record.yields_to == ANY_RUN
        )
        if stamp.partition == FILE_PARTITION and stamp.micros >= stamp.offset and removed_nothing:
            undated = replace(record, stamp=stamp._replace(basis=Basis.UNDATED))
            yield PHOTO_FIELD_PREFIX + photo_id, encode(undated)
