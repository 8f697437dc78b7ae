"""The next version of the graph, kept up to date one changed tag at a time."""

from collections.abc import Callable
from itertools import combinations

from msgspec.structs import replace

from ..concepts.graph import Concept, Pair, judge
from ..concepts.method import Method
from ..concepts.places import find_places
from ..concepts.representatives import with_representatives
from ..state.mirror import Mirror

PLACE_BUDGET = 200_000
"""Positions to refit in one round. What is left over trails, and goes first in the next."""

_PLACE_OVERHEAD = 500  # fitting the smallest concept takes as long as this many more positions


class Draft:
    def __init__(self, mirror: Mirror, method: Method, progress: Callable[[], None]) -> None:
        self._mirror = mirror
        self._method = method
        self._progress = progress
        self._concepts: dict[str, Concept] = {}
        self._pairs: set[Pair] = set()
        """Pairs of visual concepts that have enough users."""
        self._trailing: dict[str, None] = {}
        """Concepts whose places are out of date, the longest waiting first."""

    @property
    def places_trail(self) -> bool:
        return bool(self._trailing)

    def update(self, place_budget: int = PLACE_BUDGET) -> dict[str, Concept]:
        """Work through what has changed in the mirror, and return all the concepts."""
        was_visual = self._visual()
        self._judge_changed_tags()
        self._update_pairs(was_visual)
        while self._trailing and place_budget > 0:
            place_budget -= self._fit_places(next(iter(self._trailing)))
        return with_representatives(self._concepts, self._pairs, self._method)

    def _visual(self) -> set[str]:
        return {tag for tag, concept in self._concepts.items() if concept.visual}

    def _judge_changed_tags(self) -> None:
        mirror, users = self._mirror, self._method.min_users
        tags = [tag for tag in mirror.changed_tags if mirror.sightings.may_have_users(tag, users)]
        mirror.changed_tags.clear()
        for tag, counts in mirror.counts(tags):
            self._progress()
            before = self._concepts.pop(tag, None)
            concept = judge(counts, self._method)
            if not concept.geospatial:
                self._trailing.pop(tag, None)
                if concept.visual:
                    self._concepts[tag] = concept
            elif before and before.geospatial:
                self._concepts[tag] = replace(concept, places=before.places)
                self._trailing[tag] = None
            else:
                self._concepts[tag] = concept
                self._fit_places(tag)

    def _fit_places(self, tag: str) -> int:
        self._progress()
        rows = self._mirror.sightings.rows(tag)
        self._concepts[tag] = replace(self._concepts[tag], places=find_places(rows, self._method))
        self._trailing.pop(tag, None)
        return len(rows) + _PLACE_OVERHEAD

    def _update_pairs(self, was_visual: set[str]) -> None:
        """Read the pairs that a changed photo holds, and all those of a newly visual concept."""
        visual = self._visual()
        new, old = visual - was_visual, visual & was_visual
        changed = {(a, b) for b in new for a in old if a < b}
        for tag_set in self._mirror.changed_tag_sets:
            changed.update(combinations([tag for tag in tag_set.split(" ") if tag in old], 2))
        self._mirror.changed_tag_sets.clear()

        users = dict(self._mirror.pair_users(list(changed)))
        users.update(self._mirror.pairs_led_by(list(new), among=visual))
        self._pairs = {pair for pair in self._pairs - changed if visual.issuperset(pair)}
        self._pairs |= {pair for pair, n in users.items() if n >= self._method.min_pair_users}
