"""Recognition: the concepts that a photo's owner would use, given what is known of the photo."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from msgspec import Struct

from ..events import Categories, Photo
from ..globe import Position, distance_between
from ..graph import Concept, Place
from ..method import Thresholds
from ..time.days import month_of
from .features import CANDIDATES, Clues, Mode, candidates, features, probabilities, read_clues
from .grid import WIDTHS_KM
from .here import Sights
from .model import Array, Model, columns_of
from .paper import PaperScorer
from .place_index import PlaceIndex
from .scorecard import FIRST, Trial

Scorer = Literal["density", "paper"]

LEAST_PROBABILITY = 0.005

_FOR_THE_SPECIFIC, _PROVEN_LOG_USERS = 0.3, math.log(12)
_BARE_REACH_KM, _REACH_KM = (1000, 100), (2000, math.inf)
"""For a name and a thing: the width of a square around the position that must hold its users."""
_THINGS_PLACE_M = 100_000


class Question(NamedTuple):
    """Any of these may be missing."""

    position: Position | None = None
    categories: Categories = ()
    signature: bytes = b""
    tags: tuple[str, ...] = ()
    """Those that its owner has typed so far, normalised."""
    month: int | None = None

    @classmethod
    def about(cls, photo: Photo) -> Self:
        position = photo.degrees if photo.lat or photo.lon else None
        return cls(position, photo.categories, photo.signature, photo.tags, month_of(photo.day))


class Answer(Struct, frozen=True, gc=False):
    tag: str
    label: str
    probability: float | None
    """That the photo's owner would use it, in any spelling. The paper's scorer gives none."""
    score: float
    """What the answers are ordered by."""
    visual: float | None
    location: float | None
    place: Place | None
    """Its nearest place, and how far the centre of that is."""
    distance_m: float | None
    representative: str | None


class Recognition(Struct, frozen=True):
    here: list[str]
    concepts: list[Answer]


class Recognizer:
    """Building it costs the whole graph. A query then costs only what lies around it."""

    def __init__(self, concepts: Mapping[str, Concept], method: Thresholds, model: Model) -> None:
        """The model may trail the concepts. What is no longer listed among them is no answer."""
        self._concepts, self._method, self._model = concepts, method, model
        self._columns = columns_of(model, concepts)
        known = [concepts.get(tag) for tag in model.tags]
        self._is_listed = np.array([bool(one and one.is_listed) for one in known], bool)
        self._sights = Sights(model.tags, known)

    @cached_property
    def _paper(self) -> PaperScorer:
        return PaperScorer(self._concepts, self._method)

    def leader_of(self, tag: str) -> str | None:
        """The answer that stands for this spelling, if any can."""
        return self._model.tags[self._columns[tag]] if tag in self._columns else None

    def recognize(
        self, question: Question, scorer: Scorer = "density", limit: int = 10
    ) -> Recognition:
        """The best first. Ties go to the lesser tag."""
        position, categories, signature, tags, month = question
        typed = list({self._columns[tag]: None for tag in tags if tag in self._columns})
        categories = tuple(dict.fromkeys(categories))[: self._method.top_categories]
        clues = read_clues(self._model, position, categories, signature, typed, month)
        if scorer == "paper":
            found = self._by_the_paper(categories, position, limit)
        else:
            found = self._by_the_model(clues, typed, limit)
        seen = frozenset(categories)
        answers = [self._answer(*one, seen, position) for one in found]
        return Recognition(self._here(clues, position), answers)

    def try_on(self, photo: Photo, question: Question) -> Trial:
        """Ask about a photo, without telling its tags."""
        answers = self.recognize(question._replace(tags=()), limit=FIRST).concepts
        own = set(filter(None, map(self.leader_of, photo.tags)))
        return Trial([one.tag for one in answers], [one.probability or 0 for one in answers], own)

    def _by_the_model(self, clues: Clues, typed: list[int], limit: int) -> list["_Found"]:
        if not clues.mode:
            return []
        model = self._model
        columns = candidates(model, clues, typed, max(CANDIDATES, limit))
        columns = columns[self._is_listed[columns]]
        chances = probabilities(model.weights[clues.mode], features(model, clues, columns))
        is_likely = chances >= LEAST_PROBABILITY
        is_likely &= _is_in_reach(model, clues, columns)
        columns, chances = columns[is_likely], chances[is_likely].clip(max=0.999)
        scores = _scores(chances, model.traits[1, columns])
        order = np.argsort(-scores, kind="stable")[:limit]
        ranked = [(column, 1.0, 1.0) for column in sorted(typed) if self._is_listed[column]]
        ranked += zip(*(one[order].tolist() for one in (columns, chances, scores)), strict=True)
        return [
            (model.tags[column], round(chance, 4), round(score, 4), None, _share(clues, column))
            for column, chance, score in ranked[:limit]
        ]

    def _by_the_paper(
        self, categories: Categories, position: Position | None, limit: int
    ) -> list["_Found"]:
        total, *terms = self._paper.score(categories, position)
        found = np.flatnonzero(total)
        return [
            (self._paper.tags[at], None, float(total[at]), _at(terms[0], at), _at(terms[1], at))
            for at in found[np.argsort(-total[found], kind="stable")[:limit]].tolist()
        ]

    def _answer(
        self,
        tag: str,
        probability: float | None,
        score: float,
        visual: float | None,
        location: float | None,
        seen: frozenset[int],
        position: Position | None,
    ) -> Answer:
        concept = self._concepts[tag]
        place, distance = next(iter(concept.places), None), None
        if position and place:
            metres = [distance_between(position, (one.lat, one.lon)) for one in concept.places]
            place, distance = concept.places[metres.index(min(metres))], round(min(metres), 1)
            if concept.role == "thing" and distance > _THINGS_PLACE_M:  # that is not why it is here
                place = distance = None
        shared = {
            one: len(seen.intersection(self._concepts[one].categories))
            for one in concept.representatives
        }
        if visual is None and seen:
            most = max([len(seen.intersection(concept.categories)), *shared.values()])
            visual = most / self._method.top_categories
        best = max(shared, key=shared.__getitem__, default=None)
        label = concept.label or tag
        return Answer(tag, label, probability, score, visual, location, place, distance, best)

    def _here(self, clues: Clues, position: Position | None) -> list[str]:
        if not (position and clues.shares):
            return []
        column = self._sights.at(position, clues)
        tag = None if column is None else self._model.tags[column]
        return [tag, *self._concepts[tag].within] if tag else []

    def near(
        self, position: Position, metres: float, month: int | None = None
    ) -> list[tuple[str, Place, float]]:
        """Listed concepts with a place centred that near, by use, nearness and season."""
        tags, index = self._listed
        found = index.near(
            position, metres, lambda owner: self._concepts[tags[owner]].worth_in(month)
        )
        return [(tags[owner], place, away) for owner, place, away in found]

    @cached_property
    def _listed(self) -> tuple[list[str], PlaceIndex]:
        tags = sorted(tag for tag, concept in self._concepts.items() if concept.is_listed)
        return tags, PlaceIndex([self._concepts[tag].places for tag in tags])


_Found = tuple[str, float | None, float, float | None, float | None]
"""A tag, its probability, score, and visual and location terms."""


def _is_in_reach(model: Model, clues: Clues, columns: Array) -> Array:
    """The probabilities take it that a photo was taken there, so at sea they name the nearest land.

    A bare position gives no reason to think so. With a photo or tags, a thing may be seen anywhere.
    """
    if not clues.finest:
        return np.ones(len(columns), bool)
    entry, (level, *_) = clues.finest
    km = WIDTHS_KM[level[entry[columns]].astype(int)]
    of_a_name, of_a_thing = _BARE_REACH_KM if clues.mode == Mode.POSITION else _REACH_KM
    in_reach: Array = km <= np.where(model.traits[0, columns], of_a_name, of_a_thing)
    return in_reach


def _scores(chances: Array, log_users: Array) -> Array:
    """The likeliest comes first. After it, a sight goes before a state that is a little likelier.

    A concept of a few users gets no such help, since a few accounts can make one.
    """
    if len(chances) == 0:
        return chances
    first = chances.argmax()
    narrower_by = (log_users.max() - log_users) * (log_users >= _PROVEN_LOG_USERS)
    worths = chances * np.exp(_FOR_THE_SPECIFIC * narrower_by)
    worths[first] = 0
    scores: Array = worths * min(1, 0.99 * chances[first] / max(worths.max(), 1e-9))
    scores[first] = chances[first]
    return scores


def _share(clues: Clues, column: int) -> float | None:
    return round(float(clues.shares[1][column]), 4) if clues.shares else None


def _at(term: Array | None, index: int) -> float | None:
    return None if term is None else float(term[index])
