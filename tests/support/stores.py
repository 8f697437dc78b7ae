"""Writing to a store, and looking into it."""

from functools import partial

from placegraph.refresh.settling import settle
from placegraph.state.compression import decompress
from placegraph.state.counters.folding import fold
from placegraph.state.graph.published import read_snapshot
from placegraph.state.photos.image_results import Result, add_results
from placegraph.state.photos.records import Live
from placegraph.state.photos.writer import Batch, Writer

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def write(store, *events, writer=None, spans=None, results=None):
    """`results` says what then comes of some images."""
    batch = Batch(events, spans)
    (writer or Writer(store)).write(batch)
    if results:
        outcomes = {image.reference: outcome for image, outcome in results.items()}
        queued = (p for p in live_photos(store) if p.record.unclassified)
        add_results(store, [Result(p, outcomes[p.record.image]) for p in queued])
    return batch.total_outcomes()


def live_photos(store):
    keys = live_records(store)
    return [photo for key in keys for photo in store.shard_of(key[0]).photos([key])]


def settled_graph(store):
    settle(store)
    return read_snapshot(store).graph


def live_records(store):
    """By (user key, photo id)."""
    return {
        (user, photo_id): record
        for shard in store.shards
        for _, user, stored in shard.scan_users()
        for photo_id, record in stored.records()
        if isinstance(record, Live)
    }


def counter_keys(store):
    """Those that are left once all that has lost a user is folded."""
    call, found = store.connection.call, []
    for shard in store.shards:
        keys = shard.keys
        fold(shard, [name.decode() for name in call("zrange", keys.unfolded, 0, -1)])
        found += filter(partial(call, "exists"), (keys.entries, keys.folded, keys.page_room))
        found += store.connection.scan(keys.page_prefix)
    return found


def everything_in(connection):
    """Every key of this Redis with all that it holds, as one text to search."""
    readers = {
        b"string": ("GET",),
        b"hash": ("HGETALL",),
        b"set": ("SMEMBERS",),
        b"zset": ("ZRANGE", 0, -1),
        b"list": ("LRANGE", 0, -1),
        b"stream": ("XRANGE", "-", "+"),
        b"none": ("GET",),
    }
    contents = {}
    for key in connection.scan(""):
        command, *arguments = readers[connection.call("type", key)]
        (reply,) = connection.read([(command, key, *arguments)])
        values = reply if command == "HGETALL" else ()
        contents[key] = reply, [decompress(one) for one in values if one.startswith(ZSTD_MAGIC)]
    return repr(contents)
