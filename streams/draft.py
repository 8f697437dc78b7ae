"""The next version of the graph, kept up to date one changed tag at a time."""

from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

from msgspec.structs import replace

from ..concepts.graph import Concept, judge, most_related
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
        self._blocked: frozenset[str] = frozenset()
        self._concepts: dict[str, Concept] = {}
        self._partners: dict[str, dict[str, int]] = defaultdict(dict)
        """For each concept, the users it shares with each other one, where they are enough."""
        self._trailing: dict[str, None] = {}
        """Concepts whose places are out of date, the longest waiting first."""

    @property
    def places_trail(self) -> bool:
        return bool(self._trailing)

    def update(
        self, blocked: frozenset[str], place_budget: int = PLACE_BUDGET
    ) -> dict[str, Concept]:
        """Work through what has changed in the mirror, and return all the concepts."""
        self._mirror.changed_tags |= blocked ^ self._blocked
        self._blocked = blocked
        before = set(self._concepts)
        self._judge_changed_tags()
        for tag in self._update_pairs(before) & self._concepts.keys():
            self._concepts[tag] = replace(
                self._concepts[tag], related=most_related(self._partners[tag])
            )
        while self._trailing and place_budget > 0:
            place_budget -= self._fit_places(next(iter(self._trailing)))
        visual = {tag for tag, concept in self._concepts.items() if concept.visual}
        pairs = ((a, b) for a in visual for b in self._partners[a].keys() & visual if a < b)
        return with_representatives(self._concepts, pairs, self._method)

    def _judge_changed_tags(self) -> None:
        mirror, users = self._mirror, self._method.min_users
        tags = [tag for tag in mirror.changed_tags if mirror.sightings.may_have_users(tag, users)]
        mirror.changed_tags.clear()
        for tag, counts in mirror.counts(tags):
            self._progress()
            before = self._concepts.pop(tag, None)
            concept = replace(judge(counts, self._method), related=before.related if before else ())
            if tag in self._blocked or not concept.geospatial:
                self._trailing.pop(tag, None)
                if concept.visual and tag not in self._blocked:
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

    def _update_pairs(self, before: set[str]) -> set[str]:
        """Read the pairs that a changed photo holds, and all those of a new concept.

        Returns the tags whose partners have changed.
        """
        now = self._concepts.keys()
        new, old = now - before, now & before
        changed = {(a, b) for b in new for a in old if a < b}
        for tag_set in self._mirror.changed_tag_sets:
            changed.update(combinations([tag for tag in tag_set.split(" ") if tag in old], 2))
        self._mirror.changed_tag_sets.clear()

        users = {(gone, other): 0 for gone in before - now for other in self._partners[gone]}
        users.update(self._mirror.pair_users(list(changed)))
        users.update(self._mirror.pairs_led_by(list(new), among=now))
        touched = set()
        for pair, count in users.items():
            for tag, other in (pair, pair[::-1]):
                if count >= self._method.min_pair_users:
                    self._partners[tag][other] = count
                    touched.add(tag)
                elif self._partners[tag].pop(other, None):
                    touched.add(tag)
        return touched
