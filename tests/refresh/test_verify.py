import threading

import pytest

from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.refresher import Pace
from placegraph.refresh.verify import verify
from placegraph.state.counters.entries import FIRST_AREA, PHOTOS, USERS, as_entries
from placegraph.state.graph.published import read_snapshot
from placegraph.state.keys import user_key
from placegraph.state.photos.writer import Writer
from placegraph.state.store import Store
from support.events import delete, graph_of, upload
from support.stores import settled_graph, write

EVENTS = [upload(n, 1, "pier sea" if n < 6 else "sea", 1 + n // 6, 1, range(10)) for n in range(30)]
SHARD, GRAPH = "{}:{{0}}:".format, "{}:{{graph}}:".format

DAMAGE = {
    "count": (("append", SHARD, "tag:sea", as_entries({USERS: 3})), "users"),
    "area": (("append", SHARD, "tag:pier", as_entries({FIRST_AREA + 2: 1})), "users in area 2"),
    "category": (("append", SHARD, "tag:sea", as_entries({4: -30})), "category 4"),
    "lost tag": (("delete", SHARD, "tag:sea"), "photos"),
    "garbled tag": (("append", SHARD, "tag:sea", "?"), "entries"),
    "empty tag": (("set", SHARD, "tag:ghost", as_entries({PHOTOS: 0})), "entries"),
    "stray pair": (("hset", SHARD, "pairs:ghost", "sea", "?"), "sea"),
    "pair": (("hset", SHARD, "pairs:pier", "sea", 1), "sea"),
    "rare tag": (("set", SHARD, "tag:ghost", as_entries({PHOTOS: 1})), "photos"),
    "photos": (("hset", SHARD, "meta", "photos", 7), "photos"),
    "user index": (("zrem", SHARD, "user-index", user_key("3")), user_key("3")),
    "image queue": (("zadd", SHARD, "images-later", {"retry  a b": 1}), "retry  a b"),
    "queued images": (("hset", SHARD, "meta", "queued-stream", 2), "queued-stream"),
    "lost concept": (("hdel", GRAPH, "v1:graph", "pier"), "published"),
    "stray concept": (("hset", GRAPH, "v1:graph", "ghost", "{}"), "published"),
    "lost place": (("zrem", GRAPH, "v1:places", "pier#0"), "pier#0"),
    "garbled concept": (("hset", GRAPH, "v1:graph", "pier", "?"), "representatives"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_kind_of_damage_is_named_and_mended(connection, prefix, damage):
    store = Store.open_or_create(connection, prefix)
    write(store, *EVENTS)
    assert settled_graph(store).edges == [("pier", "sea")]
    assert verify(store).differences == []

    (command, base, key, *arguments), what = DAMAGE[damage]
    connection.call(command, base(prefix) + key, *arguments)
    found = verify(store).differences
    assert what in [difference.what for difference in found]
    assert verify(store, repair=True).differences == found
    assert verify(store).differences == []
    assert settled_graph(store) == graph_of(EVENTS)


def test_no_false_alarm_while_events_flow_and_areas_move(store):
    def flow():
        writer, n = Writer(store), 0
        while not loop.stop.wait(0.01):
            n += 1
            events = [
                upload(user, n, f"t{user % 3} all", n, user + 1, range(10)) for user in range(15)
            ]
            write(store, *events, delete(n % 15, n - 1), writer=writer)

    with RefreshLoop(store, Pace(round_seconds=0.02)) as loop:
        threads = [threading.Thread(target=job) for job in (flow, loop.run)]
        for thread in threads:
            thread.start()
        reports = [loop.stop.wait(0.2) or verify(store) for _ in range(5)]
        loop.stop.set()
        for thread in threads:
            thread.join()
    assert [report.differences for report in reports] == [[]] * 5
    assert reports[-1].photos > reports[0].photos
    assert reports[-1].concepts == 4


def test_a_store_that_was_never_published_is_settled_first(store):
    write(store, *EVENTS)
    assert verify(store).differences == []
    assert read_snapshot(store).graph == graph_of(EVENTS)
