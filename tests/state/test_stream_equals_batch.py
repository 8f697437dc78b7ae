"""Whatever happens on the way, the settled graph is the batch computation of the events."""

import secrets
from collections import Counter
from contextlib import closing, suppress
from random import Random

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.errors import Outage
from placegraph.concepts.events import Basis
from placegraph.concepts.tags import spellings_of
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.refresh.verify import verify
from placegraph.state.connection import Connection
from placegraph.state.graph.published import read_snapshot, read_version
from placegraph.state.keys import shard_number, user_key
from placegraph.state.log import Diverged
from placegraph.state.photos.user_data import ban_user
from placegraph.state.photos.writer import Writer
from placegraph.state.reader import GraphReader
from placegraph.state.store import Store
from support import faults
from support.events import delete, erase, from_file, produced, upload
from support.meanings import assert_meanings_agree
from support.stores import counter_keys, write
from support.topologies import Cluster

# Low thresholds, so that a few dozen photos make and unmake concepts and edges.
SETTINGS = {"top_categories": 4, "splits": 2, "min_users": 2, "peak_users": 2, "peak_areas": 2}
SETTINGS |= {"min_classified": 2, "min_place_users": 2}
USERS, PHOTOS = range(6), range(4)
TAGS = ("arch", "arches", "bridge", "orvapark", "orvafalls")
PARTITIONS = ("uploads:0", "uploads:1")
LOOKS = ((), (1, 2, 3, 4), (1, 2, 3, 5), (3, 4, 5, 6), (5, 6, 7, 8))

randoms = st.randoms(use_true_random=True)


class Machine(RuleBasedStateMachine):
    def __init__(self, connection, seen):
        super().__init__()
        seen["runs"] += 1
        chosen = SETTINGS | {"edges": "paper" if seen["runs"] % 2 else "things"}
        self.store = Store.open_or_create(connection, secrets.token_hex(8), shards=3, **chosen)
        self.banned = set()
        connection.call("set", self.store.keys.lease, "ours")
        # One writer is ordinary. The other forgets everything, and takes many steps for a batch.
        self.writers = [Writer(self.store), Writer(self.store, cache_bytes=0, step_budget=2000)]
        self.seen = seen
        self.events, self.edges, self.now = [], set(), 0
        self.streamed, self.files, self.offset, self.offsets_read = [], [], 0, Counter()
        for shard in self.store.shards:
            shard.begin_at(dict.fromkeys(PARTITIONS, 0))
        self.reader = GraphReader(connection.client, self.store.prefix)
        self.replace_the_refresher()

    def make_event(self, random):
        # Times are distinct, and run up to thirty events behind.
        self.now += 1
        at = (self.now - random.choice([0, 0, random.randrange(30)])) * 10_000 + self.now
        user, photo, kind = random.choice(USERS), random.choice(PHOTOS), random.random()
        if kind < 0.04:
            return erase(user, at)
        if kind < 0.2:
            return delete(user, photo, at)
        tags = " ".join(random.sample(TAGS, random.choice([0, 1, 2, 2, 3, 3])))
        lat, lon = (random.choice([-1, 1, 2]) * 1000 + random.randrange(3) for _ in range(2))
        event = upload(user, photo, tags, lat, lon, random.choice(LOOKS), at)
        if event.photo and random.random() < 0.7:
            typed = spellings_of(event.photo.tags, tags.upper().split())
            event = replace(event, photo=replace(event.photo, spellings=typed))
        return event

    @rule(random=randoms, count=st.integers(1, 25))
    def new_events(self, random, count):
        """Half have a date. The others have the time of a producer whose clock may be behind."""
        events = []
        for event in (self.make_event(random) for _ in range(count)):
            basis = random.choice([Basis.DATED, Basis.STREAM])
            events.append(produced(event, self.now, int(event.user) % 2, basis))
        self.events += events
        self.streamed += events
        spans = dict.fromkeys(PARTITIONS, (self.offset, self.now + 1))
        self.offset = self.now + 1
        self.seen.update(
            write(self.store, *events, writer=random.choice(self.writers), spans=spans)
        )

    @rule(random=randoms, count=st.integers(1, 25), is_new=st.booleans())
    def ingest_an_undated_file(self, random, count, is_new):
        if is_new or not self.files:
            self.files.append([self.make_event(random) for _ in range(count)])
        self.now += 1
        rows = from_file(self.now, *(self.files[-1] if is_new else random.choice(self.files)))
        self.events += rows
        self.seen.update(write(self.store, *rows, writer=random.choice(self.writers)))
        self.seen["files run again"] += not is_new

    @precondition(lambda self: self.streamed)
    @rule(random=randoms)
    def duplicates(self, random):
        events = random.choices(self.streamed, k=8)
        assert write(self.store, *events, writer=random.choice(self.writers)) == {"outdated": 8}

    @precondition(lambda self: self.offsets_read.total())
    @rule(number=st.integers(0, 2))
    def empty_a_shard(self, number):
        """Nothing is published until it has had everything again."""
        store, version = self.store, read_version(self.store)
        faults.empty_shard(store.connection, store.prefix, number)
        with suppress(Diverged):
            assert not self.refresher.refresh(self.clock)
        self.replace_the_refresher()
        assert not self.refresher.refresh(self.clock)
        assert read_version(store) == version
        store.shards[number].begin_at(dict.fromkeys(PARTITIONS, 0))
        theirs = [e for e in self.events if shard_number(user_key(e.user), 3) == number]
        for user in self.banned:  # as the ledger would
            ban_user(store, user, True)
        write(store, *theirs, spans=dict.fromkeys(PARTITIONS, (0, self.offset)))
        self.seen["shards emptied"] += 1

    @rule(tags=st.sets(st.sampled_from(TAGS), max_size=1))
    def block(self, tags):
        self.store.change_blocked(add=tags, remove=set(TAGS) - tags)

    @rule(users=st.sets(st.sampled_from(USERS).map(str), max_size=1))
    def ban(self, users):
        for user in self.banned ^ users:
            self.seen["bans lifted"] += (
                bool(ban_user(self.store, user, user in users)) and user not in users
            )
        self.banned = users

    @rule(trim=st.booleans())
    def follow_the_feed(self, trim):
        if trim:
            self.store.connection.call(
                "xtrim", self.store.keys.changes, maxlen=1, approximate=False
            )
        had_a_copy = self.reader.current is not None
        if (update := self.reader.poll()) and had_a_copy:
            self.seen["fell behind" if update.changes is None else "followed"] += 1
        assert self.reader.current == self.reader.snapshot()

    def expected(self, cuts=None):
        photos = history.live_photos(e for e in self.events if e.user not in self.banned)
        return batch.compute_graph(photos, self.store.method, cuts, self.store.settings.blocked)

    @rule()
    def replace_the_refresher(self):
        pace = Pace(max_drift=2, place_budget=1, meaning_seconds=0, quiet_seconds=1)
        self.refresher, self.clock = Refresher(self.store, "ours", pace), 0

    @rule()
    def refresh_while_events_flow(self):
        """Cuts, places and meanings may trail. All else is already exact for the published cuts."""
        self.refresher.refresh(self.clock)
        graph, cuts = self.published(), self.store.statuses()[0].cuts
        assert graph.cuts == self.expected(cuts).cuts
        assert self.counted(graph) == self.counted(self.expected(cuts))
        self.seen["trailing meanings"] += not self.refresher.version.exact_meanings
        self.seen["trailing cuts"] += graph.cuts != self.expected().cuts

    @rule()
    def settle(self):
        self.refresher.pace = replace(self.refresher.pace, meaning_seconds=60)
        for _ in range(len(TAGS) + 3):
            self.clock += 1
            if not self.refresher.refresh(self.clock) and self.refresher.drift == 0:
                break
        self.refresher.pace = replace(self.refresher.pace, meaning_seconds=0)
        assert self.published() == self.expected()

    def published(self):
        snapshot = read_snapshot(self.store)
        graph, offsets = snapshot.graph, Counter(snapshot.version.offsets)
        assert offsets >= self.offsets_read
        self.offsets_read = offsets
        assert_meanings_agree(graph.concepts)
        for concept in graph.concepts.values():
            self.seen.update({"aliases": len(concept.aliases), "containers": len(concept.within)})
            self.seen["typed labels"] += concept.label.isupper()
        edges = set(graph.edges)
        self.seen.update(
            {"edges added": len(edges - self.edges), "edges retired": len(self.edges - edges)}
        )
        self.edges = edges
        return graph

    def counted(self, graph):
        names = ["users", "photos", "area_users", "locality", "geospatial", "classified"]
        names += ["uniformity", "visual", "categories", "related"]
        if self.store.method.edges == "paper":
            names += ["representatives", "similarities", "represents"]
        concepts = graph.concepts.items()
        return graph.photos, {tag: [getattr(c, name) for name in names] for tag, c in concepts}

    def teardown(self):
        self.settle()
        assert verify(self.store).differences == []
        deletes = [delete(user, photo, 10**12) for user in USERS for photo in PHOTOS]
        self.events += deletes
        write(self.store, *deletes, writer=self.writers[0])
        self.edges = set()  # those retired by this last step are not counted
        self.settle()
        assert self.published().concepts == {}
        assert counter_keys(self.store) == []
        assert not any(
            self.store.connection.call("hexists", s.keys.meta, "photos") for s in self.store.shards
        )


def test_the_published_graph_always_ends_equal_to_the_batch_one(own_redis):
    seen = Counter()
    with closing(Connection(own_redis.url)) as connection:
        run_state_machine_as_test(
            lambda: Machine(connection, seen),
            settings=settings(max_examples=120, stateful_step_count=40),
        )
    for happening in (
        "edges added",
        "edges retired",
        "trailing cuts",
        "followed",
        "fell behind",
        "uploaded",
        "skipped",
        "deleted",
        "erased",
        "outdated",
        "withheld",
        "unapplied",
        "files run again",
        "shards emptied",
        "bans lifted",
        "trailing meanings",
        "aliases",
        "containers",
        "typed labels",
    ):
        assert seen[happening] >= 10, seen


def test_the_same_holds_on_a_cluster_whose_slots_and_primaries_move(tmp_path, monkeypatch):
    """Those take a second or more, so here one seeded walk through the rules stands for many."""
    monkeypatch.setattr("placegraph.state.connection._HANDOVER_SECONDS", 0.5)
    random = Random(1)
    with Cluster(tmp_path) as cluster, closing(Connection(cluster.url)) as connection:
        machine = Machine(connection, Counter())

        def move_a_slot():
            """A batch that comes half way is refused, and goes in afterwards."""
            first = len(machine.events)

            def write_meanwhile():
                with pytest.raises(Outage):
                    machine.new_events(random, 20)

            cluster.move_slot(random.choice(machine.store.shards).keys.offsets, 0, write_meanwhile)
            spans = dict.fromkeys(PARTITIONS, (0, machine.offset))
            write(machine.store, *machine.events[first:], spans=spans)

        harms = [move_a_slot, cluster.fail_over, lambda: machine.empty_a_shard(1)] * 2
        for harm in [machine.settle, *random.sample(harms, len(harms))]:
            for is_new in (True, False):
                machine.new_events(random, 20)
                machine.ingest_an_undated_file(random, 10, is_new)
                machine.refresh_while_events_flow()
            harm()
            machine.duplicates(random)
            machine.settle()
            machine.follow_the_feed(trim=False)
        machine.teardown()
