"""The computation in chunks against the plain one."""

from collections import defaultdict
from random import Random

import pytest

from placegraph.concepts import batch
from placegraph.concepts.blocklist import Blocklist
from placegraph.concepts.bulk import chunks, counting, graph
from placegraph.concepts.events import Photo
from placegraph.concepts.graph import published_cuts
from placegraph.concepts.method import Method
from placegraph.concepts.recognition import evaluation, model
from placegraph.concepts.recognition.learning import learn
from placegraph.refresh.on_disk import OnDisk


def generated(count):
    random, photos = Random(1), []
    for _ in range(count):
        town, theme = random.randrange(6), random.randrange(3)
        tags = {f"town{town}", f"theme{theme}", *(f"any{random.randrange(200)}" for _ in range(2))}
        looks = range(8 * theme, 8 * theme + 10) if random.random() < 0.8 else ()
        where = town * 10**6 + random.randrange(9000), random.randrange(1, 9000)
        photo = Photo(*where, tuple(sorted(tags)), tuple(looks), day=19_000 + random.randrange(50))
        photos.append((f"user{random.randrange(80)}", photo))
    return photos


@pytest.mark.parametrize("edges", ["things", "paper"])
def test_small_chunks_passes_and_partitions_give_the_same_graph_and_model(monkeypatch, edges):
    monkeypatch.setattr(chunks, "PHOTOS_A_CHUNK", 70)
    monkeypatch.setattr(chunks, "_USERS_A_PASS", 4)
    monkeypatch.setattr(counting, "TAGS_A_PASS", 30)
    monkeypatch.setattr(counting, "_PAIRS_AT_ONCE", 300)
    monkeypatch.setattr(graph, "_PHOTOS_A_PARTITION", 100)
    photos, method, workspace = generated(600), Method(edges=edges), OnDisk()
    by_user, part = defaultdict(list), chunks.Chunks(workspace)
    for user, photo in photos:
        by_user[user].append(photo)
    for user, theirs in by_user.items():
        part.add(user, theirs)

    bulk = graph.BulkGraph([part], method, workspace)
    cuts = counting.median_cuts(bulk, method.splits)
    concepts = bulk.concepts(cuts, Blocklist(["town1"]))
    plain = batch.compute_graph(photos, method, blocked=["town1"])
    assert (bulk.photos, published_cuts(cuts), concepts) == (600, plain.cuts, plain.concepts)
    assert len(concepts) > 30
    assert plain.edges or edges != "paper"
    assert list(model.differences(bulk.model(concepts), learn(photos, concepts, method))) == []


def test_too_many_held_out_photos_are_sampled_alike_in_any_order(monkeypatch):
    examples = [evaluation.TaggedPhoto(*one) for one in generated(600)]
    assert not evaluation.Folds.of(examples).is_sample
    monkeypatch.setattr(evaluation, "MOST_TESTS", 20)
    folds, by_user = map(evaluation.Folds.of, [examples, sorted(examples, key=lambda e: e.user)])
    assert (folds.is_sample, len(folds.tests(0)), folds.tests(0)) == (True, 20, by_user.tests(0))
