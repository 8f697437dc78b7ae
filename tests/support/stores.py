"""Writing to a store, and looking into it."""

from placegraph.state.published import read_snapshot
from placegraph.state.records import Live
from placegraph.state.writer import Batch, Writer
from placegraph.streams.refresh_loop import settle


def write(store, *events, writer=None, spans=None, looks=None):
    batch = Batch(events, spans)
    batch.looks = looks or {}
    assert not (writer or Writer(store)).write(batch)
    return batch.total_outcomes()


def settled_graph(store):
    settle(store)
    return read_snapshot(store).graph


def live_records(store):
    """By (user key, photo id)."""
    return {
        (user, photo_id): record
        for shard in store.shards
        for _, user, album in shard.scan_albums()
        for photo_id, record in album.records()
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
