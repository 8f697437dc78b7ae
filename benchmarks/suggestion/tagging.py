"""Suggested tags against held-out photos' own: Corel's test split, and five folds of world."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from placegraph.concepts import batch, history
from placegraph.concepts.events import Photo
from placegraph.concepts.method import Method
from placegraph.concepts.recognition.recognizer import Question
from placegraph.concepts.tags import normalize_tags
from placegraph.suggest import choice
from placegraph.suggest.examples import Example
from placegraph.suggest.neighbours import Neighbours, Space
from placegraph.suggest.pixels.description import Description
from placegraph.suggest.suggester import Knowledge, suggest
from speed.rig import table
from support.events import parse_rows, read_rows

from .photos import categories, described

_AT, _VOTERS = 5, (5, 10, 20, 50, 100)
_USUAL_VOTERS = 20  # best over both data sets, on the splits that chose our own weights

Ranker = Callable[[Description], Sequence[str]]


class Item(NamedTuple):
    user: str
    id: str
    photo: Photo
    path: Path


def run(data: Path) -> None:
    for name, splits in (("corel5k", [corel(data)]), ("world", [world(data, n) for n in range(5)])):
        results = [dict(compare(*split)) for split in splits]
        means = {method: np.mean([one[method] for one in results], axis=0) for method in results[0]}
        rows = ([method, *(f"{x:.3f}" for x in row)] for method, row in _with_best_votes(means))
        table(f"Tags for {name}", ["", "NDCG@5", "precision@5", "recall@5"], rows)


def _with_best_votes(means: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """Voting has a row for each k. Keep the usual k's, and the best one on these very photos."""
    for method, rows in means.items():
        if rows.ndim == 1:
            yield method, rows
        else:
            best = rows[:, 0].argmax()
            yield f"{method}, k = {_USUAL_VOTERS}", rows[_VOTERS.index(_USUAL_VOTERS)]
            if _VOTERS[best] != _USUAL_VOTERS:
                yield f"{method}, k = {_VOTERS[best]} with hindsight", rows[best]


def corel(data: Path) -> tuple[list[Item], list[Item]]:
    """It has no users or positions. Each photo stands for a user, and all are at one point."""
    splits = defaultdict(list)
    for row in read_rows(data / "corel5k" / "index.jsonl"):
        path, is_test = data / "corel5k" / row["image"], row["split"] == "test"
        photo = Photo(1, 1, normalize_tags(row["tags"]), () if is_test else categories(path))
        splits[is_test].append(Item(row["id"], row["id"], photo, path))
    return splits[False], splits[True]


def world(data: Path, fold: int) -> tuple[list[Item], list[Item]]:
    splits = defaultdict(list)
    for item in world_items(data):
        splits[zlib.crc32(item.user.encode()) % 5 == fold].append(item)
    return splits[False], splits[True]


def world_items(data: Path) -> Iterator[Item]:
    images = {row["id"]: row["image"] for row in read_rows(data / "world" / "uploads.jsonl")}
    for upload in history.live_uploads(parse_rows(read_rows(data / "world" / "classified.jsonl"))):
        yield Item(upload.user, upload.id, upload.photo, data / "world" / images[upload.id])


def candidates(items: Sequence[Item], tags: Collection[str]) -> list[choice.Candidate]:
    by_user = defaultdict(list)
    for user, photo_id, photo, _ in items:
        by_user[user].append(choice.Candidate((user, photo_id), photo.tags, photo.categories))
    return [photo for theirs in by_user.values() for photo in choice.own_choice(theirs, tags)]


def compare(train: list[Item], test: list[Item]) -> Iterator[tuple[str, np.ndarray]]:
    """A tag counts, as an answer or as the truth, if five of the training users wrote it."""
    users = Counter(tag for _, tag in {(i.user, tag) for i in train for tag in i.photo.tags})
    vocabulary = {tag for tag, count in users.items() if count >= 5}
    asked = [(described(i.path), truth) for i in test if (truth := vocabulary & {*i.photo.tags})]

    def measure(rank: Ranker) -> np.ndarray:
        best = (
            ([t for t in rank(photo) if t in vocabulary][:_AT], truth) for photo, truth in asked
        )
        return np.mean([_scores(*pair) for pair in best], axis=0)

    def votes(space: Space, tags: list[tuple[str, ...]]) -> np.ndarray:
        rank = _voting(space, tags)
        return np.array([measure(partial(rank, voters=k)) for k in _VOTERS])

    concepts = choice.studied(
        batch.compute_graph([(i.user, i.photo) for i in train], Method()).concepts
    )
    chosen = choice.samples(candidates(train, concepts), concepts)
    examples, classes = choice.classes(chosen, concepts, Method())
    paths, tags = {(i.user, i.id): i.path for i in train}, [example.tags for example in examples]
    print(f"{len(asked)} test photos, {len(classes)} classes, {len(examples)} examples")
    stored = {
        e.key: Example(e.tags, e.categories, "", described(paths[e.key]).pack()) for e in examples
    }
    knowledge = Knowledge(concepts, Method(), stored, "embedding")
    yield (
        "`suggest` as a whole, with no position",
        measure(lambda p: [s.tag for s in suggest(Question(), p, knowledge, None, None, 200).tags]),
    )
    for features in ("embedding", "paper"):
        space = Space([described(paths[example.key]) for example in examples], features)
        ours = Neighbours(space, tags, classes)
        yield f"weighted tf-idf, {features}", measure(lambda p, n=ours: [t for t, _ in n.rank(p)])
        yield f"plain voting, {features}", votes(space, tags)
    everything = Space([described(item.path) for item in train], "embedding")
    name = "plain voting, embedding, all training photos"
    yield name, votes(everything, [item.photo.tags for item in train])
    commonest = sorted(vocabulary, key=lambda tag: (-users[tag], tag))[:_AT]
    yield "the most frequent tags", measure(lambda _: commonest)


def _voting(space: Space, tags: list[tuple[str, ...]]) -> Callable[..., list[str]]:
    orders: dict[int, np.ndarray] = {}

    def rank(photo: Description, voters: int) -> list[str]:
        if id(photo) not in orders:
            orders[id(photo)] = np.argsort(np.linalg.norm(space.distances(photo), axis=0))
        votes = Counter(tag for number in orders[id(photo)][:voters] for tag in tags[number])
        return [tag for tag, _ in votes.most_common()]

    return rank


def _scores(answers: list[str], truth: set[str]) -> tuple[float, float, float]:
    hits, gains = [tag in truth for tag in answers], 1 / np.log2(2 + np.arange(_AT))
    ndcg = gains[: len(hits)] @ hits / gains[: len(truth)].sum()
    return ndcg, sum(hits) / _AT, sum(hits) / len(truth)
