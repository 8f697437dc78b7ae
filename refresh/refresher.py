"""One refresher's work: follow the shards, re-cut when the areas drift, publish what differs."""

import math
import time
from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct

from ..concepts.graph import Concept, published_cuts
from ..concepts.method import Thresholds
from ..concepts.recognition.model import Model
from ..concepts.steps.areas import Cuts
from ..concepts.time.bursts import Burst
from ..state.graph.high_water import read_high_water, shortfall
from ..state.graph.public import Snapshot, Version
from ..state.graph.published import (
    Fenced,
    has_model,
    note_current,
    publish,
    read_published,
    read_version,
)
from ..state.graph.standing import Standing, compare
from ..state.photos.plan import new_token
from ..state.store import Settings, Store
from .changes import find_burst_changes, find_changes
from .draft import Budget, Draft
from .mirror import Mirror


class Pace(Struct, frozen=True):
    """How far the published graph may trail while events flow."""

    max_drift: float = 0.05
    """Re-cut when this share of the photos has changed."""
    place_budget: int = 50_000
    """Positions to refit in a round while events flow. Once it is quiet, ten times as many."""
    meaning_seconds: float = 0.02
    """The same for working out meanings, and again for bursts and for learning to recognise."""
    round_seconds: float = 0.25
    quiet_seconds: float = 1.0
    """Settle once nothing has been written for this long."""


class Refresher:
    """Starts by recomputing everything. After any exception it must be thrown away."""

    def __init__(
        self,
        store: Store,
        lease_token: str,
        pace: Pace,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._store = store
        self._token = lease_token
        self.pace = pace
        self.method = store.method
        published = read_published(store)
        self.version, self._found = published.version, published.concepts
        self.bursts: Mapping[str, Burst | None] = published.bursts
        self.concepts: dict[str, Concept] = {}
        self._mirror = Mirror(store, progress)
        self._draft = Draft(self._mirror, self.method, progress)
        self._last_write = float("-inf")
        self._last_noted = float("-inf")
        self._is_new = True
        self.is_settling = False
        """The last round found the stream quiet, and left work for the next."""
        self._model: Model | None = None

    @property
    def drift(self) -> float:
        return self._mirror.drift / max(1, self._mirror.sightings.photos)

    @property
    def is_cluttered(self) -> bool:
        """So many photos were removed that a new refresher would be smaller and faster."""
        sightings = self._mirror.sightings
        return sightings.taken_back > 10_000 + len(sightings) // 4

    def refresh(self, now: float) -> bool:
        """Do one round at this monotonic time. Returns whether a version was published."""
        mirror, high_water = self._mirror, read_high_water(self._store)
        self.is_settling = False
        if mirror.catch_up():
            self._last_write = now
        quiet = now - self._last_write >= self.pace.quiet_seconds
        if mirror.cuts is None or self.drift > self.pace.max_drift or (quiet and mirror.drift):
            mirror.recut()
        if read_version(self._store) != self.version:
            raise Fenced
        if mirror.cuts is None or shortfall(high_water, mirror.offsets):
            return False
        settings = self._store.settings
        if not self._is_new and not compare(self.version, self._standing(settings)):
            if now - self._last_noted >= 1:
                self._last_noted = now
                note_current(self._store)
            return False
        concepts = self._draft.update(settings.blocklist, self._budget(10 if quiet else 1))
        # The log goes first, so that nothing of an erased user outlasts a settled version.
        # A successor has no use for it: it starts from the photos.
        mirror.trim_logs()
        self._publish(concepts, mirror.cuts, settings)
        self.is_settling = quiet and (self._draft.places_trail or self._draft.meanings_trail)
        return True

    def _budget(self, times: int) -> Budget:
        """A successor's first version must say no less than the last one, whose model can stay."""
        seconds = times * self.pace.meaning_seconds
        lacks_a_model = self._is_new and not has_model(self._store)
        return Budget(
            times * self.pace.place_budget,
            math.inf if self._is_new else seconds,
            math.inf if lacks_a_model else seconds,
        )

    def _standing(self, settings: Settings) -> Standing:
        mirror = self._mirror
        return Standing(
            mirror.heads, mirror.offsets, settings.rules, self._store.model(), mirror.drift == 0
        )

    def _publish(self, concepts: dict[str, Concept], cuts: Cuts, settings: Settings) -> None:
        last, mirror = self.version, self._mirror
        version = Version(
            number=last.number + 1 if last else 1,
            id=new_token(),
            predecessor=last.id if last else "",
            published_at=time.time(),
            method=msgspec.convert(self.method, Thresholds, from_attributes=True),
            edges=self.method.edges,
            photos=mirror.sightings.photos,
            cuts=published_cuts(cuts),
            offsets=mirror.offsets,
            heads=list(mirror.heads),
            rules=settings.rules,
            model=self._store.model(),
            exact_cuts=mirror.drift == 0,
            exact_places=not self._draft.places_trail,
            exact_meanings=not self._draft.meanings_trail,
        )
        changes = find_changes(
            self._found if self._is_new else self.concepts, concepts, mirror, settings
        )
        before = None if self._is_new else self.concepts
        model = None if self._draft.model is self._model else self._draft.model
        bursts = find_burst_changes(self.bursts, self._draft.bursts)
        snapshot = Snapshot(version, concepts)
        publish(self._store, self._token, snapshot, changes, before, model, bursts)
        self._model, self.bursts = self._draft.model, self._draft.bursts
        self.version, self.concepts, self._found, self._is_new = version, concepts, {}, False
