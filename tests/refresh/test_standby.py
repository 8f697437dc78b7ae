"""A warm standby, those who give way to it, and the pace in a backlog."""

from contextlib import ExitStack

import pytest

from placegraph.concepts.method import Method
from placegraph.refresh import loop
from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.mirror import Mirror
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.refresh.settling import settle
from placegraph.refresh.verify import verify
from placegraph.state.graph.public import Totals
from placegraph.state.graph.published import read_snapshot, read_version
from placegraph.state.graph.standby import has_standby
from support.events import delete, graph_of, upload
from support.stores import settled_graph, write

EAGER = Pace(quiet_seconds=0, meaning_seconds=60)


def town(tag, lat, users=range(6)):
    return [upload(user, tag, tag, lat * 1_000_000 + user, user + 1, range(10)) for user in users]


def towns(numbers):
    return [event for n in numbers for event in town(f"t{n}", n)]


@pytest.fixture
def new_loop(store, monkeypatch):
    monkeypatch.setattr(loop, "_SECONDS_BETWEEN_SIGNS", 0)
    with ExitStack() as stack:
        yield lambda pace=EAGER, **how: stack.enter_context(RefreshLoop(store, pace, **how))


def test_a_standby_follows_recuts_in_silence_and_takes_over_without_loading(
    store, new_loop, monkeypatch
):
    events = towns(range(1, 9))
    write(store, *events)
    leader, standby = new_loop(is_dedicated=True), new_loop(is_dedicated=True)
    leader.turn(), standby.turn()
    monkeypatch.setattr(Mirror, "__init__", None)
    for more in (towns(range(20, 40)), [delete(0, "t1"), delete(1, "t1")]):
        write(store, *more)
        events += more
        before = read_version(store), store.statuses()
        standby.turn()
        assert (read_version(store), store.statuses()) == before
        leader.turn()
    assert (leader.is_leading, standby.is_leading, has_standby(store)) == (True, False, True)

    last = read_snapshot(store)
    leader.__exit__()
    standby.turn()
    first = read_snapshot(store)
    assert (standby.is_leading, has_standby(store)) == (True, False)
    assert (first.version.predecessor, first.graph) == (last.version.id, graph_of(events))
    assert (first.version.exact_cuts, first.version.exact_meanings) == (True, True)
    assert store.connection.call("xrevrange", store.keys.changes)[0][1][b"changes"] == b"[]"

    write(store, *town("north", 50))
    standby.turn()
    assert read_snapshot(store).graph == graph_of(events + town("north", 50))
    monkeypatch.undo()
    assert verify(store).differences == []


def test_a_standby_that_trails_leaves_an_exact_version_alone(store, new_loop):
    write(store, *towns(range(1, 9)))
    slow = Pace(quiet_seconds=0, meaning_seconds=0)
    leader, standby = new_loop(), new_loop(slow, is_dedicated=True)
    leader.turn(), standby.turn()
    exact = read_version(store)
    leader.__exit__()
    standby.turn()
    assert standby.is_settling
    while standby.is_settling:
        assert read_version(store) == exact
        standby.turn()
    assert read_version(store).exact_meanings


def test_plain_workers_stay_cold_and_give_way_to_a_warm_standby(store, new_loop):
    write(store, *town("a", 1))
    plain, other, dedicated = new_loop(), new_loop(), new_loop(is_dedicated=True)
    plain.turn(), other.turn()
    assert (plain.is_warm, other.is_warm) == (True, False)
    dedicated.turn(), plain.turn(), other.turn(), plain.turn()
    assert (plain.is_leading, plain.is_warm, other.is_leading) == (False, False, False)
    dedicated.turn()
    assert dedicated.is_leading

    dedicated.__exit__()
    write(store, *town("b", 2))
    plain.turn()
    assert read_snapshot(store).concepts.keys() == {"a", "b"}


def test_a_standby_starts_again_with_new_thresholds(store, new_loop):
    events = town("six", 1) + town("nine", 2, range(9))
    write(store, *events)
    leader, standby = new_loop(is_dedicated=True), new_loop(is_dedicated=True)
    leader.turn(), standby.turn()
    store.change_thresholds({"min_users": 8})
    leader.__exit__()
    standby.turn()
    assert read_snapshot(store).graph == graph_of(events, Method(min_users=8))


def test_a_backlog_gets_few_rounds_but_a_block_or_a_trickle_does_not_wait(store):
    refresher = Refresher(store, "ours", Pace(backlog_rate=10))
    assert refresher.refresh(0, is_behind=True)
    write(store, *towns(range(1, 20)))
    assert not refresher.refresh(1, is_behind=True)
    assert refresher.refresh(1, is_behind=False)

    write(store, *towns(range(20, 40)))
    assert not refresher.refresh(2, is_behind=True)
    store.change_blocked(add=["t1"])
    assert refresher.refresh(2, is_behind=True)

    write(store, *town("few", 41))
    assert refresher.refresh(3, is_behind=True)
    write(store, *(upload(n, "many") for n in range(700)))
    assert refresher.refresh(3 + 65, is_behind=True)


def test_the_totals_follow_the_concepts(store, new_loop):
    write(store, *towns(range(1, 9)))
    settled_graph(store)
    refresher = new_loop()
    for more in (towns(range(9, 12)), [delete(0, "t1"), delete(1, "t1")]):
        write(store, *more)
        refresher.turn()
        snapshot = read_snapshot(store)
        assert snapshot.version.totals == Totals().after(snapshot.concepts.values())
    assert (snapshot.version.totals.concepts, snapshot.version.totals.edges) == (
        10,
        len(snapshot.graph.edges),
    )


def test_a_command_need_not_wait_for_a_worker_to_make_its_change_exact(store, new_loop):
    write(store, *towns(range(1, 9)))
    worker = new_loop(Pace(meaning_seconds=0))
    worker.turn()
    store.change_blocked(add=["t1"])
    worker.turn()
    assert not settle(store, wait_for_exact=False).exact_meanings
    worker.__exit__()
    assert settle(store, wait_for_exact=False).exact_meanings
