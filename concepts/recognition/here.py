"""Which names is a position in? The sight, and then what contains it.

The sight is the name whose use is most concentrated there, among those whose places hold it.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from ..globe import Position
from ..graph import Concept
from ..words.terms import KINDS
from .model import Array
from .place_index import PlaceIndex

_WITHIN_SIGMAS = 2.5
_CONTENDERS = 16
_PROVEN_USERS = 15
"""A name of fewer counts for less, since a few accounts can agree on a point."""
_HAPPENINGS = ("festival", "event")


class Sights:
    def __init__(self, concepts: Sequence[Concept | None]) -> None:
        """One for each column of the model."""
        self._places = PlaceIndex([c.places if c and c.role == "name" else () for c in concepts])
        self._worths = np.array([_worth(concept) if concept else 0 for concept in concepts])

    def at(self, position: Position, nearness: Array) -> int | None:
        """`nearness` is the share of each column's users who are close by."""
        strengths = nearness**2 * self._worths
        (names,) = strengths.nonzero()
        names = names[np.argsort(-strengths[names], kind="stable")[:_CONTENDERS]]
        places = self._places.of(names)
        (inside,) = (
            self._places.squared_distances(position, places) <= _WITHIN_SIGMAS**2
        ).nonzero()
        return int(self._places.owners[places[inside[0]]]) if len(inside) else None


def _worth(concept: Concept) -> float:
    if concept.role != "name" or not concept.is_listed or concept.kind in _HAPPENINGS:
        return 0
    return _specificity(concept) * sqrt(concept.users) * min(1, concept.users / _PROVEN_USERS) ** 3


def _specificity(concept: Concept) -> float:
    """A name with no kind may be a person's or a firm's, and a state may be visited at one spot."""
    kind = KINDS.get(concept.kind or "")
    if kind is None:
        return 0.35
    if kind.km >= 20:
        return 0.02 if kind.km > 50 else 0.15
    return 0.35 if kind.is_area or kind.noun == "trail" else 1
