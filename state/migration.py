"""From format 1 to format 2, in place. Every step can be repeated, so it resumes where it stopped.

The published graph is not touched, and readers are served throughout.
"""

import itertools
from collections.abc import Callable, Iterator

import msgspec
from msgspec.structs import asdict, replace

from ..concepts.events import FILE_PARTITION, Basis
from .client import as_dict
from .connection import FIELDS_A_READ, Connection
from .counters.counting import Counting
from .counters.folding import fold
from .counters.user_counts import UserCounts
from .facts import Ingested, Marked, as_text
from .keys import GraphKeys, UserKey, photo_member
from .lease import Lease
from .photos.changes import Change
from .photos.lanes import Lane, queue_member
from .photos.plan import Edit, Plan, new_token
from .photos.precedence import Marker
from .photos.records import ANY_RUN, Live, Tombstone, decode, encode
from .photos.user_photos import MARKER_FIELD, UserPhotos, Writes, awaits_its_image
from .shard import Shard, live_rows
from .store import FORMAT, NeedsMigration, Settings, Store

_EARLIER_RUNS = 0  # stands for all the runs of `ingest` before the migration
_LAST_USER, _FROM_FILES = "migrated", "migrated-files"  # fields of a shard's `meta`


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
            new = replace(old, format=FORMAT, is_migrating=False)
            _migrate_store(Store(connection, prefix, new), progress)
    store = Store.open(connection, prefix)
    store.adopt_choices()
    return store


def _migrate_store(store: Store, progress: Callable[[int], None]) -> None:
    """Redis can restart or fail over between two calls, and lose the last ones unnoticed.

    So the shards are gone over again until there is nothing to do, and that counts only if the
    mark from before that round is still there.
    """
    connection, settings = store.connection, store.keys.settings
    for again in itertools.count():
        under_way = asdict(store.settings) | {"is_migrating": True, "round": new_token()}
        mark = msgspec.json.encode(under_way)
        connection.call("set", settings, mark)  # workers of format 1 stop when they see this
        users = sum(_migrate_shard(connection, shard, progress) for shard in store.shards)
        if again and not users and connection.call("get", settings) == mark:
            store.facts.add([Ingested(_EARLIER_RUNS, sum(map(_finish_shard, store.shards)))])
            if connection.run("swap", [settings], mark, msgspec.json.encode(store.settings)):
                return


def _migrate_shard(connection: Connection, shard: Shard, progress: Callable[[int], None]) -> int:
    """Returns how many users were still to do."""
    call, keys, done = connection.call, shard.keys, 0
    base = keys.meta.removesuffix("meta")
    call("set", base + "hold", "format 2")  # for good: no writer of format 1 gets past it
    call("zunionstore", keys.users, {keys.users: 0, base + "users": 0})
    call("unlink", base + "log")
    _migrate_attachments(connection, shard, base)
    for family in (base + "tag:", base + "pairs:"):  # first, so that memory never has to hold both
        old = [family + tag for tag in connection.scan(family)]
        for start in range(0, len(old), FIELDS_A_READ):
            call("unlink", *old[start : start + FIELDS_A_READ])
    while users := _migrate_next_users(shard, base + "retries"):
        progress(users)
        done += users
    return done


def _finish_shard(shard: Shard) -> int:
    """Returns how many of its photos came from files."""
    call, keys = shard.connection.call, shard.keys
    base = keys.meta.removesuffix("meta")
    ingested, sequence = (int(n or 0) for n in call("hmget", keys.meta, _FROM_FILES, "sequence"))
    call("hset", keys.meta, Lane.RETRY.count_field, call("zcard", keys.images_later))
    call("hset", keys.ingested, _EARLIER_RUNS, ingested)
    call("hset", keys.meta, "erased", sequence)  # format 1 left its erasures on the disk
    call("hdel", keys.meta, "shelves")
    call("unlink", base + "users", base + "retries")
    return ingested


def _migrate_attachments(connection: Connection, shard: Shard, base: str) -> None:
    call, keys = connection.call, shard.keys
    if state := call("hget", keys.meta, "shelves"):
        for kind in ("examples", "thumbnails"):
            call("hset", keys.attachments, kind, state)
            if call("exists", base + kind):
                call("rename", base + kind, keys.attached_prefix + kind)


def _migrate_next_users(shard: Shard, retries: str) -> int:
    """Their records go into blocks and are counted anew, in the step that notes them as done."""
    keys, cuts = shard.keys, shard.status().cuts
    head, ((after, from_files),) = shard.read([("HMGET", keys.meta, _LAST_USER, _FROM_FILES)])
    users = next(shard.user_pages(after=(after or b"").decode()), [])
    if not users:
        return 0
    read_at, replies = shard.read([("HGETALL", keys.user_prefix + user) for user in users])
    if read_at != head:
        return _migrate_next_users(shard, retries)
    plan = Plan(expected_head=head.token, token=new_token(), is_repair=True)
    values, stored = [], {}
    for user, flat in zip(users, replies, strict=True):
        stored[user], fields = _migrate_user(shard, plan, user, as_dict(flat), retries)
        values += plan.edit(Edit(user, revision=plan.token), fields)
    ingested = sum(p.stamp.partition == FILE_PARTITION for s in stored.values() for p in s.live())
    plan.notes = {_LAST_USER: users[-1], _FROM_FILES: str(int(from_files or 0) + ingested)}
    rows = live_rows(stored.items())
    amounts, pairs = Counting(rows, [UserCounts(cuts) for _ in rows.users], cuts).changes()
    reply = shard.write(plan, Change(amounts=amounts, pairs=pairs), values)
    fold(shard, reply.details)
    return len(users)


def _migrate_user(
    shard: Shard, plan: Plan, user: UserKey, old: dict[bytes, bytes], retries: str
) -> tuple[UserPhotos, Writes]:
    old_marker = old.pop(MARKER_FIELD.encode(), None)
    stored = UserPhotos((field.decode(), value) for field, value in old.items())
    records: Writes = dict(stored.packed)
    fields: Writes = {}
    if old_marker:
        # Even a file's erasure took effect as it was read. It keeps that date, and so do the rows
        # that followed it: as undated rows they would be erased.
        marker = Marker((decode(old_marker).stamp,))
        plan.facts.append(as_text(Marked(user, marker)))
        fields[MARKER_FIELD] = encode(marker)
    else:
        records.update(_undated_rows(stored))
    loose = set()
    for photo_id, record in stored.records():
        if isinstance(record, Live) and awaits_its_image(record):
            due = shard.connection.call("zscore", retries, photo_member(user, photo_id)) or 0
            plan.queue[queue_member((user, photo_id), record)] = str(due)
            loose.add(photo_id)
    return stored, fields | stored.change(records, loose)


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
            yield photo_id, encode(undated)
