import threading
from contextlib import closing, contextmanager

import pytest

from placegraph.concepts.method import Method
from placegraph.concepts.steps import verdicts
from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.mirror import Mirror
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.state.connection import Connection
from placegraph.state.graph.high_water import raise_high_water
from placegraph.state.graph.published import Fenced, read_snapshot, read_version
from placegraph.state.log import Diverged
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support import faults
from support.events import graph_of, upload
from support.stores import settled_graph, write
from support.waiting import until


def town(tag, lat, users=range(6)):
    return [upload(user, tag, tag, lat * 1_000_000 + user, user + 1, range(10)) for user in users]


def leading(store, token="ours"):
    store.connection.call("set", store.keys.lease, token)
    return Refresher(store, token, Pace())


def test_only_changed_tags_are_recomputed(store, monkeypatch):
    write(store, *(event for n in range(1, 30) for event in town(f"t{n}", n)))
    refresher = leading(store)
    refresher.refresh(0)
    judged, real = [], verdicts.judge
    monkeypatch.setattr(
        verdicts, "judge", lambda counts, m: judged.append(counts.users) or real(counts, m)
    )
    assert not refresher.refresh(0)
    write(store, *town("t3", 3, users=[6]))
    assert refresher.refresh(0)
    assert judged == [7]


def test_cuts_trail_a_little_while_events_flow_and_settle_when_it_is_quiet(store):
    events = [event for n in range(1, 30) for event in town(f"t{n}", n)]
    write(store, *events)
    refresher = leading(store)
    refresher.refresh(0)
    first = read_version(store)

    few, many = town("north", 50), town("far", 60, range(20))
    write(store, *few)
    refresher.refresh(10)
    second = read_version(store)
    assert (second.cuts, second.exact_cuts) == (first.cuts, False)
    assert (second.number, second.predecessor) == (2, first.id)
    refresher.refresh(12)
    assert read_snapshot(store).graph == graph_of(events + few)

    write(store, *many)
    refresher.refresh(12)
    assert read_version(store).cuts == graph_of(events + few + many).cuts


def test_a_refresher_that_lost_its_lease_publishes_nothing(store):
    old = leading(store, "old")
    store.connection.call("set", store.keys.lease, "new")
    with pytest.raises(Fenced):
        old.refresh(0)
    assert read_version(store) is None


def test_a_recut_that_stopped_between_shards_is_made_whole(store, monkeypatch):
    events = town("a", 1, range(20)) + town("b", 2, range(20))
    write(store, *events)
    real = Shard.write

    def die_after(*arguments):
        real(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(Shard, "write", die_after)
    with pytest.raises(KeyboardInterrupt):
        Mirror(store).recut()
    monkeypatch.undo()
    assert len({status.cuts for status in store.statuses()}) == 2
    more = town("c", 3, range(20))
    write(store, *more)
    assert settled_graph(store) == graph_of(events + more)


def test_a_history_that_redis_lost_is_noticed_even_if_it_has_grown_back(own_redis):
    with closing(Connection(own_redis.url)) as connection:
        store = Store.open_or_create(connection)
        write(store, upload("ana", 1))
        mirror = Mirror(store)
        size = faults.log_size(own_redis)
        write(store, upload("ana", 2))
        assert dict(mirror.counts(["bridge"]))["bridge"].photos == 2
        faults.restart_with_log_cut_at(own_redis, size)
        write(store, upload("bo", 1, "other"))
        with pytest.raises(Diverged):
            mirror.catch_up()


def test_nothing_is_published_below_the_floor(store):
    for shard in store.shards:
        shard.begin_at({"p": 0})
    raise_high_water(store.connection, store.prefix, {"p": 10})
    refresher = leading(store)
    write(store, *town("a", 1), spans={"p": (0, 9)})
    assert not refresher.refresh(0)
    write(store, spans={"p": (9, 10)})
    assert refresher.refresh(0)
    assert read_version(store).offsets == {"p": 10}


@pytest.fixture
def loads(monkeypatch):
    """Grows each time that a refresher starts from the photos."""
    calls, real = [], Mirror.__init__
    monkeypatch.setattr(Mirror, "__init__", lambda *args: (calls.append(1), real(*args))[1])
    return calls


@contextmanager
def refreshing(store):
    with RefreshLoop(store, Pace(round_seconds=0.02, quiet_seconds=0)) as loop:
        thread = threading.Thread(target=loop.run)
        thread.start()
        try:
            yield
        finally:
            loop.stop.set()
            thread.join()


def published_photos(store):
    version = read_version(store)
    return version and version.photos


def test_a_load_outlasts_more_writes_than_the_log_keeps(store, loads, monkeypatch):
    monkeypatch.setattr("placegraph.state.shard.LOG_LENGTH", 5)
    write(store, *town("a", 1))
    real, more = Shard.scan_rows, [upload(n, "more") for n in range(500)]

    def scan_while_others_write(shard):
        while more:
            write(store, more.pop())
        return real(shard)

    monkeypatch.setattr(Shard, "scan_rows", scan_while_others_write)
    with refreshing(store):
        until(lambda: published_photos(store) == 506)
    assert len(loads) == 1


@pytest.mark.parametrize("outage", [pytest.param("full", marks=pytest.mark.redis_only), "down"])
def test_a_refresher_keeps_its_state_through_an_outage(own_redis, loads, outage, monkeypatch):
    real, began = verdicts.judge, threading.Event()

    def begin_the_outage_in_mid_round(*arguments):
        if not began.is_set():
            store.connection.call("delete", store.keys.lease)  # as if it had been a long one
            if outage == "full":
                store.connection.call("config_set", "maxmemory", 1)
            else:
                faults.log_size(own_redis)
                faults.kill(own_redis)
            began.set()
        return real(*arguments)

    with closing(Connection(own_redis.url)) as connection:
        store = Store.open_or_create(connection)
        write(store, *town("a", 1))
        with refreshing(store):
            until(lambda: published_photos(store) == 6)
            monkeypatch.setattr(verdicts, "judge", begin_the_outage_in_mid_round)
            write(store, *town("b", 2))
            assert began.wait(30)
            threading.Event().wait(1.5)  # several tries
            if outage == "full":
                connection.call("config_set", "maxmemory", 0)
            else:
                faults.revive(own_redis)
            until(lambda: published_photos(store) == 12)
    assert len(loads) == 1


def test_a_refresher_remembers_the_last_offsets_when_redis_does_not(own_redis):
    with closing(Connection(own_redis.url)) as connection:
        store = Store.open_or_create(connection)
        store.shards[0].begin_at({"p": 0})
        with RefreshLoop(store, Pace()) as loop:
            loop.turn()
            size = faults.log_size(own_redis)
            write(store, *town("a", 1), spans={"p": (0, 10)})
            loop.turn()
            faults.restart_with_log_cut_at(own_redis, size)
            for end, published in ((5, 0), (10, 10)):
                write(store, spans={"p": (0, end)})
                loop.turn(), loop.turn()
                assert read_version(store).offsets == {"p": published}


def test_a_household_is_not_given_away_by_the_cuts(store):
    write(store, *(upload(user, 1, "home", 51_501_234, -123_456) for user in range(5)))
    assert {51_501_234, -123_456}.isdisjoint(settled_graph(store).cuts)
    assert {51_501_500, -123_500} <= set(read_version(store).cuts)


def test_new_thresholds_arrive_as_one_version(store):
    events = town("six", 1) + town("nine", 2, range(9))
    write(store, *events)
    assert settled_graph(store).concepts.keys() == {"six", "nine"}
    before = read_version(store).number
    store.change_thresholds({"min_users": 8})
    leading(store).refresh(0)
    assert read_version(store).number == before + 1
    assert read_snapshot(store).graph == graph_of(events, Method(min_users=8))
    assert list(read_snapshot(store).concepts) == ["nine"]
