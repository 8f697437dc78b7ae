"""Writing to a store, and looking into it."""

from placegraph.refresh.loop import settle
from placegraph.state.graph.published import read_snapshot
from placegraph.state.photos.image_results import Result, add_results
from placegraph.state.photos.records import Live
from placegraph.state.photos.writer import Batch, Writer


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
    prefixes = [p for s in store.shards for p in (s.keys.tag_prefix, s.keys.pairs_prefix)]
    return [prefix + name for prefix in prefixes for name in store.connection.scan(prefix)]


def everything_in(connection):
    """Every key of this Redis with all that it holds, as one text to search."""
    readers = {
        b"string": ("GET",),
        b"hash": ("HGETALL",),
        b"set": ("SMEMBERS",),
        b"zset": ("ZRANGE", 0, -1),
        b"stream": ("XRANGE", "-", "+"),
        b"none": ("GET",),
    }
    contents = {}
    for key in connection.scan(""):
        command, *arguments = readers[connection.call("type", key)]
        contents[key] = connection.read([(command, key, *arguments)])
    return repr(contents)
