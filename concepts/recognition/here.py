"""Which names is a position in? The sight, and then what contains it.

The sight is the name whose use is most concentrated there, among those whose places hold it.
"""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from ..globe import Position
from ..graph import Concept
from ..words.terms import KINDS
from .features import Clues
from .grid import WIDTHS_KM
from .model import Array
from .place_index import PlaceIndex

_WITHIN_SIGMAS = 2.5
_CONTENDERS = 16
_USUAL_SHARE, _NEAR_KM = 0.25, 10
_NEARLY = 0.7
_PROVEN_USERS = 15
"""A name of fewer counts for less, since a few accounts can agree on a point."""


class Sights:
    def __init__(self, tags: Sequence[str], concepts: Sequence[Concept | None]) -> None:
        """One of each for each column of the model."""
        self._tags, self._within = tags, [c.within if c else () for c in concepts]
        self._places = PlaceIndex([c.places if c and c.role == "name" else () for c in concepts])
        self._worths = np.array([_worth(concept) if concept else 0 for concept in concepts])
        kinds = (KINDS.get(concept.kind or "") if concept else None for concept in concepts)
        self._are_wide = [bool(kind and kind.is_area and kind.km >= _NEAR_KM) for kind in kinds]

    def at(self, position: Position, clues: Clues) -> int | None:
        assert clues.shares
        assert clues.finest
        (share, _, close), (entry, (level, *_)) = clues.shares, clues.finest
        strengths = close**2 * self._worths
        (names,) = strengths.nonzero()
        names = names[np.argsort(-strengths[names], kind="stable")[:_CONTENDERS]]
        places = self._places.of(names)
        is_inside = self._places.squared_distances(position, places) <= _WITHIN_SIGMAS**2
        holding = set(self._places.owners[places[is_inside]].tolist())
        found = None
        for name in names.tolist():
            # A park's places are where people gather, and it goes on between them.
            is_usual = self._are_wide[name] and share[name] >= _USUAL_SHARE
            is_in = name in holding or (is_usual and WIDTHS_KM[int(level[entry[name]])] <= _NEAR_KM)
            if is_in and (found is None or self._goes_before(name, found, strengths)):
                found = name
        return found

    def _goes_before(self, name: int, stronger: int, strengths: Array) -> bool:
        """It lies in the other, and is nearly as strong: Paris goes before France."""
        is_inside = self._tags[stronger] in self._within[name]
        return is_inside and bool(strengths[name] >= _NEARLY * strengths[stronger])


def _worth(concept: Concept) -> float:
    if concept.role != "name" or not concept.is_listed or concept.is_a_happening:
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
