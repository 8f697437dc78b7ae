"""One refresher's work: follow the shards, re-cut when the areas drift, publish what differs."""

import time
from collections.abc import Callable

import msgspec
from msgspec import Struct

from ..concepts.areas import Cuts
from ..concepts.graph import Concept
from ..state.floor import read_floor, shortfall
from ..state.mirror import Mirror
from ..state.plan import new_token
from ..state.published import Fenced, Version, publish, read_encoded, read_version
from ..state.store import Store
from .draft import PLACE_BUDGET, Draft


class Pace(Struct, frozen=True):
    """How far the published graph may trail while events flow."""

    max_drift: float = 0.05
    """Re-cut when this share of the photos has changed."""
    place_budget: int = PLACE_BUDGET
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
        self._pace = pace
        self.method = store.method
        self.version, self._encoded = read_encoded(store)
        self.concepts: dict[str, Concept] = {}
        self._mirror = Mirror(store, progress)
        self._draft = Draft(self._mirror, self.method, progress)
        self._last_write = float("-inf")
        self._is_new = True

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
        mirror, floor = self._mirror, read_floor(self._store)
        if mirror.catch_up():
            self._last_write = now
        quiet = now - self._last_write >= self._pace.quiet_seconds
        if mirror.cuts is None or self.drift > self._pace.max_drift or (quiet and mirror.drift):
            mirror.recut()
        if read_version(self._store) != self.version:
            raise Fenced
        if not self._is_new and self._has_nothing_to_say():
            return False
        if mirror.cuts is None or shortfall(floor, mirror.offsets):
            return False
        self.concepts = self._draft.update(self._pace.place_budget)
        self._is_new = False
        # The log goes first, so that nothing of an erased user outlasts a settled version.
        # A successor has no use for it: it starts from the photos.
        mirror.trim_logs()
        self._publish(mirror.cuts)
        return True

    def _has_nothing_to_say(self) -> bool:
        last, mirror = self.version, self._mirror
        return (
            last is not None
            and not self._draft.places_trail
            and (last.heads, last.offsets) == (mirror.heads, mirror.offsets)
            and last.exact_cuts == (mirror.drift == 0)
        )

    def _publish(self, cuts: Cuts) -> None:
        last, mirror = self.version, self._mirror
        version = Version(
            number=last.number + 1 if last else 1,
            id=new_token(),
            predecessor=last.id if last else "",
            published_at=time.time(),
            method=self.method,
            photos=mirror.sightings.photos,
            cuts=cuts,
            offsets=mirror.offsets,
            heads=mirror.heads,
            exact_cuts=mirror.drift == 0,
            exact_places=not self._draft.places_trail,
        )
        before = self._encoded
        after = {tag: msgspec.json.encode(concept) for tag, concept in self.concepts.items()}
        changes = {
            tag: after.get(tag) for tag in before | after if before.get(tag) != after.get(tag)
        }
        publish(self._store, self._token, version, changes)
        self.version, self._encoded = version, after
