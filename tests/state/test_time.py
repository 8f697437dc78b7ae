"""Bursts, seasons and retention in a live store, with the day passed in."""

from collections import Counter
from contextlib import closing
from random import Random

import pytest
from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.events import Upload
from placegraph.concepts.time.days import DAY_SECONDS
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.refresh.settling import settle
from placegraph.refresh.verify import verify
from placegraph.state.connection import Connection
from placegraph.state.graph.published import read_snapshot
from placegraph.state.graph.standing import is_current
from placegraph.state.photos.expiry import expire
from placegraph.state.photos.horizon import IDLE_DAYS
from placegraph.state.photos.user_data import ban_user, read_user
from placegraph.state.photos.writer import Batch, Writer
from placegraph.state.reader import GraphReader
from placegraph.state.store import Store
from support.events import delete, erase, from_file, upload
from support.stores import everything_in, live_records, write

START = 18_000
DAY = DAY_SECONDS * 10**6


def taken(day, user, photo_id, tags="bridge", sent=None, tick=0, **fields):
    event = upload(user, photo_id, tags, at=(sent or day) * DAY + tick, **fields)
    return replace(event, photo=event.photo and replace(event.photo, day=day))


class Life:
    """Events in their true order. Some arrive a round late."""

    def __init__(self, seed):
        self.random, self.events, self.arrived = Random(seed), [], []
        self._on_the_way, self._late = [], []

    def until(self, today, days):
        random = self.random
        for day in range(today - days + 1, today + 1):
            for _ in range(4):
                self._upload(day, day, "town" + " snow" * (day % 365 < 60))
            if random.random() < 0.04:
                tags = random.choice(["fair", "flood", "flood sandbags"])
                for _ in range(random.randint(5, 9)):
                    self._upload(day, day, tags)
            for old in random.sample(self.events[-150:], 1):
                self._change(old, day)
        random.shuffle(self._on_the_way)
        late = len(self._on_the_way) // 10
        some, self._late = self._late + self._on_the_way[late:], self._on_the_way[:late]
        self._on_the_way = []
        self.arrived += some
        return some

    def _upload(self, day, sent, tags, user=None, photo_id=None):
        random, number = self.random, len(self.events)
        where = {"lat": 45_000_000 + random.randrange(-9000, 9000), "lon": 7_100_000}
        user = random.randrange(60) if user is None else user
        self._add(taken(day, user, photo_id or number, tags, sent, number, **where))

    def _change(self, old, day):
        at, chance = day * DAY + len(self.events), self.random.random()
        if chance < 0.03:
            self._add(erase(old.user, at))
        elif isinstance(old, Upload) and chance < 0.5:
            self._add(delete(old.user, old.id, at))
        elif isinstance(old, Upload):
            earlier = self.random.choice([0, day, day - 20, day - 400])
            self._upload(earlier, day, self.random.choice(["", "fair town"]), old.user, old.id)

    def _add(self, event):
        self.events.append(event)
        self._on_the_way.append(event)

    def photos(self, today, window):
        first = today - window if window else 0
        recent = [
            one
            for one in history.live_uploads(self.arrived)
            if (one.photo.day or one.stamp.micros // DAY) >= first
        ]
        return history.live_photos(recent)


@pytest.mark.parametrize("window", [0, 250])
def test_the_stream_equals_the_batch_as_the_days_go_by(connection, prefix, window):
    store = Store.open_or_create(
        connection, prefix, shards=2, retention_days=window, splits=1, peak_areas=2
    )
    life, writer, seen = Life(window), Writer(store, step_budget=20_000), Counter()
    connection.call("set", store.keys.lease, "ours")
    refresher = Refresher(store, "ours", Pace(meaning_seconds=60, quiet_seconds=0))
    reader, known = GraphReader(connection.client, prefix), set()
    for today in range(START, START + 700, 14):
        steps = [
            lambda t=today: expire(store, t),
            lambda t=today: seen.update(write(store, *life.until(t, 14), writer=writer)),
        ]
        for step in life.random.sample(steps, 2):
            step()
            refresher.refresh(0)
        store.change_blocked(**{life.random.choice(["add", "remove", "remove"]): ["flood"]})
        while refresher.refresh(0):
            pass
        photos, blocked = life.photos(today, window), store.settings.blocked
        graph = read_snapshot(store).graph
        assert graph == batch.compute_graph(photos, store.method, blocked=blocked)
        assert reader.bursts() == batch.compute_bursts(photos, blocked)
        update = reader.poll()
        for change in update.bursts:
            seen[change.change] += 1
            known = known - {change.id} if change.change == "retired" else known | {change.id}
        known = {one.id for one in reader.bursts()} if update.changes is None else known
        assert known == {one.id for one in reader.bursts()}
        seen["seasons"] += any(concept.months for concept in graph.concepts.values())
    assert verify(store).differences == []
    wanted = ["added", "changed", "retired", "seasons", "deleted", "erased", "outdated"]
    assert all(seen[one] >= 3 for one in wanted + ["expired"] * bool(window)), seen


def test_the_store_stops_growing(own_redis, prefix):
    with closing(Connection(own_redis.url)) as connection:
        store, sizes = Store.open_or_create(connection, prefix, retention_days=5), []
        for day in range(START, START + 50):
            expire(store, day)
            users = [f"{day}x{n}" for n in range(10)]
            write(store, *(taken(day, user, 1, f"town own{user}") for user in users))
            write(
                store,
                taken(day, users[0], 2, ""),
                delete(users[1], 1, day * DAY + 1),
                delete(day, 1, day * DAY),
            )
            (shard,) = store.shards
            tags = connection.call("hlen", shard.keys.entries)
            pages = connection.scan(shard.keys.page_prefix)
            assert len(pages) <= 6 * 9
            sizes.append((tags, connection.call("dbsize") - len(pages)))
        assert max(sizes[30:]) <= max(sizes[:10]) < (60, 80)
        settle(store, today=START + 100)
        assert "own" not in everything_in(connection)
        assert not connection.scan(store.shards[0].keys.user_prefix)
        assert not list(store.shards[0].user_pages())


def test_a_hidden_photo_expires_too_and_a_timeless_one_goes_by_its_event(store):
    write(store, taken(START, "ana", 1), taken(0, "bo", 1, sent=START + 5))
    ban_user(store, "ana", True)
    store.change_thresholds({"retention_days": 10})
    settle(store, today=START + 15)
    assert (read_user(store, "ana")[0], len(live_records(store))) == ([], 1)
    settle(store, today=START + 16)
    assert live_records(store) == {}


def test_a_writer_hears_of_a_new_horizon_and_still_answers_an_upload_from_beyond_it(store):
    writer, sent = Writer(store), []
    store.change_thresholds({"retention_days": 10})
    expire(store, START)
    assert write(store, taken(START - 5, "ana", 1), writer=writer) == {"uploaded": 1}
    expire(store, START + 6)
    old = taken(START - 5, "ana", 2, sent=START + 6)
    batch = Batch([old])
    batch.answers_topic, batch.send_answers = "answers", sent.extend
    writer.write(batch)
    assert (batch.total_outcomes(), live_records(store)) == ({"expired": 1}, {})
    assert sent[-1].photo == old.photo


def test_it_is_not_settled_until_a_new_window_is_swept(store):
    version = settle(store, today=START)
    store.change_thresholds({"retention_days": 10})
    refresher = Refresher(store, "ours", Pace(quiet_seconds=0))
    while refresher.refresh(0):
        version = refresher.version
    assert not is_current(version, store, store.statuses())
    expire(store, START)
    assert is_current(version, store, store.statuses())


def test_an_old_dump_cannot_bring_back_what_a_forgotten_tombstone_removed(store):
    def dump(run, day=0):
        (row,) = from_file(run, taken(day, "ana", 1, sent=1))
        return replace(row, stamp=row.stamp._replace(micros=(START + run) * DAY))

    store.change_thresholds({"retention_days": 10})
    expire(store, START)
    assert write(store, dump(1)) == {"uploaded": 1}
    write(store, delete("ana", 1, (START + 2) * DAY))
    expire(store, START + 20)
    assert read_user(store, "ana")[0] == []
    assert write(store, dump(20)) == {"withheld": 1}
    assert write(store, dump(21, day=START)) == {"expired": 1}
    assert read_user(store, "ana")[0] == []


@pytest.mark.parametrize("is_late", [False, True])
def test_an_upload_that_never_counted_is_forgotten_and_a_retraction_never_is(store, is_late):
    expire(store, START)
    first, retraction = taken(START - 99, "ana", "real"), taken(START - 98, "ana", "real", "")
    for event in (retraction, first) if is_late else (first, retraction):
        write(store, event)
    write(store, taken(START - 98, "ana", "idle", ""), taken(START, "bo", "idle", ""))
    write(store, *from_file(1, upload("bo", "row", "")))

    def kept(today):
        expire(store, today)
        return [one.id for user in ("ana", "bo") for one in read_user(store, user)[0]]

    assert kept(START + IDLE_DAYS) == ["idle", "real", "idle", "row"]
    assert kept(START + IDLE_DAYS + 1) == ["real"]
    assert write(store, first) == {"outdated": 1}
