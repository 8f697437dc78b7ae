"""Work that a large store does in pieces, forced on a small one."""

from contextlib import contextmanager
from random import Random

from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from placegraph.concepts.recognition import model
from placegraph.concepts.recognition.learning import learn
from placegraph.concepts.signatures import SIGNATURE_BYTES
from placegraph.refresh.pace import Pace
from placegraph.refresh.refresher import Refresher
from placegraph.state.graph.published import read_published
from placegraph.state.store import Store
from support.events import delete, upload
from support.stores import write

SIZES = {
    "concepts.steps.sightings.ROWS_AT_ONCE": 48,
    "concepts.steps.partners.ROWS_AT_ONCE": 48,
    "concepts.time.timeline.ROWS_AT_ONCE": 48,
    "concepts.recognition.evidence.ROWS_AT_ONCE": 200,
    "concepts.recognition.evidence_table._ROWS_AT_ONCE": 2,
    "concepts.steps.places._CUBES_AT_ONCE": 5,
    "concepts.steps.recutting._LEAST_FOLD": 10,
    "concepts.arrays.index._LONGEST_RUN": 300,
    "refresh.scratch._LEAST_FILE_BYTES": 2000,
}
SEEDS = {"lake": 1, "peak": 2, "town": 3}


def event(random):
    user, photo, day = random.randrange(60), random.randrange(12), random.randrange(60)
    if random.random() < 0.1:
        return delete(user, photo)
    name = random.choice(list(SEEDS))
    is_fair = name == "town" and random.random() < 0.2
    tags = f"{name} {random.choice(['dog', 'tree'])} {'fair' * is_fair}"
    lat, lon = (SEEDS[name] * 3_000_000 + random.randrange(30_000) for _ in range(2))
    one = upload(user, photo, tags, lat, lon, categories=[SEEDS[name], 9])
    return replace(one, photo=replace(one.photo, day=18_000 + (30 if is_fair else day)))


@contextmanager
def small_pieces(monkeypatch):
    monkeypatch.setattr("placegraph.concepts.recognition.calibration._MOST_TRIALS", 20)
    with monkeypatch.context() as small:
        for name, size in SIZES.items():
            small.setattr(f"placegraph.{name}", size)
        yield


def test_a_graph_made_in_small_pieces_equals_the_batch(connection, prefix, monkeypatch):
    store, random, events = Store.open_or_create(connection, prefix, shards=2), Random(0), []
    connection.call("set", store.keys.lease, "token")
    with small_pieces(monkeypatch):
        refresher = Refresher(store, "token", Pace(place_budget=100, quiet_seconds=0))
        for _ in range(4):
            for _ in range(3):
                events += (some := [event(random) for _ in range(90)])
                write(store, *some)
                refresher.refresh(0)
            while refresher.is_settling:
                refresher.refresh(0)
    photos, published = history.live_photos(events), read_published(store)
    concepts = batch.compute_graph(photos, Method()).concepts
    assert published.concepts == concepts
    assert list(published.bursts.values()) == batch.compute_bursts(photos) != []
    learnt = learn(photos, concepts, Method())
    assert not list(model.differences(learnt, model.decode(published.model)))


def test_signatures_learnt_in_small_pieces_give_the_same_model(monkeypatch):
    monkeypatch.setattr("placegraph.concepts.recognition.background._SIGNATURES_SAMPLED", 30)
    random = Random(0)
    photos = [
        (user, replace(photo, signature=b"mk" + random.randbytes(SIGNATURE_BYTES - 2)))
        for user, photo in history.live_photos([event(random) for _ in range(500)])
    ]
    concepts = batch.compute_graph(photos, Method()).concepts
    with small_pieces(monkeypatch):
        in_pieces = learn(photos[::-1], concepts, Method())
    assert len(in_pieces.directions) == 6
    assert not list(model.differences(in_pieces, learn(photos, concepts, Method())))
