"""The paper's way to evaluate: only on photos that carry a candidate, and only among those.

Top-1 is how often the first candidate is one of the photo's own tags, to the letter. Recall@10 is
the share of its candidate tags that are in the first ten, with a tie counting against us.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean, median

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from ..events import Photo
from ..globe import Floats
from ..graph import Concept
from ..method import Method
from ..steps.areas import Ints
from ..steps.places import find_places
from .paper import PaperScorer
from .recognizer import Question, Recognizer

_TESTS_FOR_A_CONCEPT = 5
_ANSWERS = 40


class Figures(Struct, frozen=True):
    top1: float
    recall_at_10: float
    concepts_recalled: float | None
    """Of concepts with five test photos: those that get a score on over half of them."""
    concepts_ranked_in_20: float | None
    """And those whose median rank, where they get a score, is within 20."""


class Filtered:
    def __init__(
        self,
        concepts: Mapping[str, Concept],
        rows_of: Callable[[str], Ints],
        tests: Sequence[Photo],
        method: Method,
        with_photos: bool,
    ) -> None:
        self._concepts, self._method, self._with_photos = concepts, method, with_photos
        scorer = PaperScorer(concepts, method)
        self._tags, self._is_candidate = scorer.tags, scorer.is_visual | (not with_photos)
        self._index = {tag: i for i, tag in enumerate(self._tags) if self._is_candidate[i]}
        self._rows_of = rows_of
        self.tests = [photo for photo in tests if not self._index.keys().isdisjoint(photo.tags)]

    def of_recognizer(self, recognizer: Recognizer, ask: Callable[[Photo], Question]) -> Figures:
        """An alias gets its leader's score, times its share of the users."""

        def scores(photo: Photo) -> Floats:
            found = np.zeros(len(self._tags))
            for answer in recognizer.recognize(ask(photo), limit=_ANSWERS).concepts:
                for tag in (answer.tag, *self._concepts[answer.tag].aliases):
                    if tag in self._index:
                        share = self._concepts[tag].users / self._concepts[answer.tag].users
                        found[self._index[tag]] = answer.score * min(1, share)
            return found

        return self._measure(scores)

    def of_popularity(self) -> Figures:
        users = np.array([self._concepts[tag].users for tag in self._tags], float)
        return self._measure(lambda _: users)

    def of_the_paper(self, bandwidth_km: float) -> Figures:
        """Over places found with one bandwidth for all tags."""
        refitted = dict(self._concepts)
        for tag in self._index:
            places = find_places(self._rows_of(tag), self._method, bandwidth_km * 1000)
            refitted[tag] = replace(refitted[tag], places=places)
        scorer = PaperScorer(refitted, self._method)
        return self._measure(
            lambda one: scorer.score(one.categories if self._with_photos else (), one.degrees).total
        )

    def _measure(self, ranker: Callable[[Photo], Floats]) -> Figures:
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


def over_folds(folds: Sequence[Figures]) -> Figures:
    return Figures(
        fmean(fold.top1 for fold in folds),
        fmean(fold.recall_at_10 for fold in folds),
        _mean(fold.concepts_recalled for fold in folds),
        _mean(fold.concepts_ranked_in_20 for fold in folds),
    )


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
