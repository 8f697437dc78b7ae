import threading
from itertools import count
from random import Random

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from placegraph.concepts.bulk import chunks
from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.events import Image
from placegraph.refresh import verify as verifying
from placegraph.refresh.loop import RefreshLoop
from placegraph.refresh.pace import Pace
from placegraph.refresh.settling import settle
from placegraph.refresh.verify import verify
from placegraph.refresh.verifying import pairs, published, tags
from placegraph.refresh.verifying import photos as reading
from placegraph.refresh.verifying.findings import MOST_NAMED, Difference
from placegraph.state.counters.entries import FIRST_AREA, PHOTOS, USERS, TagAmounts
from placegraph.state.counters.pairs import Pairs, page_of, tag_numbers
from placegraph.state.graph.published import read_snapshot
from placegraph.state.keys import user_key
from placegraph.state.photos.changes import Change
from placegraph.state.photos.plan import Plan, new_token
from placegraph.state.photos.writer import Writer
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support.events import delete, erase, graph_of, upload
from support.stores import settled_graph, write

EVENTS = [upload(n, 1, "pier sea" if n < 6 else "sea", 1 + n // 6, 1, range(10)) for n in range(30)]
PAGE = page_of(tag_numbers(["pier", "sea"]).min(keepdims=True))[0]


def command(name, slot, key, *arguments):
    return lambda store: store.connection.call(name, f"{store.prefix}:{{{slot}}}:{key}", *arguments)


def added(change):
    """Behind everybody's back: the shard's head stays."""

    def add(store):
        shard = store.shards[0]
        head, _ = shard.read([])
        shard.write(Plan(token=new_token(), is_repair=True), change)
        store.connection.call(
            "hset", shard.keys.meta, mapping={"sequence": head[0], "head": head[1]}
        )

    return add


def amount(tag, field, by):
    return added(Change(amounts=TagAmounts([tag], *np.array([[0], [field], [by]]))))


def pair(both, by):
    first, second = np.sort(tag_numbers(both.split()))[:, None]
    return added(Change(pairs=Pairs(first, second, np.array([by], np.int32))))


def lose_a_tag(store):
    for key in ("tag-entries", "tag-sums"):
        command("hdel", 0, key, "sea")(store)


DAMAGE = {
    "count": (amount("sea", USERS, 3), ("users", 33, 30)),
    "area": (amount("pier", FIRST_AREA + 2, 1), ("users in area 2", 1, 0)),
    "category": (amount("sea", 4, -30), ("category 4", 0, 30)),
    "rare tag": (amount("ghost", PHOTOS, 1), ("photos", 1, 0)),
    "lost tag": (lose_a_tag, ("photos", 0, 30)),
    "garbled tag": (command("hset", 0, "tag-entries", "sea", "?"), ("counters", "garbled")),
    "garbled sums": (command("hset", 0, "tag-sums", "ghost", "?"), ("counters", "garbled")),
    "pair": (pair("pier sea", -5), ("users", 1, 6)),
    "stray pair": (pair("ghost sea", 2), ("users", 2, 0)),
    "lost page": (command("delete", 0, f"page:{PAGE}"), ("users", 0, 6)),
    "garbled page": (command("rpush", 0, f"page:{PAGE}", "?"), ("pairs", "garbled")),
    "photos": (command("hset", 0, "meta", "photos", 7), ("photos", 7, 30)),
    "user index": (command("zrem", 0, "user-index", user_key("3")), (user_key("3"), None)),
    "image queue": (
        command("zadd", 0, "images-later", {"retry  a b": 1}),
        ("retry  a b", "queued"),
    ),
    "queued images": (command("hset", 0, "meta", "queued-stream", 2), ("queued-stream", 2, 0)),
    "lost concept": (command("hdel", "graph", "v1:graph", "pier"), ("published", False)),
    "stray concept": (command("hset", "graph", "v1:graph", "ghost", "{}"), ("published", True)),
    "lost place": (command("zrem", "graph", "v1:places", "pier#0"), ("pier#0", False)),
    "garbled concept": (command("hset", "graph", "v1:graph", "pier", "?"), ("users", None, 6)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_each_kind_of_damage_is_named_and_mended(connection, prefix, damage):
    store = Store.open_or_create(connection, prefix)
    write(store, *EVENTS)
    assert settled_graph(store).edges == [("pier", "sea")]
    assert verify(store).differences == []

    harm, named = DAMAGE[damage]
    harm(store)
    found = verify(store).differences
    assert named in [(one.what, one.found, one.expected)[: len(named)] for one in found]
    assert verify(store, repair=True).differences == found
    assert verify(store).differences == []
    assert settled_graph(store) == graph_of(EVENTS)


def test_no_false_alarm_while_events_flow_and_areas_move(store, monkeypatch):
    monkeypatch.setattr(verifying, "SECONDS_FOR_QUIET", 0)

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


class Meddler:
    """Writes something before a share of verify's reads of a shard, so that no two agree."""

    def __init__(self, store, seed):
        self.store, self.random, self.writer = store, Random(seed), Writer(store)
        self.writes, self._numbers, self._is_writing = 0, count(), False
        self.photos = []
        """Each shard's, after each write."""

    def between_reads(self, monkeypatch):
        read = Shard.read

        def meddled(shard, commands):
            if not self._is_writing and self.random.random() < 0.2:
                self._is_writing = True
                self.write()
                self._is_writing = False
            return read(shard, commands)

        monkeypatch.setattr(Shard, "read", meddled)

    def write(self):
        random, self.writes = self.random, self.writes + 1
        user, photo = f"m{random.randrange(25)}", random.randrange(3)
        tags = " ".join(random.sample(["sea", "a", "b", "c", f"rare{next(self._numbers)}"], 3))
        image = Image("x.jpg") if random.random() < 0.4 else None
        new = upload(
            user, photo, tags, random.randint(1, 5), 1, () if image else [3, 4], None, image
        )
        (event,) = random.choices([new, delete(user, photo), erase(user)], [8, 2, 1])
        results = {Image("x.jpg"): (5, 6)} if random.random() < 0.3 else None
        write(self.store, event, writer=self.writer, results=results)
        self.photos.append([status.photos for status in self.store.statuses()])


@pytest.mark.parametrize("seed", range(3))
def test_damage_is_found_exactly_and_mended_between_writes(store, monkeypatch, seed):
    meddler = Meddler(store, seed)
    write(store, *EVENTS)
    for _ in range(60):
        meddler.write()
    settle(store)
    del meddler.photos[:-1]
    amount("sea", USERS, 3)(store)
    pair("a sea", 2)(store)
    with monkeypatch.context() as patch:
        patch.setattr(verifying, "_wait_for_an_exact_version", lambda _: None)
        patch.setattr(verifying, "settle", lambda _: None)
        patch.setattr(chunks, "PHOTOS_A_CHUNK", 10)
        patch.setattr(reading, "_USERS_A_READ", 3)
        patch.setattr(tags, "TAGS_A_PASS", 20)
        patch.setattr(pairs, "_PHOTOS_A_PARTITION", 0.01)
        meddler.between_reads(patch)
        report = verify(store, repair=True)
    assert [(one.where, one.what, one.found - one.expected) for one in report.differences] == [
        ("shard 0 tag sea", "users", 3),
        ("shard 0 pair a sea", "users", 2),
    ]
    assert meddler.writes > 70
    by_shard = list(zip(*meddler.photos, strict=True))
    assert sum(map(min, by_shard)) <= report.photos <= sum(map(max, by_shard))
    after = verify(store)
    assert (after.differences, after.not_compared) == ([], [])


def test_a_later_version_is_compared_where_nothing_was_written_since(store, monkeypatch):
    write(store, *EVENTS)
    settle(store)
    pier = read_snapshot(store).concepts["pier"]
    read_version = published.read_version

    def after_a_write(store):
        monkeypatch.setattr(published, "read_version", read_version)
        write(store, upload("late", 1, "sea", 5, 1, range(10)))
        with RefreshLoop(store, Pace(max_drift=1)) as loop:
            loop.turn()
        damaged = msgspec.json.encode(replace(pier, photos=7))
        store.connection.call("hset", store.keys.graph, "pier", damaged)
        return read_version(store)

    monkeypatch.setattr(published, "read_version", after_a_write)
    report = verify(store)
    assert (report.photos, report.differences) == (30, [Difference("concept pier", "photos", 7, 6)])
    assert report.not_compared[-2:] == [
        "1 of the 2 concepts, which were being written",
        "related concepts, edges, meanings, bursts, the recognition model and the index of places",
    ]


def test_all_differences_are_counted_and_mended_though_few_are_named(connection, prefix):
    store = Store.open_or_create(connection, prefix)
    write(store, *(upload(n, 1, f"a{n} b{n}") for n in range(100)))
    settle(store)
    command("delete", 0, "tag-entries")(store)
    report = verify(store, repair=True)
    assert (len(report.differences), report.difference_count) == (MOST_NAMED, 200 * 3)
    assert verify(store).differences == []


def test_it_starts_again_when_the_log_breaks_but_not_for_ever(store, monkeypatch):
    write(store, *EVENTS)
    breaks, read_photos = [1], verifying.read_photos

    def after_an_unlogged_write(*arguments):
        if breaks and breaks.pop():
            store.shards[0].write(Plan(token=new_token(), is_repair=True))
        return read_photos(*arguments)

    monkeypatch.setattr(verifying, "read_photos", after_an_unlogged_write)
    assert (verify(store).differences, breaks) == ([], [])
    monkeypatch.setattr(verifying, "_MOST_STARTS", 2)
    breaks += [1, 1]
    with pytest.raises(PlacegraphError, match="lost track of the store's writes 2 times"):
        verify(store)
    assert not store.connection.call("exists", store.shards[0].keys.followers)


def test_an_image_that_fell_out_of_the_queue_is_put_back(store):
    write(store, upload("ana", 1, image=Image("x.jpg")))
    due = store.shard_of(user_key("ana")).keys.images_due
    ((member, _),) = store.connection.call("zpopmin", due)
    assert verify(store, repair=True).differences == [
        Difference(due, member.decode(), None, "queued")
    ]
    assert store.connection.call("zrange", due, 0, -1) == [member]
