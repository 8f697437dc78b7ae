import msgspec
import pytest

from placegraph.cli.images import opened_image_stage
from placegraph.cli.settings import Settings
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.monitor.outages import OutageWaiter
from placegraph.state.keys import user_key
from placegraph.state.photos.attachments import Attachments
from placegraph.state.reader import GraphReader
from placegraph.streams.images.at_hand import jobs_for_uploads
from placegraph.suggest import candidates, choice
from placegraph.suggest.examples import read_examples
from placegraph.suggest.learner import Learner
from support.events import parse_rows
from support.pictures import photo
from support.scenes import visits
from support.stores import live_photos, settled_graph, write


@pytest.fixture
async def stage(store, tmp_path):
    """`passes` has an entry for each image that goes through the network."""
    settings = Settings(model=SMALL_MODEL, image_root=tmp_path.parents[-1])
    async with opened_image_stage(settings, store, OutageWaiter(0)) as stage:
        stage.passes = []
        stage.on_result = lambda failure: failure or stage.passes.append(1)
        yield stage


@pytest.fixture
def learner(store, stage):
    """With `take`, which applies rows, settles, and makes one pass."""
    learner = Learner(stage, OutageWaiter(0))

    async def take(rows, at_first_sight=True):
        uploads = parse_rows(rows)
        write(store, *uploads)
        if at_first_sight:
            await stage.work_on(jobs_for_uploads(stage, uploads))
        settled_graph(store)
        return await learner.learn()

    learner.take = take
    return learner


def keys(store, kind="examples"):
    return Attachments(store, kind).keys()


@pytest.mark.parametrize("inline", [False, True])
async def test_examples_follow_their_photos_even_without_a_learner(
    learner, stage, store, tmp_path, inline
):
    rows = visits(tmp_path, inline=inline, spots=2)
    assert await learner.take(rows) == 16
    assert await learner.take(rows) == len(stage.passes) == 16  # one pass a photo
    assert keys(store, "candidates") == set()
    reader = GraphReader(store.connection.client, store.prefix)
    assert reader.entropy("aoshima") >= 0

    before, state = keys(store), Attachments(store, "examples").state()
    changes = [{"op": "erase", "user": "user0"}, {"op": "delete", "user": "user1", "id": "cat"}]
    changes += [rows[2] | {"tags": ["other"]}, rows[3] | {"lat": 33.7}]  # a move changes no look
    write(store, *parse_rows(changes))
    gone = [("user0", "cat"), ("user0", "coffee"), ("user1", "cat"), ("user2", "cat")]
    assert before - keys(store) == {(user_key(user), photo_id) for user, photo_id in gone}
    assert Attachments(store, "examples").state() != state
    store.change_blocked(add=["aoshima"])
    settled_graph(store)
    assert (reader.entropy("aoshima"), reader.entropy("coffee") >= 0) == (None, True)
    await learner.learn()
    assert reader.entropy("coffee") is None  # seven photos are too few


async def test_an_inline_image_waits_as_a_candidate_until_its_tag_is_a_concept(
    learner, store, tmp_path
):
    rows = visits(tmp_path, users=6, inline=True, spots=1)
    assert (await learner.take(rows[:4]), len(keys(store, "candidates"))) == (0, 4)
    write(store, *parse_rows([{"op": "erase", "user": "user0"}]))
    assert len(keys(store, "candidates")) == 3
    assert (await learner.take(rows[4:]), keys(store, "candidates")) == (5, set())


async def test_candidates_are_bounded(learner, stage, store, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_CANDIDATES", 6)
    monkeypatch.setattr(candidates, "EXAMPLES_A_USER", 2)
    rows = visits(tmp_path, users=4, inline=True)
    uploads = parse_rows(
        [row | {"tags": [str(n)], "categories": [1]} for n, row in enumerate(rows)]
    )
    write(store, *uploads)
    await stage.work_on(jobs_for_uploads(stage, uploads))
    kept = keys(store, "candidates")
    assert len({user for user, _ in kept}) * 2 == len(kept) == len(stage.passes) == 6
    await learner.take([])
    assert len(keys(store, "candidates")) == 3


async def test_a_thumbnail_from_format_1_becomes_an_example(learner, store, tmp_path):
    rows = [row | {"categories": [1]} for row in visits(tmp_path, inline=True, spots=1)]
    assert await learner.take(rows, at_first_sight=False) == 0
    assert Attachments(store, "thumbnails").put(live_photos(store)[0], photo())
    assert (await learner.learn(), keys(store, "thumbnails")) == (1, set())


async def test_a_dead_link_gives_way_and_a_full_concept_takes_no_more(
    learner, store, tmp_path, monkeypatch
):
    monkeypatch.setattr(choice, "EXAMPLES_A_CONCEPT", 3)
    rows = [row | {"categories": list(range(10))} for row in visits(tmp_path, spots=1)]
    rows.sort(key=lambda row: choice.random_rank((user_key(row["user"]), "cat")))
    rows[1]["image"] += ".gone"
    for some, expected in ((rows[1:], (2, 3, 4)), (rows[:1], (0, 2, 3))):
        await learner.take(some, at_first_sight=False)
        assert keys(store) == {(user_key(rows[n]["user"]), "cat") for n in expected}


async def test_a_photo_deleted_while_it_is_described_leaves_no_example(
    learner, store, tmp_path, monkeypatch
):
    def erase_first(*arguments, real=Attachments.put):
        write(store, *parse_rows([{"op": "erase", "user": "user0"}]))
        return real(*arguments)

    monkeypatch.setattr(Attachments, "put", erase_first)
    await learner.take(visits(tmp_path, spots=1))
    assert {user for user, _ in read_examples(store)} == {user_key(f"user{n}") for n in range(1, 8)}


async def test_examples_of_another_model_are_described_again(learner, stage, store, tmp_path):
    assert await learner.take(visits(tmp_path, spots=1)) == 8
    one = live_photos(store)[0]
    example = read_examples(store)[one.key]
    foreign = msgspec.msgpack.encode(msgspec.structs.replace(example, model="other/model"))
    assert Attachments(store, "examples").put(one, foreign)
    assert await Learner(stage, OutageWaiter(0)).learn() == 8
    assert (read_examples(store)[one.key], len(stage.passes)) == (example, 9)
