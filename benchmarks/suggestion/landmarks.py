"""Naming 25 landmarks, by five folds: the mean of their F1. "A new landmark" counts as a miss."""

import copy
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import LinearSVC

from placegraph.suggest.landmarks import Landmarks
from placegraph.suggest.pixels.arrays import unit
from placegraph.suggest.pixels.description import Description
from placegraph.suggest.region_tags import Profile, RegionTags
from speed.rig import table
from support.events import read_rows

from .gist_sift import gist_and_sift
from .photos import described

_NEW = 7

Answers = Iterator[tuple[str, Sequence[str]]]


def run(data: Path) -> None:
    rows = read_rows(data / "landmarks" / "index.jsonl")
    paths = [data / "landmarks" / row["image"] for row in rows]
    labels, photos = np.array([row["label"] for row in rows]), list(map(described, paths))
    deep = np.array([p.embedding for p in photos], np.float32), [p.salient_regions for p in photos]
    kinds = {"GIST and SIFT": gist_and_sift(paths), "deep": deep}
    answers, flagged = defaultdict(lambda: np.full_like(labels, "")), defaultdict(list)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(labels, labels)
    for fold, (train, test) in enumerate(folds):
        for kind, features in kinds.items():
            for name, theirs in _as_in_the_paper(*features, labels, train, test):
                answers[f"{name}, {kind}"][test] = theirs
        by_name = {
            name: [photos[i] for i in train if labels[i] == name] for name in np.unique(labels)
        }
        asked, random = [photos[i] for i in test], np.random.default_rng(100 + fold)
        answers["the default"][test] = _ask(Landmarks(by_name), asked)
        new = {name: by_name.pop(name) for name in random.choice(sorted(by_name), _NEW, False)}
        known = Landmarks(by_name)
        for photo, label in zip(asked, labels[test], strict=True):
            flagged[label in new].append(known.judge(photo).is_new)
        for name, landmarks in _incrementally(known, new, random):
            answers[f"18 known and 7 new, {name}"][test] = _ask(landmarks, asked)
    scores = {
        n: f1_score(labels, a, labels=np.unique(labels), average="macro")
        for n, a in answers.items()
    }
    table("Landmarks", ["", "F1"], ([name, f"{f1:.3f}"] for name, f1 in scores.items()))
    print(
        f"\nCalled new: {np.mean(flagged[True]):.0%} of the photos of unknown landmarks, ", end=""
    )
    print(f"and {np.mean(flagged[False]):.0%} of those of known ones.")


def _as_in_the_paper(
    wholes: np.ndarray,
    regions: list[np.ndarray],
    labels: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
) -> Answers:
    """Its experiments E1 to E3. The first two give the SVM features, and the third region tags."""
    tags = RegionTags([regions[i] for i in train], tags_a_region=1)
    theirs = [tags.of_regions(some) for some in regions]
    bags = np.array([some.max(axis=0) for some in theirs])
    profiles = [Profile(bags[train][labels[train] == name]) for name in np.unique(labels)]
    highlights = np.any([profile.highlights for profile in profiles], axis=0)
    secondaries = np.any([profile.secondaries for profile in profiles], axis=0)
    inputs = {
        "highlight regions only": np.array(
            [t @ highlights @ r for t, r in zip(theirs, regions, strict=True)]
        ),
        "the whole image": wholes,
        "highlight and secondary regions": bags * (highlights | secondaries),
    }
    for name, rows in inputs.items():
        rows = unit(unit(rows) - unit(rows)[train].mean(axis=0))
        yield name, LinearSVC(random_state=0).fit(rows[train], labels[train]).predict(rows[test])


def _incrementally(
    known: Landmarks, new: dict[str, list[Description]], random: np.random.Generator
) -> Iterator[tuple[str, Landmarks]]:
    """The new landmarks' training photos arrive at random. Only one called new gets a name."""
    yield "none added", known
    arrivals = [(name, photo) for name, photos in new.items() for photo in photos]
    random.shuffle(arrivals)
    whole, singly, added, gathered = copy.copy(known), copy.copy(known), set(), defaultdict(list)
    for truth, photo in arrivals:
        if truth not in added and whole.judge(photo).is_new:
            whole.add(truth, new[truth])
            added.add(truth)
        if (name := singly.judge(photo).landmark or truth) in new:  # rightly or wrongly
            gathered[name].append(photo)
            singly.add(name, gathered[name])
    yield "each added with its photos once one is called new", whole
    yield "added photo by photo, with no mistake corrected", singly


def _ask(landmarks: Landmarks, photos: Sequence[Description]) -> list[str]:
    return [landmarks.judge(photo).landmark or "" for photo in photos]
