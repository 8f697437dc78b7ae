"""The paper's scorer.

With a photo, the candidates are the concepts that are both geospatial and visual. With a position
alone, they are all the geospatial ones.

visual    the best share of the photo's M categories that is found in a representative's features,
          or in the concept's own if it has none
location  the largest exp(-d^2 / 2) over its places, with d the Mahalanobis distance

Their product counts if it is at least 0.001.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..globe import Floats, Position
from ..graph import Concept
from ..method import CATEGORY_COUNT, Thresholds
from .place_index import PlaceIndex

LEAST_SCORE = 0.001


class Scores(NamedTuple):
    """Arrays over `PaperScorer.tags`. A total of 0 is no answer."""

    total: Floats
    visual: Floats | None
    location: Floats | None


class PaperScorer:
    def __init__(self, concepts: Mapping[str, Concept], method: Thresholds) -> None:
        self.tags = sorted(tag for tag, concept in concepts.items() if concept.geospatial)
        candidates = [concepts[tag] for tag in self.tags]
        self.is_visual = np.array([concept.visual for concept in candidates], bool)
        self._top = method.top_categories
        self._places = PlaceIndex([concept.places for concept in candidates])
        # The columns are the candidates, then the representatives that are not candidates.
        others = {r for concept in candidates for r in concept.representatives} - set(self.tags)
        columns = {tag: column for column, tag in enumerate([*self.tags, *sorted(others)])}
        self._features = np.zeros((CATEGORY_COUNT, len(columns)), np.uint8)
        for tag, column in columns.items():
            if concepts[tag].visual:
                self._features[list(concepts[tag].categories), column] = 1
        edges = [(i, columns[r]) for i, c in enumerate(candidates) for r in c.representatives]
        self._from, self._to = np.array(edges, np.int64).reshape(-1, 2).T

    def score(self, categories: Sequence[int], position: Position | None) -> Scores:
        visual = self._visual(categories) if categories else None
        if position is None:
            return Scores(np.zeros(len(self.tags)) if visual is None else visual, visual, None)
        location, places = np.zeros(len(self.tags)), self._places
        np.maximum.at(location, places.owners, np.exp(-places.squared_distances(position) / 2))
        total = location if visual is None else location * visual
        return Scores(np.where(total >= LEAST_SCORE, total, 0), visual, location)

    def _visual(self, categories: Sequence[int]) -> Floats:
        rows = list(dict.fromkeys(categories))[: self._top]
        shares: Floats = self._features[rows].sum(axis=0, dtype=np.uint8) / self._top
        visual = shares[: len(self.tags)].copy()
        visual[self._from] = 0
        np.maximum.at(visual, self._from, shares[self._to])
        return visual
