"""How well recognition does on users that the graph has never seen.

Users fall into five folds by crc32. The graph is learnt from four, and tested on the first photo of
each user and day in the fifth: on all of those, and then as the paper does it.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from .. import batch
from ..events import Photo, pseudonym
from ..method import Method
from .filtered import Figures, Filtered, over_folds
from .learning import learn
from .recognizer import Question, Recognizer
from .scorecard import FIRST, Scorecard, Trial, score

FOLDS = 5
PAPER_BANDWIDTHS_KM = (0.001, 0.01, 0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, 3000)


class TaggedPhoto(NamedTuple):
    user: str
    photo: Photo


class Evaluation(Struct, frozen=True):
    with_photos: bool
    """False if too few photos have categories, and positions alone were used."""
    photos: int
    all_photos: dict[str, Scorecard]
    tests_a_fold: float
    """These are of the photos that carry one of the paper's candidates."""
    paper_bandwidth_km: float | None
    figures: dict[str, Figures]


class Fold:
    def __init__(
        self, examples: Sequence[TaggedPhoto], number: int, method: Method, with_photos: bool
    ) -> None:
        self.learnt: list[batch.Owned] = []
        firsts: dict[tuple[str, int], Photo] = {}
        for user, photo in examples:
            if zlib.crc32(user.encode()) % FOLDS == number:
                firsts.setdefault((user, photo.day), photo)
            else:
                self.learnt.append((pseudonym(user), photo))
        self.tests = list(firsts.values())
        self.concepts = batch.compute_graph(self.learnt, method).concepts
        self.recognizer = Recognizer(
            self.concepts, method, learn(self.learnt, self.concepts, method)
        )
        self.questions: dict[str, Callable[[Photo], Question]] = {
            "density": _with_all if with_photos else _with_position,
            "position only": _with_position,
        }
        if with_photos:
            self.questions["photo only"] = lambda photo: _with_all(photo)._replace(position=None)

    def trials(self) -> Iterator[tuple[str, list[Trial]]]:
        trials: list[Trial] = []
        for name, ask in self.questions.items():
            trials = [self.recognizer.try_on(photo, ask(photo)) for photo in self.tests]
            yield name, trials
        listed = (tag for tag, concept in self.concepts.items() if concept.is_listed)
        popular = sorted(listed, key=lambda tag: -self.concepts[tag].users)[:FIRST]
        yield "most popular tag", [Trial(popular, (), trial.own) for trial in trials]


def _with_all(photo: Photo) -> Question:
    return Question(photo.degrees, photo.categories, photo.signature)


def _with_position(photo: Photo) -> Question:
    return Question(photo.degrees)


def evaluate(
    examples: Sequence[TaggedPhoto],
    method: Method,
    bandwidths_km: Sequence[float] = PAPER_BANDWIDTHS_KM,
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation | None:
    """The paper's scorer gets the bandwidth with its best top-1. None if no photo can be right."""
    with_photos = 2 * sum(bool(example.photo.categories) for example in examples) > len(examples)
    trials: dict[str, list[list[Trial]]] = defaultdict(list)
    results: dict[str, list[Figures]] = defaultdict(list)
    paper: dict[float, list[Figures]] = defaultdict(list)
    tests = []
    for number in range(FOLDS):
        progress(f"Fold {number + 1} of {FOLDS}")
        fold = Fold(examples, number, method, with_photos)
        for name, theirs in fold.trials():
            trials[name].append(theirs)
        concepts = fold.concepts
        if with_photos and method.edges != "paper":
            concepts = batch.compute_graph(fold.learnt, replace(method, edges="paper")).concepts
        filtered = Filtered(concepts, fold.learnt, fold.tests, method, with_photos)
        tests.append(len(filtered.tests))
        if filtered.tests:
            for name, ask in fold.questions.items():
                results[name].append(filtered.of_recognizer(fold.recognizer, ask))
            results["most popular tag"].append(filtered.of_popularity())
            for bandwidth in bandwidths_km:
                progress(f"Fold {number + 1} of {FOLDS}: the paper's scorer at {bandwidth:g} km")
                paper[bandwidth].append(filtered.of_the_paper(bandwidth))
    if not any(trial.own for fold_trials in trials["density"] for trial in fold_trials):
        return None
    best = max(paper, key=lambda bandwidth: over_folds(paper[bandwidth]).top1, default=None)
    if best is not None:
        results = {"density": results.pop("density"), "paper": paper[best], **results}
    return Evaluation(
        with_photos,
        sum(map(len, trials["density"])),
        {name: score(folds) for name, folds in trials.items()},
        fmean(tests),
        best,
        {name: over_folds(folds) for name, folds in results.items()},
    )
