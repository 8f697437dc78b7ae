"""How well recognition does on users that the graph has never seen.

Users fall into five folds by crc32. The graph is learnt from four, and tested on the first photo of
each user and day in the fifth: on all of those, and then as the paper does it.
"""

import heapq
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from ..blocklist import Blocklist
from ..bulk.chunks import Chunks
from ..bulk.counting import median_cuts
from ..bulk.graph import BulkGraph
from ..bulk.workspace import Workspace
from ..events import Photo, pseudonym
from ..method import Method
from .filtered import Figures, Filtered, over_folds
from .recognizer import Question, Recognizer
from .scorecard import FIRST, Scorecard, Trial, score

FOLDS = 5
MOST_TESTS = 20_000
"""In one fold. Five times that measure a share to within about 0.003."""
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
    is_sample: bool = False
    """A fold had more than MOST_TESTS to hold out."""


class Folds:
    """The photos of each fold's users, and those of them that are held out in its turn."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.parts = [Chunks(workspace) for _ in range(FOLDS)]
        self._tests: list[list[tuple[int, str, int, Photo]]] = [[] for _ in range(FOLDS)]
        self._classified = 0
        self.is_sample = False

    @classmethod
    def of(cls, examples: Iterable[TaggedPhoto]) -> Self:
        folds = cls(Workspace())
        folds.add(examples)
        return folds

    def add(self, examples: Iterable[TaggedPhoto]) -> None:
        """All that some users have, the earliest first."""
        by_user = defaultdict(list)
        for user, photo in examples:
            by_user[user].append(photo)
            self._classified += bool(photo.categories)
        for user, photos in by_user.items():
            number = zlib.crc32(user.encode()) % FOLDS
            self.parts[number].add(pseudonym(user), photos)
            tests = self._tests[number]
            for day, photo in {photo.day: photo for photo in reversed(photos)}.items():
                self.is_sample |= len(tests) == MOST_TESTS
                keep = heapq.heappush if len(tests) < MOST_TESTS else heapq.heappushpop
                keep(tests, (int(pseudonym(f"{user} {day}")[:12], 16), user, day, photo))

    @property
    def with_photos(self) -> bool:
        return 2 * self._classified > sum(part.photos for part in self.parts)

    def tests(self, number: int) -> list[Photo]:
        """If there are too many, those whose user and day have the greatest hashes."""
        return [photo for *_, photo in sorted(self._tests[number])]


class Fold:
    def __init__(self, folds: Folds, number: int, method: Method, with_photos: bool) -> None:
        parts = [part for other, part in enumerate(folds.parts) if other != number]
        self.tests = folds.tests(number)
        self._method, self._with_photos = method, with_photos
        self._graph = graph = BulkGraph(parts, method, folds.workspace)
        self.concepts = graph.concepts(median_cuts(graph, method.splits), Blocklist())
        self.recognizer = Recognizer(self.concepts, method, graph.model(self.concepts))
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

    def filtered(self) -> Filtered:
        """With photos, the paper's scorer needs the paper's edges."""
        concepts = self.concepts
        if self._with_photos and self._method.edges != "paper":
            concepts = {tag: replace(c, representatives=()) for tag, c in concepts.items()}
            self._graph.link(concepts, by_the_paper=True)
        rows_of = self._graph.tables.sightings.rows
        return Filtered(concepts, rows_of, self.tests, self._method, self._with_photos)


def _with_all(photo: Photo) -> Question:
    return Question(photo.degrees, photo.categories, photo.signature)


def _with_position(photo: Photo) -> Question:
    return Question(photo.degrees)


def evaluate(
    folds: Folds,
    method: Method,
    bandwidths_km: Sequence[float] = PAPER_BANDWIDTHS_KM,
    progress: Callable[[str], None] = lambda _: None,
) -> Evaluation | None:
    """The paper's scorer gets the bandwidth with its best top-1. None if no photo can be right."""
    with_photos = folds.with_photos
    trials: dict[str, list[list[Trial]]] = defaultdict(list)
    results: dict[str, list[Figures]] = defaultdict(list)
    paper: dict[float, list[Figures]] = defaultdict(list)
    tests = []
    for number in range(FOLDS):
        progress(f"Fold {number + 1} of {FOLDS}")
        fold = Fold(folds, number, method, with_photos)
        for name, theirs in fold.trials():
            trials[name].append(theirs)
        filtered = fold.filtered()
        tests.append(len(filtered.tests))
        if filtered.tests:
            for name, ask in fold.questions.items():
                results[name].append(filtered.of_recognizer(fold.recognizer, ask))
            results["most popular tag"].append(filtered.of_popularity())
            for bandwidth in bandwidths_km:
                progress(f"Fold {number + 1} of {FOLDS}: the paper's scorer at {bandwidth:g} km")
                paper[bandwidth].append(filtered.of_the_paper(bandwidth))
        del fold, filtered  # before the next is built
    if not any(trial.own for fold_trials in trials["density"] for trial in fold_trials):
        return None
    best = max(paper, key=lambda bandwidth: over_folds(paper[bandwidth]).top1, default=None)
    if best is not None:
        results = {"density": results.pop("density"), "paper": paper[best], **results}
    return Evaluation(
        with_photos,
        sum(map(len, trials["density"])),
        {name: score(theirs) for name, theirs in trials.items()},
        fmean(tests),
        best,
        {name: over_folds(theirs) for name, theirs in results.items()},
        folds.is_sample,
    )
