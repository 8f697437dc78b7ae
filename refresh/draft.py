"""The next version of the graph, kept up to date one changed tag at a time."""

from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

from msgspec.structs import replace

from ..concepts.blocklist import Blocklist
from ..concepts.graph import Concept
from ..concepts.method import Method
from ..concepts.recognition.model import Model
from ..concepts.steps.links import Links
from ..concepts.steps.places import find_places, fit_places
from ..concepts.time.bursts import Burst
from .bursts import Bursts
from .meanings import Meanings
from .mirror import Mirror
from .recognition import Recognition

_PLACE_OVERHEAD = 1500  # fitting the smallest concept takes as long as this many more positions
_STEPS_A_POSITION = 5  # about how often a fit goes through each


class Budget(NamedTuple):
    """For one round. What is left over trails, and goes first the next time."""

    positions: int
    """To fit places to."""
    meaning_seconds: float
    """For meanings, and again for bursts."""
    learning_seconds: float


class Draft:
    def __init__(self, mirror: Mirror, method: Method) -> None:
        self._mirror, self._news = mirror, mirror.news
        self._method = method
        self._progress = progress = mirror.progress
        self._blocked = Blocklist()
        self._concepts: dict[str, Concept] = {}
        self._links = Links(mirror.pairs.partners, method)
        self._meanings = Meanings(mirror.tables, self._concepts, method, progress)
        self._recognition = Recognition(mirror, self._concepts, method, progress)
        self._bursts = Bursts(mirror.tables, progress)
        self._meanings_learnt_from = self._rows = 0
        self._trailing: dict[str, None] = {}
        """Concepts whose places are out of date, the longest waiting first."""
        self._fitting: tuple[str, Iterator[int]] | None = None

    @property
    def places_trail(self) -> bool:
        return bool(self._trailing or self._fitting)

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
            self._rows != len(self._mirror.sightings)
            or self._news.changed
            or self.places_trail
            or self._meanings.passes.trail
        )
        self._rows = len(self._mirror.sightings)
        judged = self._judge_changed_tags()
        changed = self._links.relink(self._concepts).union(judged)
        changed |= self._meanings.update(budget.meaning_seconds)
        for tag in changed & self._concepts.keys():
            linked = self._links.linked(tag, self._concepts[tag])
            self._concepts[tag] = replace(linked, **self._meanings.by_tag[tag])
        self._refit(budget.positions)
        if not is_unchanged:
            self._recognition.note_changes(judged)
        self._learn(budget.learning_seconds)
        self._bursts.update(blocked, budget.meaning_seconds)
        return dict(self._concepts)

    def _learn(self, seconds: float) -> None:
        """It is not worth beginning again until the meanings have, or nothing else trails."""
        meanings, passes = self._meanings.passes, self._recognition.passes
        is_ripe = meanings.finished > self._meanings_learnt_from or not (
            meanings.trail or self.places_trail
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
            popular = self._mirror.tables.sets.popular(self._method.min_users)
            self._news.changed.update(tag for tag in popular if tag in affected)
        self._blocked = blocked
        while self._news.unspelt:
            self._meanings.check_spelling(self._news.unspelt.pop())

    def _judge_changed_tags(self) -> list[str]:
        """Returns those that are concepts, or were."""
        verdicts = {
            intern(tag): None if concept is None or tag in self._blocked else concept
            for tag, concept in self._mirror.verdicts(list(self._news.changed))
            if concept or tag in self._concepts
        }
        self._mirror.pairs.follow(tag for tag, concept in verdicts.items() if concept)
        for tag, concept in verdicts.items():
            if concept:
                self._keep(tag, concept)
            elif self._concepts.pop(tag, None):
                self._forget_places(tag)
                self._links.set_concept(tag, None)
                self._meanings.withdraw(tag)
        self._news.changed.clear()
        self._news.moved.clear()
        return list(verdicts)

    def _keep(self, tag: str, concept: Concept) -> None:
        before, self._concepts[tag] = self._concepts.get(tag), concept
        if not concept.geospatial:
            self._forget_places(tag)
        elif before and before.geospatial:
            self._concepts[tag] = replace(concept, places=before.places)
            if tag in self._news.moved:
                self._trailing[tag] = None
        else:
            self._progress()
            places = find_places(self._mirror.sightings.rows(tag), self._method)
            self._concepts[tag] = replace(concept, places=places)
        self._links.set_concept(tag, concept)
        self._meanings.note_change(tag)

    def _refit(self, positions: int) -> None:
        """A large concept takes several rounds, and waits again if it has moved meanwhile."""
        steps = _STEPS_A_POSITION * positions
        while steps > 0 and self.places_trail:
            if self._fitting is None:
                tag = next(iter(self._trailing))
                del self._trailing[tag]
                self._fitting = tag, self._fit_places(tag)
            if (done := next(self._fitting[1], None)) is None:
                self._fitting = None
            steps -= done or 0

    def _fit_places(self, tag: str) -> Iterator[int]:
        self._progress()
        rows = self._mirror.sightings.rows(tag)
        yield len(rows) + _STEPS_A_POSITION * _PLACE_OVERHEAD
        places = yield from fit_places(rows, self._method)
        self._concepts[tag] = replace(self._concepts[tag], places=places)

    def _forget_places(self, tag: str) -> None:
        self._trailing.pop(tag, None)
        if self._fitting and self._fitting[0] == tag:
            self._fitting = None
