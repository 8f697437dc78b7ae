"""Who refreshes: whichever process holds the lease, for as long as it does.

A dedicated process without the lease is a warm standby. Any other stays cold, and gives way to such
a standby: it does not take the lease while there is one, and lets go of the lease if it has it.
"""

import gc
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from ..concepts.errors import Outage
from ..concepts.rows import PhotoRows
from ..monitor import metrics
from ..monitor.refreshing import measure_role, measure_totals
from ..state.connection import outages_handled_by
from ..state.graph.high_water import raise_high_water, read_high_water, shortfall
from ..state.graph.published import Fenced
from ..state.graph.standby import announce_standby, has_standby, lease_is_lapsing, withdraw_standby
from ..state.lease import Lease
from ..state.log import Diverged
from ..state.store import NoStore, Store
from .pace import Pace
from .publisher import Publisher
from .refresher import Refresher

_RETRY_SECONDS = 0.5
_HEAD_START_SECONDS = 2.0
"""After an outage, for the last refresher to take its lease again: it still has its state."""
_SECONDS_BETWEEN_SIGNS = 1.0
_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 2.0

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class _GivingWay(Exception):
    pass


class RefreshLoop:
    def __init__(
        self,
        store: Store,
        pace: Pace,
        give_up_after: float = float("inf"),
        is_dedicated: bool = False,
    ) -> None:
        """It waits out an outage of up to `give_up_after` seconds, and keeps its state."""
        self.stop, self._is_resting = threading.Event(), threading.Event()
        self.is_leading = self.is_standing_by = False
        self.is_behind = False
        """For its owner to set while the agents have a backlog."""
        self.on_progress: Callable[[], None] = lambda: None
        self.on_photos: Callable[[PhotoRows], None] = lambda _: None
        self._store, self._pace = store, pace
        self._give_up_after, self._is_dedicated = give_up_after, is_dedicated
        self._lease = self._new_lease()
        self._refresher: Refresher | None = None
        self._high_water: Counter[str] = Counter()
        """The highest that it was seen to be. Redis may come back with a lower one."""
        self._cpu = self._last_sign = 0.0
        self._met_outage = self._has_garbage = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._discard()
        self._lease.release()

    def run(self) -> None:
        """Take turns until stopped. It blocks, so give it a thread."""
        while not self.stop.is_set():
            self._is_resting.clear()
            try:
                self.turn()
            except NoStore:  # the agents mend this
                self.stop.wait(1)
            except _Stopped:
                return
            self._is_resting.set()
            self.stop.wait(0 if self.is_settling else self._pace.round_seconds)

    def wait_for_a_rest(self) -> None:
        """For a busy thread beside it, which would make a round wait for the GIL at every call."""
        time.sleep(_PAUSE_SECONDS)
        self._is_resting.wait(_LONGEST_PAUSE_SECONDS)

    @property
    def is_warm(self) -> bool:
        return bool((refresher := self._refresher) and refresher.is_warm)

    @property
    def is_settling(self) -> bool:
        return self._refresher is not None and self._refresher.is_settling

    @property
    def published(self) -> Publisher | None:
        """None if it is not the refresher."""
        refresher = self._refresher
        return refresher.published if refresher and self.is_leading else None

    def turn(self) -> None:
        """Refresh once, unless another process is the refresher."""
        self._cpu, self._met_outage = time.thread_time(), False
        self.on_progress()
        if self._has_garbage:  # a refresher's passes refer back to it
            self._has_garbage = False
            gc.collect()
        try:
            with outages_handled_by(self._wait_out):
                self._turn()
        except _GivingWay:
            log.info("A dedicated refresher is warm, and takes over from this process")
            self._discard()
            self._lease.release()
            self._lease, self.is_leading = self._new_lease(), False
        except (Diverged, Fenced):
            log.info("The store changed behind the refresher, which starts again from the photos")
            self._discard()
        except BaseException:
            self._discard()
            raise
        finally:
            self._count_cpu()
            measure_role(self.is_leading, self.is_standing_by)

    def _turn(self) -> None:
        store = self._store
        store.reload_settings()
        self._high_water |= Counter(read_high_water(store))
        self._elect()
        if self.is_leading:
            self._lead(self._fit_refresher())
        elif not self._is_dedicated:
            self._discard()
        else:
            self._fit_refresher().stand_by(
                time.monotonic(), self.is_behind, lease_is_lapsing(store)
            )
            self.is_standing_by = self.is_warm
        self._heed_standbys()

    def _elect(self) -> None:
        if not self.is_leading:
            if self._met_outage:
                self.stop.wait(_HEAD_START_SECONDS)
            if not self._is_dedicated and has_standby(self._store):
                return
        self.is_leading = self._lease.take()
        if self.is_leading and self.is_standing_by:
            log.info("This standby takes over as the refresher")
            self._stop_standing_by()
        measure_role(self.is_leading, self.is_standing_by)

    def _fit_refresher(self) -> Refresher:
        store = self._store
        if self._refresher and (
            self._refresher.is_cluttered or self._refresher.method != store.method
        ):
            self._discard()
            gc.collect()
        if self._refresher is None:
            self._refresher = Refresher(store, self._lease.token, self._pace, self._progress)
            self._refresher.watch(self.on_photos)
        return self._refresher

    def _lead(self, refresher: Refresher) -> None:
        store = self._store
        if shortfall(self._high_water, read_high_water(store)):
            raise_high_water(store.connection, store.prefix, self._high_water)
        began = time.monotonic()
        if refresher.refresh(began, self.is_behind) and refresher.version:
            self._high_water |= Counter(refresher.version.offsets)
            metrics.STAGE_SECONDS.labels("refresh").observe(time.monotonic() - began)
            measure_totals(refresher.version)
        metrics.AREA_DRIFT.set(refresher.drift)

    def _heed_standbys(self) -> None:
        if time.monotonic() - self._last_sign >= _SECONDS_BETWEEN_SIGNS:
            self._last_sign = time.monotonic()
            if self.is_standing_by:
                announce_standby(self._store)
            elif self.is_leading and not self._is_dedicated and has_standby(self._store):
                raise _GivingWay

    def _stop_standing_by(self) -> None:
        if self.is_standing_by:
            self.is_standing_by = False
            withdraw_standby(self._store)

    def _discard(self) -> None:
        """What it cannot take back in an outage expires."""
        refresher, self._refresher = self._refresher, None
        self._has_garbage |= refresher is not None
        with outages_handled_by(None), suppress(Outage):
            self._stop_standing_by()
            if refresher:
                refresher.close()

    def _new_lease(self) -> Lease:
        return Lease(self._store.connection, [self._store.keys.lease])

    def _wait_out(self, outage: Outage, waited: float) -> None:
        """The agents report the outage. The lease runs out in a long one, and is taken again."""
        if waited > self._give_up_after:
            raise outage
        if self.stop.wait(_RETRY_SECONDS):
            raise _Stopped
        self._met_outage = True
        self.on_progress()
        with outages_handled_by(None), suppress(Outage):
            if self.is_leading and not self._lease.take():
                raise Fenced

    def _progress(self) -> None:
        if time.monotonic() - self._last_sign >= _SECONDS_BETWEEN_SIGNS:  # asking is a system call
            self._count_cpu()
        self.on_progress()
        if self.stop.is_set():
            raise _Stopped
        self._heed_standbys()

    def _count_cpu(self) -> None:
        before, self._cpu = self._cpu, time.thread_time()
        metrics.REFRESHER_CPU.inc(self._cpu - before)
