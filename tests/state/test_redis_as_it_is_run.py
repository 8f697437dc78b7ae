"""Slots that move and primaries that change, while events flow."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from placegraph.concepts.errors import Outage
from placegraph.refresh.verify import verify
from placegraph.state.connection import Connection
from placegraph.state.keys import user_key
from placegraph.state.photos.writer import Writer
from placegraph.state.store import Store
from support import faults
from support.commands import Commands
from support.events import assert_export_equals_batch, graph_of, row, upload
from support.stores import settled_graph, write
from support.stream import Stream
from support.topologies import Cluster, OneAddress, Pair, Sentinel, client_of
from support.waiting import until

ROWS = [row(n % 40, n, [f"t{n % 3}", "all"], lat=n % 3 + 1) for n in range(300)]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.mark.parametrize("moved", ["meta", "user"])
def test_a_half_moved_slot_is_read_whole_or_not_at_all(cluster, prefix, moved, monkeypatch):
    monkeypatch.setattr("placegraph.state.connection._HANDOVER_SECONDS", 0, raising=False)
    with closing(Connection(cluster.url)) as connection:
        store = Store.open_or_create(connection, prefix, shards=1)
        write(store, upload("ana", 1))
        (shard,) = store.shards

        def read():
            with suppress(Outage):
                assert len(shard.stored_photos([user_key("ana")])[1][0].packed) == 1

        key = shard.keys.meta if moved == "meta" else shard.keys.user_prefix + user_key("ana")
        cluster.move_slot(key, meanwhile=read)
        assert len(shard.stored_photos([user_key("ana")])[1][0].packed) == 1


def test_slots_move_under_a_writer_and_a_refresher(cluster, prefix):
    with closing(Connection(cluster.url)) as connection, ThreadPoolExecutor() as threads:
        store, events = Store.open_or_create(connection, prefix, shards=2), []
        writer, stop = Writer(store), threading.Event()

        def work():
            while not stop.is_set():
                n = len(events)
                some = [
                    upload(k % 40, k % 90, f"t{k % 7} all", k % 3 + 1) for k in range(n, n + 20)
                ]
                write(store, *some, writer=writer)
                events.extend(some)
                settled_graph(store)

        working = threads.submit(work)
        try:
            for key in (store.shards[0].keys.meta, store.keys.graph, store.shards[1].keys.meta):
                more = len(events) + 20
                until(lambda more=more: len(events) > more or working.done())
                cluster.move_slot(key, seconds=1)
        finally:
            stop.set()
        working.result()
        assert settled_graph(store) == graph_of(events)
        assert verify(store).differences == []


def test_a_worker_follows_a_failover_behind_one_address(kafka_server, prefix, tmp_path):
    with (
        OneAddress(tmp_path) as redis,
        Stream(kafka_server.address, redis.url, prefix, tmp_path) as stream,
    ):
        stream.cli.start_worker()
        stream.send(ROWS[:100])
        stream.settle()
        redis.fail_over(meanwhile=lambda: (stream.send(ROWS[100:200]), stream.settle()))
        stream.send(ROWS[200:])
        stream.settle(timeout=30)
        assert_export_equals_batch(stream.cli.export(), ROWS)


def test_a_worker_follows_sentinel_to_the_new_primary(kafka_server, prefix, tmp_path):
    with Pair(tmp_path) as pair, Sentinel(tmp_path / "sentinel", pair.primary) as sentinel:
        watcher = client_of(sentinel.wait_until_ready())
        with Commands(tmp_path, redis_url=sentinel.url) as cli:
            refusal = cli.run("status", code=1).stderr
        assert "watches: photos" in refusal
        assert "redis+sentinel://" in refusal

        url = f"redis+sentinel://127.0.0.1:1,{sentinel.address}/photos"
        with Stream(kafka_server.address, url, prefix, tmp_path) as stream:
            stream.cli.start_worker()
            until(
                lambda: (
                    [r["master-link-status"] for r in watcher.sentinel_slaves("photos")] == ["ok"]
                )
            )
            stream.send(ROWS[:150])
            stream.settle()
            faults.kill(pair.primary)
            stream.send(ROWS[150:])
            until(lambda: watcher.sentinel_master("photos")["port"] == pair.replica.port)
            stream.settle()
            assert_export_equals_batch(stream.cli.export(), ROWS)
