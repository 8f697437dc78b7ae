"""How well roads are judged. Phrases, rules and constants were chosen on the tuning parts only."""

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PIL.Image import Image
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedGroupKFold

from placegraph.roads.judge import Judge
from placegraph.roads.learning import learn, sample_of
from placegraph.roads.learnt import Method
from placegraph.roads.photos.boxes import by_shapes
from placegraph.roads.photos.networks import Networks, picture_of
from placegraph.roads.verdict import Verdict
from placegraph.roads.words.rules import judge_words

from .cached import CachedNetworks

FOLDS, SHUFFLES = 5, 3
RUNS = {
    "default": Method.DEFAULT,
    "run 2, image": Method.IMAGE,
    "run 3, boxes": Method.BOXES,
    "run 4, crops": Method.CROPS,
}
ROAD = {"no evidence": None, "passable": True, "non-passable": False}


class Photo(NamedTuple):
    picture: Image
    passable: bool | None
    group: int
    is_resized: bool

    @property
    def is_held_out(self) -> bool:
        return self.group % 2 == 1


Answers = list[tuple[Photo, Verdict]]


def run(data: Path) -> None:
    networks, photos = CachedNetworks(), _photos(data)
    trained = _trainer(networks, photos)
    untrained = Judge(networks)
    answers = {"no training": [(photo, untrained(photo.picture)) for photo in photos]}
    answers |= {name: _in_folds(photos, trained, method) for name, method in RUNS.items()}
    print("Macro F1: evidence, passable, and passable as the paper counts it")
    for name, theirs in answers.items():
        held_out = [(photo, verdict) for photo, verdict in theirs if photo.is_held_out]
        print(f"  {name:14} all {_scores_of(theirs)}   held-out half {_scores_of(held_out)}")
    roads = _in_folds(photos, partial(trained, is_told_of_roads=True), Method.DEFAULT)
    roads = [(photo, verdict) for photo, verdict in roads if photo.passable is not None]
    for part, some in (("all", roads), ("held out", [r for r in roads if r[0].is_held_out])):
        score = f1_score(
            *zip(*((p.passable, v.passable) for p, v in some), strict=True), average="macro"
        )
        print(f"The default's second stage alone, {part}: {score:.3f}")
    for name in ("no training", "default"):
        _print_sureness(name, [pair for pair in answers[name] if pair[0].is_held_out])
    _print_other_source(photos, trained, untrained)
    _print_rules(networks, photos)
    _print_texts(data)
    _print_ordinary(data, {"no training": untrained, "default": trained(photos, Method.DEFAULT)})
    _print_speed(photos[::20])


Trainer = Callable[..., Judge]


def _trainer(networks: Networks, photos: Sequence[Photo]) -> Trainer:
    samples = {id(p): sample_of(networks, p.picture, p.passable, Method.CROPS) for p in photos}

    def trained(some: Iterable[Photo], method: Method, is_told_of_roads: bool = False) -> Judge:
        learnt = learn([samples[id(photo)] for photo in some], method)
        if is_told_of_roads:
            learnt = replace(learnt, evidence=replace(learnt.evidence, bias=math.inf))
        return Judge(networks, learnt)

    return trained


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def _photos(data: Path) -> list[Photo]:
    return [
        Photo(picture, row["passable"], row["group"], row["resized_by_source"])
        for row in _rows(data / "floods" / "index.jsonl")
        for picture in [picture_of((data / "floods" / row["image"]).read_bytes())]
    ]


def _in_folds(photos: Sequence[Photo], trained: Trainer, method: Method) -> Answers:
    labels, groups = [str(photo.passable) for photo in photos], [photo.group for photo in photos]
    answers = []
    for seed in range(SHUFFLES):
        folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
        for training, test in folds.split(labels, labels, groups):
            judge = trained([photos[i] for i in training], method)
            answers += [(photos[i], judge(photos[i].picture)) for i in test]
    return answers


def _scores_of(answers: Answers) -> str:
    return _scores([(photo.passable, verdict.passable) for photo, verdict in answers])


def _scores(pairs: Sequence[tuple[bool | None, bool | None]]) -> str:
    """The second is over what truly is evidence, where "no evidence" is a miss.

    The third is over everything, so the first stage's false alarms count against it too.
    """
    truth, given = (np.array(list(map(str, side))) for side in zip(*pairs, strict=True))
    is_evidence, both = truth != "None", {"labels": ["True", "False"], "average": "macro"}
    scores = (
        f1_score(is_evidence, given != "None", average="macro"),
        f1_score(truth[is_evidence], given[is_evidence], **both),
        f1_score(truth, given, **both),
    )
    return " ".join(f"{score:.3f}" for score in scores)


def _print_sureness(name: str, answers: Answers) -> None:
    reports = [(photo, verdict) for photo, verdict in answers if verdict.evidence]
    for is_sure in (True, False):
        some = [(p.passable, v) for p, v in reports if v.is_sure == is_sure]
        print(
            f"{name}, held out, {'sure' if is_sure else 'unsure'}: {len(some) / len(reports):.0%} "
            f"of reports, stated {np.mean([v.probability for _, v in some]):.2f}, "
            f"right {np.mean([truth == v.passable for truth, v in some]):.2f}"
        )
    blocked = [v.is_sure and v.passable is True for p, v in answers if p.passable is False]
    print(f"{name}, held out: {np.mean(blocked):.1%} of blocked roads are surely called passable")


def _print_other_source(photos: Sequence[Photo], trained: Trainer, untrained: Judge) -> None:
    for is_resized in (False, True):
        test = [photo for photo in photos if photo.is_resized == is_resized]
        groups = {photo.group for photo in test}
        training = [photo for photo in photos if photo.group not in groups]
        print(f"Learnt from {len(training)} photos, tested on the other source's {len(test)}")
        judges = {"no training": untrained}
        judges |= {name: trained(training, RUNS[name]) for name in ("default", "run 2, image")}
        for name, judge in judges.items():
            print(f"  {name:14} {_scores_of([(p, judge(p.picture)) for p in test])}")


def _print_rules(networks: Networks, photos: Sequence[Photo]) -> None:
    hits: dict[str, list[bool]] = {}
    for photo in photos:
        if photo.passable is not None and (call := by_shapes(networks.detect(photo.picture))):
            hits.setdefault(call.grounds, []).append(call.passable == photo.passable)
    for grounds, theirs in hits.items():
        print(f"Right in {sum(theirs)} of {len(theirs)}: {grounds}")


def _print_texts(data: Path) -> None:
    rows = [row for row in _rows(data / "floods" / "texts.jsonl") if row["sample"] == "random"]
    said = [(ROAD[row["road"]], judge_words((), row["text"])) for row in rows]
    print(f"Run 1, {len(rows)} texts: {_scores([(t, v and v.passable) for t, v in said])}")
    for stated in sorted({verdict.probability for _, verdict in said if verdict}):
        hits = [truth == v.passable for truth, v in said if v and v.probability == stated]
        print(f"  stated {stated}: right in {sum(hits)} of {len(hits)}")


def _print_ordinary(data: Path, judges: dict[str, Judge]) -> None:
    """Every fifth photo from the first was for tuning."""
    paths = sorted((data / "world" / "photos").iterdir())[2::5]
    for name, judge in judges.items():
        verdicts = [judge(picture_of(path.read_bytes())) for path in paths]
        roads = [verdict for verdict in verdicts if verdict.evidence]
        reports = [verdict for verdict in roads if verdict.is_of_flood]
        print(
            f"{name}, {len(paths)} ordinary photos: {len(roads)} show a road, {len(reports)} "
            f"would be reported, {sum(verdict.is_sure for verdict in reports)} of them as sure"
        )


def _print_speed(photos: Sequence[Photo]) -> None:
    networks = Networks(threads=1)
    for method in (Method.DEFAULT, Method.BOXES):
        judge = Judge(networks, method=method)
        judge(photos[0].picture)
        began = time.process_time()
        for photo in photos:
            judge(photo.picture)
        print(f"{method}: {(time.process_time() - began) / len(photos):.2f} CPU-seconds a photo")
