"""How well recognition does on users that the graph has never seen.

Users fall into five folds by crc32. The graph is learnt from four, and tested on the first photo of
each user and day in the fifth, if that photo carries a candidate concept. Figures are means over
the folds. Top-1 is how often the first answer is one of the photo's own tags. Recall@10 is the
share of its candidate tags that are in the first ten, with a tie counting against us.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from .. import batch
from ..events import Photo
from ..globe import Floats
from ..method import Method
from ..steps.places import find_places
from .recognizer import Recognizer, Scorer

FOLDS = 5
PAPER_BANDWIDTHS_KM = (0.001, 0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)

_TESTS_FOR_A_CONCEPT = 5


class TaggedPhoto(NamedTuple):
    user: str
    day: str
    photo: Photo


class Figures(Struct, frozen=True):
    top1: float
    recall_at_10: float
    concepts_recalled: float | None
    """Of concepts with five test photos: those that get a score on over half of them."""
    concepts_ranked_in_20: float | None
    """And those whose median rank, where they get a score, is within 20."""


class Evaluation(Struct, frozen=True):
    with_photos: bool
    """False if too few photos have categories, and positions alone were used."""
    tests_a_fold: float
    paper_bandwidth_km: float
    figures: dict[str, Figures]


Ranker = Callable[[Photo], Floats]


class Fold:
    def __init__(
        self, examples: Sequence[TaggedPhoto], number: int, method: Method, with_photos: bool
    ) -> None:
        held_out = [zlib.crc32(example.user.encode()) % FOLDS == number for example in examples]
        learnt = [(e.user, e.photo) for e, out in zip(examples, held_out, strict=True) if not out]
        graph = batch.compute_graph(learnt, method)
        self._method, self._with_photos, self._concepts = method, with_photos, graph.concepts
        self._recognizer = Recognizer(graph.concepts, method)
        self._is_candidate = self._recognizer.is_visual | (not with_photos)
        tags = self._recognizer.tags
        self._index = {tag: i for i, tag in enumerate(tags) if self._is_candidate[i]}
        uses = batch.uses_by_tag([learnt])
        self._rows = {tag: batch.distinct_rows(uses[tag]) for tag in self._index}

        firsts: dict[tuple[str, str], Photo] = {}
        for example, out in zip(examples, held_out, strict=True):
            if out:
                firsts.setdefault((example.user, example.day), example.photo)
        self.tests = [p for p in firsts.values() if not self._index.keys().isdisjoint(p.tags)]

    def rankers(self) -> dict[str, Ranker]:
        rankers = {"density": self._ranker(self._recognizer, "density")}
        rankers["position only"] = self._ranker(self._recognizer, "density", photo=False)
        if self._with_photos:
            rankers["photo only"] = self._ranker(self._recognizer, "density", position=False)
        return rankers | {"most popular tag": lambda _: self._recognizer.users}

    def paper(self, bandwidth_km: float) -> Ranker:
        """The paper's scorer, over places found with one bandwidth for all tags."""
        refitted = {
            tag: replace(
                self._concepts[tag], places=find_places(rows, self._method, bandwidth_km * 1000)
            )
            for tag, rows in self._rows.items()
        }
        return self._ranker(Recognizer(self._concepts | refitted, self._method), "paper")

    def measure(self, ranker: Ranker) -> Figures:
        hits, recalls = [], []
        ranks_of: dict[int, list[float]] = defaultdict(list)
        for photo in self.tests:
            scores = ranker(photo) * self._is_candidate
            own = [self._index[tag] for tag in photo.tags if tag in self._index]
            ranks = [float((scores >= scores[i]).sum()) if scores[i] else np.inf for i in own]
            hits.append(scores.any() and scores.argmax() in own)
            recalls.append(fmean(rank <= 10 for rank in ranks))
            for index, rank in zip(own, ranks, strict=True):
                ranks_of[index].append(rank)
        tested = [ranks for ranks in ranks_of.values() if len(ranks) >= _TESTS_FOR_A_CONCEPT]
        scored = [[rank for rank in ranks if rank < np.inf] for ranks in tested]
        return Figures(
            fmean(hits),
            fmean(recalls),
            _mean(2 * len(some) > len(ranks) for some, ranks in zip(scored, tested, strict=True)),
            _mean(bool(some) and median(some) <= 20 for some in scored),
        )

    def _ranker(
        self, recognizer: Recognizer, scorer: Scorer, photo: bool = True, position: bool = True
    ) -> Ranker:
        return lambda one: (
            recognizer.score(
                one.categories if photo and self._with_photos else (),
                one.degrees if position else None,
                scorer,
            ).total
        )


def evaluate(
    examples: Sequence[TaggedPhoto],
    method: Method,
    bandwidths_km: Sequence[float] = PAPER_BANDWIDTHS_KM,
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation | None:
    """The paper's scorer gets the bandwidth with its best top-1. None if no photo can be tested."""
    with_photos = 2 * sum(bool(example.photo.categories) for example in examples) > len(examples)
    results: dict[str, list[Figures]] = defaultdict(list)
    paper: dict[float, list[Figures]] = defaultdict(list)
    tests = []
    for number in range(FOLDS):
        progress(f"Fold {number + 1} of {FOLDS}")
        fold = Fold(examples, number, method, with_photos)
        tests.append(len(fold.tests))
        if fold.tests:
            for name, ranker in fold.rankers().items():
                results[name].append(fold.measure(ranker))
            for bandwidth in bandwidths_km:
                progress(f"Fold {number + 1} of {FOLDS}: the paper's scorer at {bandwidth:g} km")
                paper[bandwidth].append(fold.measure(fold.paper(bandwidth)))
    if not results:
        return None
    best = max(paper, key=lambda bandwidth: _over_folds(paper[bandwidth]).top1)
    folds = {"density": results.pop("density"), "paper": paper[best], **results}
    return Evaluation(
        with_photos, fmean(tests), best, {n: _over_folds(f) for n, f in folds.items()}
    )


def _over_folds(folds: Sequence[Figures]) -> Figures:
    return Figures(
        fmean(fold.top1 for fold in folds),
        fmean(fold.recall_at_10 for fold in folds),
        _mean(fold.concepts_recalled for fold in folds),
        _mean(fold.concepts_ranked_in_20 for fold in folds),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
