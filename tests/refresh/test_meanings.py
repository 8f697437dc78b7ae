"""What may trail, and what may not."""

import numpy as np
import pytest

from placegraph.concepts import history
from placegraph.concepts.batch import usage_of, uses_by_tag
from placegraph.concepts.meaning.usage import gather
from placegraph.concepts.signatures import condense
from placegraph.refresh.mirror import Mirror
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.refresh.verify import verify
from placegraph.state.connection import Connection
from placegraph.state.graph.published import read_snapshot
from placegraph.state.photos.image_results import Result, add_results
from placegraph.state.photos.user_data import ban_user, erase_user
from placegraph.state.photos.writer import Writer
from placegraph.state.reader import GraphReader
from placegraph.state.store import Store
from support.events import graph_of, parse_rows
from support.meanings import assert_meanings_agree, crowd, elsewhere
from support.stores import everything_in, live_photos, settled_graph, write

ROWS = [
    *elsewhere(200),
    *crowd(range(30), ["vorlandnationalpark", ("vorland", 0.5)], km=8),
    *crowd(range(3), ["Grey-Otter Falls", "vorlandnationalpark"]),
    *crowd(range(3, 10), ["greyotterfalls", "vorlandnationalpark"]),
]


@pytest.fixture
def busy(store):
    """Publishes as under a stream so heavy that no pass ever ends."""
    write(store, *parse_rows(ROWS))
    store.connection.call("set", store.keys.lease, "ours")
    refresher = Refresher(store, "ours", Pace(meaning_seconds=0))

    def refresh():
        refresher.refresh(0)
        snapshot = read_snapshot(store)
        assert_meanings_agree(snapshot.concepts)
        return snapshot

    assert refresh().version.exact_meanings
    return refresh


def test_a_spelling_goes_with_its_third_user_at_once(store, busy):
    assert busy().concepts["greyotterfalls"].label == "Grey-Otter Falls"
    erase_user(store, "user0")
    snapshot = busy()
    assert not snapshot.version.exact_meanings
    assert snapshot.concepts["greyotterfalls"].label == "Grey Otter Falls"


def test_nothing_names_a_blocked_concept_even_for_one_version(store, busy):
    assert busy().concepts["greyotterfalls"].within == ("vorlandnationalpark",)
    store.change_blocked(add=["*nationalpark"])
    reader = GraphReader(store.connection.client, store.prefix)
    for _ in range(200):
        assert "nationalpark" not in str([busy().concepts, reader.recognition_model().tags])
    assert busy().version.exact_meanings


def test_a_new_concept_has_a_label_from_its_first_version(store, busy):
    write(store, *parse_rows(crowd(range(8), ["blackrookbridge"], lat=45.01)))
    concept = busy().concepts["blackrookbridge"]
    assert (concept.label, concept.kind) == ("Black Rook Bridge", "bridge")


def test_erasure_takes_a_spelling_out_of_redis(own_redis):
    store = Store.open_or_create(Connection(own_redis.url))
    write(store, *parse_rows(ROWS))
    assert settled_graph(store).concepts["greyotterfalls"].label == "Grey-Otter Falls"
    for user in range(3):
        erase_user(store, f"user{user}")
    settled_graph(store)
    assert "Grey-Otter" not in everything_in(store.connection)


def test_a_sample_of_many_users_is_the_same_live_and_in_a_batch(store):
    rows = crowd(range(450), ["vorland", ("lake", 0.5)], km=3, categories=[1, 2])
    rows += crowd(range(0, 450, 3), ["vorland", ("Boat", 0.7)], km=3, categories=[2, 3, 4])
    events = parse_rows([*rows, *elsewhere(3000)])
    write(store, *events)
    assert settled_graph(store) == graph_of(events)
    live, plain = (
        gather(Mirror(store).tables, "vorland"),
        usage_of("vorland", uses_by_tag([history.live_photos(events)])["vorland"]),
    )
    assert (live.users, live.asked) == (450, 200)
    for field in ("asked", "companions", "looks", "lookers"):
        assert getattr(live, field) == getattr(plain, field)


def test_a_ban_hides_a_users_photos_past_and_future_until_it_is_lifted(store):
    events = parse_rows([*ROWS, *crowd([0] * 30, ["vorland"]), {**ROWS[200], "op": "delete"}])
    before, during = events[: len(ROWS) + 20], events[len(ROWS) + 20 :]
    write(store, *before)
    assert ban_user(store, "user0", True) == 22
    write(store, *during, writer=Writer(store, step_budget=2000))
    assert settled_graph(store) == graph_of([e for e in events if e.user != "user0"])
    assert verify(store).differences == []
    assert ban_user(store, "user0", False) == 31
    assert settled_graph(store) == graph_of(events)


def test_the_live_model_equals_the_batch_one_after_signatures_come_and_go(store):
    def classify(seed):
        queued = [photo for photo in live_photos(store) if photo.record.unclassified]
        signatures = condense(np.random.default_rng(seed).random((len(queued), 64)))
        add_results(
            store, [Result(p, (1, 2), b"ab" + s) for p, s in zip(queued, signatures, strict=True)]
        )

    rows = crowd(range(40), ["orvanektower"], image="a.jpg")
    write(store, *parse_rows([*ROWS, *rows]))
    store.connection.call("set", store.keys.lease, "ours")
    refresher = Refresher(store, "ours", Pace(quiet_seconds=0, meaning_seconds=60))
    reader, models = GraphReader(store.connection.client, store.prefix), []
    for step in (
        lambda: classify(0),
        lambda: erase_user(store, "user1"),
        lambda: write(store, *parse_rows([one | {"image": "b.jpg"} for one in rows[5:20]])),
        lambda: classify(1),
    ):
        step()
        refresher.refresh(0)
        models.append(reader.recognition_model().directions.tobytes())
        assert verify(store).differences == []
    assert len(set(models)) == 4

    store.connection.call("hset", store.keys.recognition, "model", b"damaged")
    assert [one.what for one in verify(store).differences] == ["model"]
