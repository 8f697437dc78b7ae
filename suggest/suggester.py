"""One list of tags for a photo, from recognition, landmarks and neighbours."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Literal

from msgspec import Struct

from ..concepts.graph import Concept
from ..concepts.method import Thresholds
from ..concepts.recognition.recognizer import Question, Recognizer
from ..state.keys import PhotoKey
from ..state.store import Store
from . import choice
from .examples import Example
from .learnt_landmarks import LearntLandmarks, learn_landmarks
from .neighbours import Features, Neighbours, Space
from .pixels.description import Description

LEAST_USERS = 5
MOST_LANDMARKS = 200
_LEAST_LANDMARK_PHOTOS = 3
_MOST_CONSIDERED, _MOST_RECOGNIZED = 1000, 40

Source = Literal["recognition", "landmark", "neighbours"]


class Suggestion(Struct, frozen=True):
    tag: str
    score: float
    """From 0 to 1."""
    source: Source


class Suggestions(Struct, frozen=True):
    tags: list[Suggestion]
    new_landmark: bool
    """It is like none of the known landmarks. So if it shows one at all, that one is new."""


class Knowledge:
    """All that is worked out from one version and its examples, which takes seconds."""

    def __init__(
        self,
        concepts: Mapping[str, Concept],
        method: Thresholds,
        examples: Mapping[PhotoKey, Example],
        features: Features,
        recognizer: Recognizer | None = None,
        folder: LearntLandmarks | None = None,
        previous: "Knowledge | None" = None,
    ) -> None:
        """With `folder`, its landmarks stand in for the graph's."""
        self.recognizer, concepts = recognizer, choice.studied(concepts)
        photos = [choice.Candidate(key, e.tags, e.categories) for key, e in examples.items()]
        photos, classes = choice.classes(choice.samples(photos, concepts), concepts, method)
        packed = [examples[photo.key].description for photo in photos]
        self.neighbours = None
        if photos:
            space = Space(list(map(Description.unpack, packed)), features)
            self.neighbours = Neighbours(space, [photo.tags for photo in photos], classes)
        sources = {
            tag: [packed[number] for number in members]
            for tag, members in classes.items()  # the most used first
            if concepts[tag].geospatial and len(members) >= _LEAST_LANDMARK_PHOTOS
        }
        self.learnt: LearntLandmarks | None = folder or learn_landmarks(
            dict(islice(sources.items(), MOST_LANDMARKS)), previous.learnt if previous else None
        )


def suggest(
    question: Question,
    photo: Description,
    knowledge: Knowledge | None,
    folder: LearntLandmarks | None,
    store: Store | None,
    limit: int,
) -> Suggestions:
    """The best first. Users and the block list are checked in the store as it is now."""
    found = [*_recognized(question, knowledge), *_voted(photo, knowledge)] if knowledge else []
    # Given a position, recognition knows better which of the graph's landmarks it can be.
    learnt = folder or (knowledge.learnt if knowledge and not question.position else None)
    verdict = learnt.landmarks.judge(photo) if learnt else None
    if verdict and verdict.landmark:
        found.append(Suggestion(verdict.landmark, round(verdict.score, 4), "landmark"))
    is_allowed = _gate(store, trusts_landmarks=folder is not None)
    best: dict[str, Suggestion] = {}
    for one in sorted(found, key=lambda one: (-one.score, one.tag))[:_MOST_CONSIDERED]:
        if (
            len(best) < limit
            and one.tag not in best
            and one.tag not in question.tags
            and is_allowed(one)
        ):
            best[one.tag] = one
    return Suggestions(list(best.values()), new_landmark=bool(verdict and verdict.is_new))


def _recognized(question: Question, knowledge: Knowledge) -> Iterator[Suggestion]:
    """For a photo alone, its neighbours' votes say more: they know tags that are no concept."""
    if knowledge.recognizer and (question.position or question.tags):
        for answer in knowledge.recognizer.recognize(question, limit=_MOST_RECOGNIZED).concepts:
            if answer.score < 1:  # the others are typed already, in some spelling
                yield Suggestion(answer.tag, answer.score, "recognition")


def _voted(photo: Description, knowledge: Knowledge) -> Iterator[Suggestion]:
    for tag, score in knowledge.neighbours.rank(photo) if knowledge.neighbours else ():
        if scaled := round(score / (1 + score), 4):
            yield Suggestion(tag, scaled, "neighbours")


def _gate(store: Store | None, trusts_landmarks: bool) -> Callable[[Suggestion], bool]:
    """A folder's names are the operator's own words, so they need no users."""
    if store is None:
        return lambda _: True  # then there is only a folder
    store.reload_settings()
    least = max(LEAST_USERS, store.method.min_users)
    return lambda one: (
        one.tag not in store.settings.blocklist
        and (
            (trusts_landmarks and one.source == "landmark") or store.counts(one.tag).users >= least
        )
    )
