import threading
from contextlib import closing

import pytest

from placegraph.concepts.errors import Outage
from placegraph.concepts.events import Image, ImageFailure
from placegraph.refresh.verify import verify
from placegraph.state.connection import Connection
from placegraph.state.keys import user_key
from placegraph.state.photos.writer import Batch, OffsetGap, Writer
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support import faults
from support.events import erase, graph_of, upload
from support.stores import counter_keys, everything_in, live_records, settled_graph, write
from support.topologies import Cluster


@pytest.fixture
def lone(own_redis):
    """A store with one shard, on a Redis of its own."""
    with closing(Connection(own_redis.url)) as connection:
        yield Store.open_or_create(connection)


def around_writes(monkeypatch, wrapper):
    real = Shard.write
    monkeypatch.setattr(Shard, "write", lambda *args: wrapper(lambda: real(*args)))


def offsets(store):
    return [status.offsets["p"] for status in store.statuses()]


def test_a_call_that_redis_runs_twice_counts_once(store, monkeypatch):
    around_writes(monkeypatch, lambda call: (call(), call())[1])
    write(store, upload("ana", 1, categories=[3]))
    counts = store.counts("bridge")
    assert (counts.users, counts.photos, counts.categories) == (1, 1, {3: 1})


def test_a_write_whose_reply_was_lost_counts_once(store, monkeypatch):
    def lose_the_reply(call):
        call()
        raise Outage("Redis", "timeout")

    writer, batch = Writer(store), Batch([upload("ana", 1)])
    around_writes(monkeypatch, lose_the_reply)
    with pytest.raises(Outage):
        writer.write(batch)
    monkeypatch.undo()
    writer.write(batch)
    assert store.counts("bridge").photos == 1


def test_writers_that_race_for_the_same_users_lose_nothing(store):
    events = [upload(n % 7, n, f"t{n % 5} t{n % 3}x", n % 11 + 1, n % 13) for n in range(600)]

    def work(mine):
        writer = Writer(store)
        for start in range(0, len(mine), 10):
            write(store, *mine[start : start + 10], writer=writer)

    threads = [threading.Thread(target=work, args=[events[n::2]]) for n in (0, 1, 0)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert settled_graph(store) == graph_of(events)
    assert verify(store).differences == []


def test_a_writer_that_always_loses_the_race_does_not_starve(lone, monkeypatch):
    rival, real, rounds = Writer(lone), Shard.write, []

    def let_the_rival_in_first(shard, plan, *rest):
        if not rival._lock.locked() and not lone.connection.call("exists", shard.keys.hold):
            rounds.append(write(lone, upload("ana", f"rival{len(rounds)}"), writer=rival))
            assert len(rounds) < 10
        return real(shard, plan, *rest)

    monkeypatch.setattr(Shard, "write", let_the_rival_in_first)
    assert write(lone, upload("ana", 1)) == {"uploaded": 1}


def test_a_batch_after_a_hole_is_refused_and_an_overlap_is_not(store):
    for shard in store.shards:
        shard.begin_at({"p": 0})
    write(store, upload("ana", 1), spans={"p": (0, 10)})
    with pytest.raises(OffsetGap):
        write(store, upload("ana", 2), spans={"p": (11, 20)})
    assert (offsets(store), len(live_records(store))) == ([10, 10], 1)
    write(store, spans={"p": (3, 7)})
    assert offsets(store) == [10, 10]
    write(store, spans={"p": (5, 2**50)})
    assert offsets(store) == [2**50, 2**50]


def test_the_cache_is_not_fooled_by_a_redis_that_lost_its_last_writes(lone, own_redis):
    writer, event = Writer(lone), upload("ana", 2)
    write(lone, upload("ana", 1), writer=writer)
    size = faults.log_size(own_redis)
    write(lone, event, writer=writer)
    faults.restart_with_log_cut_at(own_redis, size)
    write(lone, upload("ana", 3))  # a counted revision would now be the cached one again
    assert write(lone, event, writer=writer) == {"uploaded": 1}
    assert lone.counts("bridge").photos == 3


def test_offsets_never_cover_an_earlier_step_that_was_lost(lone, own_redis, monkeypatch):
    lone.shards[0].begin_at({"p": 0})
    size, calls = faults.log_size(own_redis), []

    def lose_the_first_step(call):
        calls.append(call())
        if len(calls) == 1:
            assert offsets(lone) == [0]
            faults.restart_with_log_cut_at(own_redis, size)
        return calls[-1]

    around_writes(monkeypatch, lose_the_first_step)
    events = [upload(user, 1) for user in range(6)]
    write(lone, *events, spans={"p": (0, 6)}, writer=Writer(lone, step_budget=1000))
    assert (offsets(lone), len(live_records(lone))) == ([6], 6)


@pytest.mark.redis_only
def test_a_full_redis_is_an_outage_and_takes_nothing(lone):
    writer, batch = Writer(lone), Batch([upload("ana", 1)])
    lone.connection.call("config_set", "maxmemory", 1)
    with pytest.raises(Outage, match="maxmemory"):
        writer.write(batch)
    assert counter_keys(lone) == []
    lone.connection.call("config_set", "maxmemory", 0)
    writer.write(batch)
    assert lone.counts("bridge").photos == 1


def test_more_values_than_lua_can_unpack_go_in_one_call(lone):
    writer = Writer(lone)
    for _ in range(2):  # the second time, it reads the records that it replaces
        write(lone, *(upload("ana", n, f"a t{n}") for n in range(9000)), writer=writer)
    assert lone.counts("a").photos == 9000
    write(lone, erase("ana"))
    assert (lone.statuses()[0].writes, counter_keys(lone)) == (3, [])


def test_an_upload_reads_only_its_own_record_once_the_user_is_known(lone, monkeypatch):
    writer = Writer(lone)
    write(lone, *(upload("ana", n) for n in range(50)), writer=writer)
    monkeypatch.delattr(Shard, "stored_photos")
    write(lone, upload("ana", 7, "pier"), upload("ana", 50), writer=writer)
    assert [lone.counts(tag).photos for tag in ("bridge", "pier")] == [50, 1]


def test_an_erasure_that_stopped_half_way_is_finished_by_another(lone, monkeypatch):
    write(lone, *(upload("ana", n) for n in range(50)))

    def die_after(call):
        call()
        raise KeyboardInterrupt

    around_writes(monkeypatch, die_after)
    with pytest.raises(KeyboardInterrupt):
        write(lone, erase("ana"), writer=Writer(lone, step_budget=2500))
    monkeypatch.undo()
    assert 0 < len(live_records(lone)) < 50
    Writer(lone).finish_erasures()
    assert (live_records(lone), lone.statuses()[0].erasing) == ({}, 0)


def test_erasure_leaves_nothing_but_a_hashed_marker(lone):
    image, dead = Image("secret-image.jpg"), Image("secret-dead-link.jpg")
    theirs = [
        upload("secret-user", "secret-1", "secrettag bridge", image=image),
        upload("secret-user", "secret-2", "bridge", image=dead),
        upload("secret-user", "secret-3", ""),
    ]
    write(lone, *theirs, upload("bo", 1), results={image: (1,), dead: ImageFailure("missing", "")})
    settled_graph(lone)
    for secret in ("secret-user", "secret-1", "secret-3", "secrettag", "secret-dead-link"):
        assert secret in everything_in(lone.connection)
    write(lone, erase("secret-user"))
    write(lone, *theirs)
    settled_graph(lone)
    assert "secret" not in everything_in(lone.connection)
    fields = lone.connection.call(
        "hkeys", lone.shards[0].keys.user_prefix + user_key("secret-user")
    )
    assert sorted(fields) == [b"erased", b"revision"]


def test_the_same_code_runs_on_a_cluster_that_forgets_its_scripts(tmp_path):
    events = [upload(n % 40, n, f"t{n % 3} all", n % 3 + 1, 5, range(10)) for n in range(200)]
    with Cluster(tmp_path) as cluster, closing(Connection(cluster.url)) as connection:
        store = Store.open_or_create(connection)
        write(store, *events[:100])
        connection.call("script_flush")
        write(store, *events[100:])
        assert len(store.shards) == 16
        assert settled_graph(store) == graph_of(events)
        assert verify(store).differences == []
        assert all(
            connection.call("dbsize", target_nodes=n) for n in connection.call("get_primaries")
        )
