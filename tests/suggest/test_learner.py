from pathlib import Path

import msgspec
import pytest

from placegraph.inference.fetch import Fetcher
from placegraph.inference.policy import FetchPolicy
from placegraph.inference.triton import TritonClassifier
from placegraph.state.examples import Shelf, read_examples
from placegraph.state.keys import user_key
from placegraph.state.reader import GraphReader
from placegraph.state.writer import Batch
from placegraph.streams.images import Looker
from placegraph.streams.patience import Patience
from placegraph.streams.pipeline import Pipeline
from placegraph.suggest import choice, thumbnails
from placegraph.suggest.learner import Learner
from support.events import parse_rows
from support.scenes import visits
from support.stores import settled_graph, write


@pytest.fixture
async def learner(store, triton_server):
    """With `take`, which applies rows, settles, and makes one pass."""
    patience, fetcher = Patience(give_up_after=0), Fetcher(FetchPolicy(root=Path("/")))
    classifier = TritonClassifier(triton_server.address)
    pipeline = Pipeline(store, Looker(store, fetcher, classifier, patience), patience)
    learner = Learner(store, pipeline.looker, patience)
    pipeline.on_written, learner.described = learner.offer, []
    learner.on_example = lambda: learner.described.append(1)

    async def take(rows):
        await pipeline.apply(Batch(parse_rows(rows)))
        settled_graph(store)
        return await learner.learn()

    learner.take = take
    yield learner
    await classifier.close()
    await fetcher.close()


def keys(store, kind="examples"):
    return Shelf(store, kind).keys()


@pytest.mark.parametrize("inline", [False, True])
async def test_examples_follow_their_photos_even_without_a_learner(
    learner, store, tmp_path, inline
):
    rows = visits(tmp_path, inline=inline, spots=2)
    assert await learner.take(rows) == 16
    assert await learner.take(rows) == len(learner.described) == 16  # none is described twice
    assert keys(store, "thumbnails") == set()
    reader = GraphReader(store.connection.client, store.prefix)
    assert reader.entropy("aoshima") >= 0

    before, state = keys(store), Shelf(store, "examples").state()
    changes = [{"op": "erase", "user": "user0"}, {"op": "delete", "user": "user1", "id": "cat"}]
    changes += [rows[2] | {"tags": ["other"]}, rows[3] | {"lat": 33.7}]  # a move changes no look
    write(store, *parse_rows(changes))
    gone = [("user0", "cat"), ("user0", "coffee"), ("user1", "cat"), ("user2", "cat")]
    assert before - keys(store) == {(user_key(user), photo) for user, photo in gone}
    assert Shelf(store, "examples").state() != state
    store.change_blocked(add=["aoshima"])
    settled_graph(store)
    assert (reader.entropy("aoshima"), reader.entropy("coffee") >= 0) == (None, True)
    await learner.learn()
    assert reader.entropy("coffee") is None  # seven photos are too few


async def test_an_inline_image_waits_as_a_thumbnail_until_its_tag_is_a_concept(
    learner, store, tmp_path
):
    rows = visits(tmp_path, users=6, inline=True, spots=1)
    assert (await learner.take(rows[:4]), len(keys(store, "thumbnails"))) == (0, 4)
    write(store, *parse_rows([{"op": "erase", "user": "user0"}]))
    assert len(keys(store, "thumbnails")) == 3
    assert (await learner.take(rows[4:]), keys(store, "thumbnails")) == (5, set())


async def test_thumbnails_are_bounded(learner, store, tmp_path, monkeypatch):
    monkeypatch.setattr(thumbnails, "MOST_THUMBNAILS", 6)
    monkeypatch.setattr(thumbnails, "EXAMPLES_A_USER", 2)
    rows = [
        row | {"tags": [str(n)]} for n, row in enumerate(visits(tmp_path, users=4, inline=True))
    ]
    batch = Batch(parse_rows([row | {"categories": [1]} for row in rows]))
    write(store, *(event for events in batch.events.values() for event in events))
    await learner.offer(batch)
    assert (
        len({user for user, _ in keys(store, "thumbnails")}) * 2
        == len(keys(store, "thumbnails"))
        == 6
    )
    await learner.take([])
    assert len(keys(store, "thumbnails")) == 3


async def test_a_dead_link_gives_way_and_a_full_concept_takes_no_more(
    learner, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(choice, "EXAMPLES_A_CONCEPT", 3)
    rows = [row | {"categories": list(range(10))} for row in visits(tmp_path, spots=1)]
    rows.sort(key=lambda row: choice.lot((user_key(row["user"]), "cat")))
    rows[1]["image"] += ".gone"
    for some, expected in ((rows[1:], (2, 3, 4)), (rows[:1], (0, 2, 3))):
        await learner.take(some)
        assert keys(store) == {(user_key(rows[n]["user"]), "cat") for n in expected}


async def test_a_photo_deleted_while_it_is_described_leaves_no_example(learner, store, tmp_path):
    real = learner._looker.embed

    async def erase_first(image):
        write(store, *parse_rows([{"op": "erase", "user": "user0"}]))
        return await real(image)

    learner._looker.embed = erase_first
    await learner.take(visits(tmp_path, spots=1))
    assert {user for user, _ in read_examples(store)} == {user_key(f"user{n}") for n in range(1, 8)}


async def test_examples_of_another_model_are_described_again(learner, store, tmp_path):
    assert await learner.take(visits(tmp_path, spots=1)) == 8
    (user, photo_id), example = read_examples(store).popitem()
    record = store.shard_of(user).albums([user])[1][0].packed[photo_id]
    foreign = msgspec.msgpack.encode(msgspec.structs.replace(example, model="other/model"))
    assert Shelf(store, "examples").put((user, photo_id), record, foreign)
    assert await Learner(store, learner._looker, learner._patience).learn() == 8
    assert read_examples(store)[user, photo_id] == example
