from collections import Counter
from random import Random

import pytest

from placegraph.concepts import batch, history
from placegraph.concepts.steps import sightings
from placegraph.refresh import logs, pairs
from placegraph.refresh import mirror as mirroring
from placegraph.refresh.mirror import Mirror
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from support.events import delete, upload
from support.stores import write

TAGS = ["bay", "bridge", "fog", "gate"]


class Traffic:
    """Uploads, edits and deletes. Every tag is a concept, since all photos look alike."""

    def __init__(self, store):
        self.store, self.events, self.random, self.users = store, [], Random(0), 220
        self.write(400)

    def write(self, count=12):
        self.users += 3
        events = [self.event() for _ in range(count)]
        write(self.store, *events)
        self.events += events

    def event(self):
        random = self.random
        user, photo = random.randrange(self.users), random.randrange(2)
        if random.random() < 0.2:
            return delete(user, photo)
        lat, lon = random.randrange(1, 99), random.randrange(1, 99)
        return upload(user, photo, " ".join(random.sample(TAGS, 2)), lat, lon, categories=[7])

    def uses(self, cuts=None):
        return batch.uses_by_tag(batch.split(history.live_photos(self.events), 4, cuts)[1])


@pytest.fixture
def traffic(connection, prefix):
    return Traffic(Store.open_or_create(connection, prefix))


def writing_between(pages, traffic, every):
    for number, page in enumerate(pages):
        if number % every == 0:
            traffic.write()
        yield page


def test_writes_during_the_load_count_once(traffic, monkeypatch):
    Mirror(traffic.store).recut()
    scan_rows, scan_pairs = Shard.scan_rows, pairs.scan_pairs
    monkeypatch.setattr(mirroring, "_DRAIN_SECONDS", 0)
    monkeypatch.setattr(Shard, "scan_rows", lambda s: writing_between(scan_rows(s), traffic, 1))
    monkeypatch.setattr(pairs, "scan_pairs", lambda s: writing_between(scan_pairs(s), traffic, 2))
    mirror = Mirror(traffic.store)
    partners, uses = mirror.pairs.partners, traffic.uses()
    assert len(traffic.events) > 450
    assert mirror.sightings.photos == len(history.live_photos(traffic.events))
    for tag in TAGS:
        partners.set_concept(tag, True)
    for tag in TAGS:
        positions = {(photo.lat, photo.lon) for _, _, photo in uses[tag]}
        assert set(map(tuple, mirror.sightings.rows(tag)[:, 1:].tolist())) == positions
        shared = {one.tag: one.users for one in partners.rank(partners.slots[tag]) if one.tag > tag}
        assert Counter(shared) == batch.count_pairs(tag, uses[tag])


def test_a_recut_in_pieces_lets_writes_through_and_counts_them(traffic, monkeypatch):
    monkeypatch.setattr(sightings, "ROWS_AT_ONCE", 40)
    monkeypatch.setattr(mirroring, "_RECUT_SECONDS", 0)
    store = traffic.store
    mirror, standby = Mirror(store), Mirror(store, name="standby")
    cuts, _ = batch.split(history.live_photos(traffic.events), 4)
    standby.news.changed.clear()
    mirror.recut()
    while mirror.is_recutting:
        traffic.write(3)
        mirror.catch_up()
        mirror.recut()
    assert len(traffic.events) > 450
    assert mirror.cuts == cuts
    assert mirror.drift > 0
    for tag, uses in traffic.uses(cuts).items():
        assert store.counts(tag) == batch.count_tag(uses, store.method)

    standby.catch_up()
    standby.news.changed.clear()
    while mirror.drift:
        mirror.recut()
    standby.catch_up()
    assert standby.cuts == mirror.cuts != cuts
    assert standby.news.changed == set(TAGS)


def test_a_closed_mirror_has_no_log_kept_for_it(traffic):
    mirror, (shard,) = Mirror(traffic.store), traffic.store.shards
    traffic.write()
    assert shard.connection.call("exists", shard.keys.log)
    mirror.close()
    traffic.write()
    assert not shard.connection.call("exists", shard.keys.log)


def test_long_work_empties_the_log_but_leaves_the_mirror_where_it_was(traffic, monkeypatch):
    monkeypatch.setattr(logs, "_READ_AHEAD_SECONDS", 0)
    monkeypatch.setattr(logs, "_KEEP_SECONDS", 0)
    mirror, (shard,) = Mirror(traffic.store), traffic.store.shards
    before = mirror.heads, mirror.sightings.photos
    traffic.write(50)
    mirror.progress()
    assert not shard.connection.call("exists", shard.keys.log)
    assert (mirror.heads, mirror.sightings.photos) == before
    assert mirror.catch_up()
    assert mirror.heads == [shard.status().head]
    assert mirror.sightings.photos == len(history.live_photos(traffic.events)) != before[1]
