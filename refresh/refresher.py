"""One refresher's work: follow the shards, re-cut when the areas drift, publish what differs.

A standby does the same, but for the re-cuts and the publishing.
"""

import math
import time
from collections.abc import Callable

from ..concepts.graph import Concept
from ..concepts.rows import PhotoRows
from ..state.graph.high_water import read_high_water, shortfall
from ..state.graph.public import Version
from ..state.graph.published import Fenced, has_model, note_current, read_version
from ..state.graph.standing import Differs, Standing, compare
from ..state.store import Settings, Store
from .draft import Budget, Draft
from .mirror import Mirror
from .pace import Pace
from .publisher import Publisher

_QUIET_SHARES, _STANDBY_SHARES = 10, 4


class Refresher:
    """Starts by recomputing everything. After any exception it must be thrown away."""

    def __init__(
        self,
        store: Store,
        lease_token: str,
        pace: Pace,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        self.pace = pace
        self.method = store.method
        self.published: Publisher | None = None
        self.is_warm = False
        """It has worked out the whole graph."""
        self.is_settling = False
        """The last round found the stream quiet, and left work for the next."""
        self._store, self._token = store, lease_token
        self._mirror = Mirror(store, progress, lease_token)
        self._draft = Draft(self._mirror, self.method)
        self._drafted: Standing | None = None
        self._is_taking_over = self._is_idle = False
        self._last_write = self._last_noted = self._last_round = -math.inf
        self._last_round_seconds, self._photos_then = 0.0, 0

    @property
    def version(self) -> Version | None:
        return self.published.version if self.published else None

    @property
    def drift(self) -> float:
        return self._mirror.drift / max(1, self._mirror.sightings.photos)

    @property
    def is_cluttered(self) -> bool:
        """So many photos were removed that a new refresher would be smaller and faster.

        A new one stops the publishing while it loads, so this waits for a lull if it can.
        """
        sightings = self._mirror.sightings
        most = 10_000 + len(sightings) // 4 if self._is_idle else 500_000 + len(sightings) // 3
        return sightings.taken_back > most

    def watch(self, on_photos: Callable[[PhotoRows], None]) -> None:
        """It is given the photos of each later write, before they are published."""
        self._mirror.on_photos = on_photos

    def close(self) -> None:
        self._mirror.close()

    def refresh(self, now: float, is_behind: bool = False) -> bool:
        """Do one round at this monotonic time. Returns whether a version was published.

        `is_behind` says that the agents have a backlog.
        """
        mirror, high_water = self._mirror, read_high_water(self._store)
        published = self._publisher()
        quiet = self._catch_up(now)
        is_draining = is_behind and self._is_flooded(now)
        if is_draining and self._may_wait(now):
            return False
        began = time.monotonic()
        self._recut_if_due(quiet, is_draining)
        self.is_settling = quiet and mirror.is_recutting
        if read_version(self._store) != published.version:
            raise Fenced
        if (cuts := mirror.cuts) is None or shortfall(high_water, mirror.offsets):
            return False
        settings = self._store.settings
        is_news = bool(compare(published.version, self._standing(settings)))
        if published.has_published and not is_news:
            self._is_idle = quiet and not self.is_settling
            self._note_current(now)
            return False
        concepts = self._update(settings, now, began, _QUIET_SHARES if quiet else 1)
        self.is_settling |= quiet and self._trails
        if self._is_taking_over and self._trails and not is_news:
            self._note_current(now)  # the last version is exact, and ours is not yet
            return False
        # The log goes first, so that nothing of an erased user outlasts a settled version.
        mirror.trim_logs()
        published.publish(concepts, cuts, mirror, self._draft, settings)
        self._is_taking_over = False
        return True

    def stand_by(self, now: float, is_behind: bool = False, is_next: bool = False) -> None:
        """Keep up while another publishes. `is_next` says that the other seems to have gone."""
        mirror, settings, cuts = self._mirror, self._store.settings, self._mirror.cuts
        self._is_taking_over = True
        quiet = self._catch_up(now)
        if mirror.cuts != cuts:
            mirror.drift = 1
        if is_next:
            self._publisher()
        else:
            self.published = None
        is_resting = now - self._last_round < self.pace.standby_seconds and not (quiet or is_next)
        if is_resting or (is_behind and self._is_flooded(now) and self._may_wait(now)):
            return
        if self._trails or self._standing(settings) != self._drafted:
            shares = 1 if is_next else _QUIET_SHARES if quiet else _STANDBY_SHARES
            self._update(settings, now, time.monotonic(), shares)
            self.is_settling = quiet and self._trails and not is_next
        else:
            self._is_idle = quiet

    @property
    def _trails(self) -> bool:
        return self._draft.places_trail or self._draft.meanings_trail

    def _publisher(self) -> Publisher:
        if self.published is None or (
            self._is_taking_over and read_version(self._store) != self.published.version
        ):
            self.published = None  # two graphs would not fit
            self.published = Publisher(self._store, self._token, self._is_taking_over)
        return self.published

    def _catch_up(self, now: float) -> bool:
        """Returns whether the stream is quiet."""
        self.is_settling = self._is_idle = False
        if self._mirror.catch_up():
            self._last_write = now
        return now - self._last_write >= self.pace.quiet_seconds

    def _is_flooded(self, now: float) -> bool:
        gained = self._mirror.sightings.photos - self._photos_then
        return gained > self.pace.backlog_rate * (now - self._last_round)

    def _may_wait(self, now: float) -> bool:
        """A block does not."""
        rest = self.pace.rest_in_a_backlog(self._last_round_seconds)
        has_same_rules = self._drafted and self._drafted.rules == self._store.settings.rules
        return bool(has_same_rules) and now - self._last_round < self._last_round_seconds + rest

    def _recut_if_due(self, quiet: bool, is_draining: bool) -> None:
        """One that takes over publishes first."""
        mirror = self._mirror
        most = self.pace.backlog_drift if is_draining else self.pace.max_drift
        if mirror.cuts is None:
            mirror.recut()
        elif self._is_taking_over:
            differs = compare(self.version, self._standing(self._store.settings))
            if self.version and self.version.exact_cuts and Differs.WRITES not in differs:
                mirror.drift = 0
        elif mirror.is_sweeping and not (quiet or mirror.is_recutting):
            return  # it would count a large user again after each step of their erasure
        elif mirror.is_recutting or self.drift > most or (quiet and mirror.drift):
            mirror.recut()
        # A first graph would be worked out twice, and a backlog has too few rounds.
        while mirror.is_recutting and (is_draining or not self.is_warm or mirror.cuts is None):
            mirror.recut()

    def _update(
        self, settings: Settings, now: float, began: float, shares: int
    ) -> dict[str, Concept]:
        """A successor's first version must say no less than the last one, whose model can stay."""
        seconds = shares * self.pace.meaning_seconds
        lacks_a_model = not self.is_warm and not has_model(self._store)
        budget = Budget(
            shares * self.pace.place_budget,
            seconds if self.is_warm else math.inf,
            math.inf if lacks_a_model else seconds,
        )
        self._drafted = self._standing(settings)
        concepts = self._draft.update(settings.blocklist, budget)
        self._last_round, self._last_round_seconds = now, time.monotonic() - began
        self._photos_then, self.is_warm = self._mirror.sightings.photos, True
        return concepts

    def _note_current(self, now: float) -> None:
        if now - self._last_noted >= 1:
            self._last_noted = now
            note_current(self._store)

    def _standing(self, settings: Settings) -> Standing:
        mirror = self._mirror
        return Standing(
            mirror.heads, mirror.offsets, settings.rules, self._store.model(), mirror.drift == 0
        )
