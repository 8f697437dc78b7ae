"""The next version of the graph, kept up to date one changed tag at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from ..concepts.blocklist import Blocklist
from ..concepts.graph import Concept, judge
from ..concepts.grouping import unique
from ..concepts.method import Method
from ..concepts.recognition.model import Model
from ..concepts.steps.links import Links
from ..concepts.steps.places import find_places
from ..concepts.time.bursts import Burst
from .bursts import Bursts
from .meanings import Meanings
from .mirror import Mirror
from .recognition import Recognition

_PLACE_OVERHEAD = 1500  # fitting the smallest concept takes as long as this many more positions


class Budget(NamedTuple):
    """For one round. What is left over trails, and goes first the next time."""

    positions: int
    """To fit places to."""
    meaning_seconds: float
    """For meanings, and again for bursts."""
    learning_seconds: float


class Draft:
    def __init__(self, mirror: Mirror, method: Method, progress: Callable[[], None]) -> None:
        self._mirror = mirror
        self._method = method
        self._progress = progress
        self._blocked = Blocklist()
        self._concepts: dict[str, Concept] = {}
        self._links = Links(method)
        self._meanings = Meanings(mirror.tables, self._concepts, method, progress)
        self._recognition = Recognition(mirror, self._concepts, method, progress)
        self._bursts = Bursts(mirror.tables, progress)
        self._meanings_learnt_from = 0
        self._trailing: dict[str, None] = {}
        """Concepts whose places are out of date, the longest waiting first."""

    @property
    def places_trail(self) -> bool:
        return bool(self._trailing)

    @property
    def meanings_trail(self) -> bool:
        return self._meanings.passes.trail or self._recognition.passes.trail or self._bursts.trail

    @property
    def model(self) -> Model | None:
        return self._recognition.model

    @property
    def bursts(self) -> dict[str, Burst]:
        return self._bursts.by_id

    def update(self, blocked: Blocklist, budget: Budget) -> dict[str, Concept]:
        """Work through what has changed in the mirror, and return all the concepts."""
        self._take_in(blocked)
        is_unchanged = not (
            self._mirror.changed_tags or self._trailing or self._meanings.passes.trail
        )
        before = set(self._concepts)
        judged = self._judge_changed_tags()
        new = self._concepts.keys() - before
        for pairs in self._mirror.pair_users(chain(self._changed_pairs(new), self._pairs_of(new))):
            self._progress()
            self._links.set_pairs(*pairs)
        changed = self._links.relink(self._concepts).union(judged)
        changed |= self._meanings.update(budget.meaning_seconds)
        for tag in changed & self._concepts.keys():
            linked = self._links.linked(tag, self._concepts[tag])
            self._concepts[tag] = replace(linked, **self._meanings.by_tag[tag])
        positions = budget.positions
        while self._trailing and positions > 0:
            positions -= self._fit_places(next(iter(self._trailing)))
        if not is_unchanged:
            self._recognition.note_changes(judged)
        self._learn(budget.learning_seconds)
        self._bursts.update(blocked, budget.meaning_seconds)
        return dict(self._concepts)

    def _learn(self, seconds: float) -> None:
        """It is not worth beginning again until the meanings have, or nothing else trails."""
        meanings, passes = self._meanings.passes, self._recognition.passes
        is_ripe = meanings.finished > self._meanings_learnt_from or not (
            meanings.trail or self._trailing
        )
        finished = passes.finished
        passes.work(seconds, may_begin=is_ripe or self.model is None)
        if passes.finished > finished:
            self._meanings_learnt_from = meanings.finished
        self._recognition.hide(self._blocked)

    def _take_in(self, blocked: Blocklist) -> None:
        if changes := blocked.entries ^ self._blocked.entries:
            self._meanings.block(blocked)
            affected = Blocklist(changes)
            self._mirror.changed_tags.update(
                t for t in self._mirror.tables.sets.popular(self._method.min_users) if t in affected
            )
        self._blocked = blocked
        while self._mirror.unspelt_tags:
            self._meanings.check_spelling(self._mirror.unspelt_tags.pop())

    def _judge_changed_tags(self) -> list[str]:
        mirror, users = self._mirror, self._method.min_users
        tags = list(mirror.changed_tags.intersection(mirror.tables.sets.popular(users)))
        for tag, counts in mirror.counts(tags):
            self._progress()
            before, concept = self._concepts.pop(tag, None), judge(counts, self._method)
            is_blocked = tag in self._blocked
            if is_blocked or not concept.geospatial:
                self._trailing.pop(tag, None)
                if concept.visual and not is_blocked:
                    self._concepts[tag] = concept
            elif before and before.geospatial:
                self._concepts[tag] = replace(concept, places=before.places)
                if tag in mirror.moved_tags:
                    self._trailing[tag] = None
            else:
                self._concepts[tag] = concept
                self._fit_places(tag)
            if tag in self._concepts:
                self._links.set_concept(tag, self._concepts[tag])
                self._meanings.note_change(tag)
            elif before:
                self._links.set_concept(tag, None)
                self._meanings.withdraw(tag)
        mirror.changed_tags.clear()
        mirror.moved_tags.clear()
        return tags

    def _fit_places(self, tag: str) -> int:
        self._progress()
        rows = self._mirror.sightings.rows(tag)
        self._concepts[tag] = replace(self._concepts[tag], places=find_places(rows, self._method))
        self._trailing.pop(tag, None)
        return len(rows) + _PLACE_OVERHEAD

    def _changed_pairs(self, new: set[str]) -> Iterator[tuple[str, list[str]]]:
        """The pairs of standing concepts that a changed photo holds, under the lesser tag."""
        greater, concepts = defaultdict(set), self._concepts
        while self._mirror.changed_tag_sets:
            tag_set = self._mirror.changed_tag_sets.pop()
            tags = [tag for tag in tag_set.split(" ") if tag in concepts and tag not in new]
            for after, tag in enumerate(tags[:-1], 1):
                greater[tag].update(tags[after:])
        return ((tag, list(others)) for tag, others in greater.items())

    def _pairs_of(self, new: set[str]) -> Iterator[tuple[str, list[str]]]:
        """Every pair that a new concept may be in, under the lesser tag."""
        under_standing = defaultdict(list)
        for tag in new:
            sets = self._mirror.tables.sets
            others = sets.names.of(unique(sets.tags.take(sets.with_any([tag]))[0]))
            others = [o for o in others if o in self._concepts and o != tag]
            yield tag, [other for other in others if other > tag]
            for other in others:
                if other < tag and other not in new:
                    under_standing[other].append(tag)
        yield from under_standing.items()
