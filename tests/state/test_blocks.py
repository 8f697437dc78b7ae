from random import Random

import pytest

from placegraph.concepts.events import Image
from placegraph.state.keys import user_key
from placegraph.state.photos import user_photos
from placegraph.state.photos.attachments import Attachments
from placegraph.state.photos.step import Sweep
from placegraph.state.photos.user_photos import UserPhotos
from placegraph.state.photos.writer import Batch, Writer
from placegraph.state.shard import Shard
from placegraph.state.store import Store
from placegraph.state.upkeep import tidy
from support.events import delete, erase, graph_of, upload
from support.stores import live_photos, live_records, settled_graph, write

ANA = user_key("ana")


@pytest.fixture
def lone(connection, prefix):
    return Store.open_or_create(connection, prefix)


def fields_of(store):
    return store.connection.call("hgetall", store.shards[0].keys.user_prefix + ANA)


@pytest.mark.parametrize("seed", range(4))
def test_a_hash_read_in_parts_and_changed_stays_what_a_dict_would_be(seed, monkeypatch):
    monkeypatch.setattr(user_photos, "BLOCK_BYTES", 60)
    random, fields, expected = Random(seed), {}, {}
    ids = [*map(str, range(120)), "@", "#1", "index", "revision", "é x"]
    for gone in [0.1] * 100 + [0.9] * 100 + [1]:
        some = ids if gone == 1 else random.sample(ids, random.randint(1, 8))
        stored = UserPhotos([("index", fields.get("index"))])
        stored.take_in((name, fields.get(name)) for name in stored.fields_for(some, len(fields)))
        assert [stored.packed.get(one) for one in some] == [expected.get(one) for one in some]
        records = {one: random.randbytes(random.choice([9, 9, 99])) for one in some}
        records = {k: v if random.random() > gone else None for k, v in records.items()}
        records = {key: value for key, value in records.items() if value or key in expected}
        loose = {key for key, value in records.items() if value and random.random() < 0.1}
        fields = {k: v for k, v in (fields | stored.change(records, loose)).items() if v}
        expected = {key: value for key, value in (expected | records).items() if value}
        assert UserPhotos(fields.items()).packed == expected
        assert {name[1:] for name in fields if name[0] in "@#"} <= expected.keys()
    assert fields == {}


def test_an_edit_or_a_delete_rewrites_one_block_of_many(lone):
    write(lone, *(upload("ana", n, f"bridge t{n // 9}") for n in range(3000)))
    for event in (upload("ana", 1500, "pier"), delete("ana", 700)):
        before = fields_of(lone)
        write(lone, event)
        changed = {name for name, _ in fields_of(lone).items() - before.items()} - {b"revision"}
        assert (len(before) > 10, 1 <= len(changed) <= 3) == (True, True)
    assert sum(map(len, before.values())) < 15 * 3000


def test_classified_photos_are_packed_and_the_agent_keeps_its_counts(lone, monkeypatch):
    writer, image = Writer(lone), Image("a.jpg")
    events = [upload("ana", n, image=image) for n in range(3)]
    write(lone, *events, writer=writer, results={image: (7,)})
    write(lone, upload("ana", 3, image=Image("awaited.jpg")), writer=writer)
    (photo, *_), records = live_photos(lone), live_records(lone)
    tidy(lone)
    assert sum(name.startswith(b"#") for name in fields_of(lone)) == 4  # more of them may come
    tidy(lone, loose_seconds=0)
    assert [name for name in fields_of(lone) if name.startswith(b"#")] == [b"#3"]
    assert live_records(lone) == records
    assert Attachments(lone, "kind").put(photo, b"value")

    monkeypatch.delattr(Shard, "stored_photos")
    write(lone, delete("ana", photo.key[1]), writer=writer)
    assert lone.counts("bridge").categories == {7: 2}
    assert not Attachments(lone, "kind").put(photo, b"value")


def test_the_stream_does_not_wait_for_a_large_erasure(lone, monkeypatch):
    monkeypatch.setattr("placegraph.state.photos.step.MOST_TO_SWEEP_AT_ONCE", 20)
    writer = Writer(lone)

    def stream(*events):
        batch = Batch(events)
        batch.sweep = Sweep.SMALL
        writer.write(batch)
        return events

    events = stream(
        *(upload(user, n) for user, many in (("ana", 50), ("bo", 9)) for n in range(many))
    )
    events += stream(erase("ana"), erase("bo"), upload("cy", 1))
    assert (len(live_records(lone)), lone.shards[0].erasing()) == (51, [ANA])
    events += stream(upload("ana", 3, "again"), upload("ana", 99, "again"))
    stream(*events[:5])
    assert lone.shards[0].erasing() == [ANA]
    assert settled_graph(lone) == graph_of(events)
    assert (lone.counts("bridge").photos, lone.counts("again").photos) == (1, 2)
