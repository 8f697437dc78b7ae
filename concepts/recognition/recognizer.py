"""Recognition: rank the concepts for a photo's categories, a position, or both.

With a photo, the candidates are the concepts that are both geospatial and visual. With a position
alone, they are all the geospatial ones. Below, d is the Mahalanobis distance to a place, and a
share is the part of the photo's M categories that is found in a concept's features.

paper    visual: the best share among the representatives, or the concept's own if it has none.
         location: the largest exp(-d^2 / 2). Their product counts if it is at least 0.001.
density  visual: the best share among the concept and its representatives.
         location: the sum of users / spread_km / (1 + d^2 / 2). The score is
         location * sqrt(0.1 + visual). Users favour what people really call a place; the heavy
         tail keeps a concept in play just outside its places; and dividing by the spread, not its
         square, balances a statue against the city around it. Nothing in it depends on the scale.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from ..globe import EARTH_RADIUS_M, Floats, Position, distance_between, to_points
from ..graph import Concept, Place
from ..method import CATEGORY_COUNT, Thresholds

Scorer = Literal["density", "paper"]

LEAST_PAPER_SCORE = 0.001


class Answer(Struct, frozen=True):
    tag: str
    score: float
    visual: float | None
    location: float | None
    place: Place | None
    """The place that counts most, and how far its centre is."""
    distance_m: float | None
    representative: str | None


class Scores(NamedTuple):
    """Arrays over `Recognizer.tags`. A score of 0 is no answer."""

    total: Floats
    visual: Floats | None
    location: Floats | None
    by_place: Floats | None
    shares: Floats | None
    """It goes on past the tags, to the representatives that are not among them."""


class Recognizer:
    """Building it costs the whole graph. A query is then a few passes over arrays."""

    def __init__(self, concepts: Mapping[str, Concept], method: Thresholds) -> None:
        self.tags = sorted(tag for tag, concept in concepts.items() if concept.geospatial)
        self._concepts = [concepts[tag] for tag in self.tags]
        self._top = method.top_categories
        self.is_visual = np.array([concept.visual for concept in self._concepts], bool)
        self.users = np.array([concept.users for concept in self._concepts], float)
        self._index_places()
        self._index_features(concepts)

    def recognize(
        self,
        categories: Sequence[int] = (),
        position: Position | None = None,
        scorer: Scorer = "density",
        limit: int = 10,
    ) -> list[Answer]:
        """The best first. Ties go to the lesser tag."""
        scores = self.score(categories, position, scorer)
        found = np.flatnonzero(scores.total)
        if len(found) > limit:
            found = found[scores.total[found] >= np.partition(scores.total[found], -limit)[-limit]]
        best = found[np.argsort(-scores.total[found], kind="stable")[:limit]]
        return [self._answer(index, scores, position) for index in best.tolist()]

    def is_candidate(self, tag: str, with_photo: bool) -> bool:
        index = self._column.get(tag, len(self.tags))
        return index < len(self.tags) and (not with_photo or bool(self.is_visual[index]))

    def near(self, position: Position, metres: float) -> list[tuple[str, Place, float]]:
        """Listed concepts with a place centred within that distance, and the best of each."""
        (point,) = to_points(*np.array([position], float).T)
        distances = EARTH_RADIUS_M * np.arccos((point @ self._axes[2]).clip(-1, 1))
        within = np.flatnonzero(distances <= metres).tolist()
        within.sort(key=lambda index: (500 + distances[index]) / self._places[index].users)
        best: dict[str, tuple[str, Place, float]] = {}
        for index in within:
            if self._concepts[self._owner[index]].is_listed:
                tag = self.tags[self._owner[index]]
                best.setdefault(tag, (tag, self._places[index], round(float(distances[index]))))
        return list(best.values())

    def score(self, categories: Sequence[int], position: Position | None, scorer: Scorer) -> Scores:
        shares = self._shares(categories) if categories else None
        visual = None if shares is None else self._visual(shares, scorer)
        if position is None:
            if visual is None:
                return Scores(np.zeros(len(self.tags)), None, None, None, None)
            # Many concepts look alike, and the one with more users is the better guess.
            prior = np.sqrt(self.users) * visual if scorer == "density" else 1.0
            return Scores(visual * prior, visual, None, None, shares)

        squared = self._squared_distances(position)
        if scorer == "paper":
            by_place, location = np.exp(-squared / 2), np.zeros(len(self.tags))
            np.maximum.at(location, self._owner, by_place)
            total = location if visual is None else location * visual
            total = np.where(total >= LEAST_PAPER_SCORE, total, 0)
            return Scores(total, visual, location, by_place, shares)
        by_place = self._peaks / (1 + squared / 2)
        location = np.bincount(self._owner, by_place, len(self.tags)).astype(float)
        total = location if visual is None else location * np.sqrt(0.1 + visual) * self.is_visual
        return Scores(total, visual, location, by_place, shares)

    def _index_places(self) -> None:
        self._places = [place for concept in self._concepts for place in concept.places]
        counts = np.array([len(concept.places) for concept in self._concepts], np.int64)
        self._owner = np.repeat(np.arange(len(counts)), counts)
        self._first_place = np.concatenate([[0], counts.cumsum()])
        lat, lon = np.array([(p.lat, p.lon) for p in self._places], float).reshape(-1, 2).T
        up = to_points(lat, lon) / EARTH_RADIUS_M
        east = to_points(np.zeros_like(lat), lon + 90) / EARTH_RADIUS_M
        covariances = np.array([p.covariance_m2 for p in self._places], float).reshape(-1, 2, 2)
        # Rows that take a point in space to its offsets from the place, in standard deviations.
        whiten = np.linalg.inv(np.linalg.cholesky(covariances))
        axes = whiten @ np.stack([east, np.cross(up, east)], axis=1)
        self._axes = np.ascontiguousarray(
            np.stack([axes[:, 0].T, axes[:, 1].T, up.T / EARTH_RADIUS_M])
        )
        spread_km = np.linalg.det(covariances) ** 0.25 / 1000
        self._peaks = np.array([place.users for place in self._places], float) / spread_km

    def _squared_distances(self, position: Position) -> Floats:
        """Along the chord, which is true nearby and keeps growing all the way to the antipode."""
        (point,) = to_points(*np.array([position], float).T)
        u, v, cosine = np.einsum("k,akn->an", point, self._axes)
        # The offsets go as the sine of the angle. At the antipode itself they are 0 / 0.
        with np.errstate(divide="ignore", invalid="ignore"):
            squared: Floats = (u * u + v * v) * 2 / (1 + cosine)
        squared[cosine <= -1 + 1e-9] = np.inf
        return squared

    def _index_features(self, concepts: Mapping[str, Concept]) -> None:
        """Columns are the candidates, then representatives that are not candidates."""
        others = {r for concept in self._concepts for r in concept.representatives} - set(self.tags)
        self._column = {tag: column for column, tag in enumerate([*self.tags, *sorted(others)])}
        self._features = np.zeros((CATEGORY_COUNT, len(self._column)), np.uint8)
        for tag, column in self._column.items():
            if concepts[tag].visual:
                self._features[list(concepts[tag].categories), column] = 1
        edges = [
            (i, self._column[r]) for i, c in enumerate(self._concepts) for r in c.representatives
        ]
        self._from, self._to = np.array(edges, np.int64).reshape(-1, 2).T

    def _shares(self, categories: Sequence[int]) -> Floats:
        rows = list(dict.fromkeys(categories))[: self._top]
        shares: Floats = self._features[rows].sum(axis=0, dtype=np.uint8) / self._top
        return shares

    def _visual(self, shares: Floats, scorer: Scorer) -> Floats:
        visual = shares[: len(self.tags)].copy()
        if scorer == "paper":
            visual[self._from] = 0
        np.maximum.at(visual, self._from, shares[self._to])
        return visual

    def _answer(self, index: int, scores: Scores, position: Position | None) -> Answer:
        concept, shares = self._concepts[index], scores.shares
        place, distance = next(iter(concept.places), None), None
        if position and scores.by_place is not None:
            first, end = self._first_place[index : index + 2]
            place = self._places[first + int(scores.by_place[first:end].argmax())]
            distance = round(distance_between(position, (place.lat, place.lon)), 1)
        return Answer(
            tag=self.tags[index],
            score=float(scores.total[index]),
            visual=None if scores.visual is None else float(scores.visual[index]),
            location=None if scores.location is None else float(scores.location[index]),
            place=place,
            distance_m=distance,
            representative=max(
                concept.representatives,
                key=lambda tag: 0.0 if shares is None else float(shares[self._column[tag]]),
                default=None,
            ),
        )
