"""Who refreshes: whichever process holds the lease, for as long as it does."""

import gc
import logging
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Self

from ..concepts.errors import Outage
from ..concepts.graph import Concept
from ..concepts.time.bursts import Burst
from ..monitor import metrics
from ..monitor.outages import COMMAND_OUTAGE_SECONDS
from ..state.connection import outages_handled_by
from ..state.graph.high_water import raise_high_water, read_high_water, require_whole, shortfall
from ..state.graph.public import Version
from ..state.graph.published import Fenced, read_version
from ..state.graph.standing import Differs, Standing, compare, is_current
from ..state.lease import Lease
from ..state.photos.expiry import expire
from ..state.photos.writer import Writer
from ..state.store import NoStore, Store
from ..state.upkeep import tidy
from .mirror import Diverged
from .refresher import Pace, Refresher

_RETRY_SECONDS = 0.5
_HEAD_START_SECONDS = 2.0
"""After an outage, for the last refresher to take its lease again: it still has its state."""

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class RefreshLoop:
    def __init__(self, store: Store, pace: Pace, give_up_after: float = float("inf")) -> None:
        """It waits out an outage of up to `give_up_after` seconds, and keeps its state."""
        self.stop = threading.Event()
        self.is_leading = False
        self._store = store
        self._pace = pace
        self._give_up_after = give_up_after
        self._lease = Lease(store.connection, [store.keys.lease])
        self._refresher: Refresher | None = None
        self._high_water: Counter[str] = Counter()
        """The highest that it was seen to be. Redis may come back with a lower one."""
        self._bursts: Mapping[str, Burst | None] = {}
        self._cpu = 0.0
        self._met_outage = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lease.release()

    def run(self) -> None:
        """Take turns until stopped. It blocks, so give it a thread."""
        while not self.stop.is_set():
            try:
                self.turn()
            except NoStore:  # the agents mend this
                self.stop.wait(1)
            except _Stopped:
                return
            self.stop.wait(0 if self.is_settling else self._pace.round_seconds)

    @property
    def is_settling(self) -> bool:
        return self._refresher is not None and self._refresher.is_settling

    @property
    def bursts(self) -> Iterable[Burst]:
        """As it last published them. None if it is not the refresher."""
        return filter(None, self._bursts.values()) if self.is_leading else ()

    def turn(self) -> None:
        """Refresh once, unless another process is the refresher."""
        self._cpu, self._met_outage = time.thread_time(), False
        try:
            with outages_handled_by(self._wait_out):
                self._turn()
        except (Diverged, Fenced):
            log.info("The store changed behind the refresher, which starts again from the photos")
        finally:
            self._count_cpu()

    def _turn(self) -> None:
        refresher, self._refresher = self._refresher, None  # kept only if the round ends well
        store = self._store
        store.reload_settings()
        self._high_water |= Counter(read_high_water(store))
        if self._met_outage and not self.is_leading:
            self.stop.wait(_HEAD_START_SECONDS)
        self.is_leading = self._lease.take()
        metrics.REFRESHING.set(self.is_leading)
        if not self.is_leading:
            metrics.CONCEPTS.clear()
            metrics.EDGES.set(0)
            metrics.EXAMPLES.set(0)
            metrics.AREA_DRIFT.set(0)
            return
        if refresher is None or refresher.is_cluttered or refresher.method != store.method:
            del refresher
            gc.collect()  # its passes refer back to it, and its memory must go before more comes
            refresher = Refresher(store, self._lease.token, self._pace, self._progress)
        if shortfall(self._high_water, read_high_water(store)):
            raise_high_water(store.connection, store.prefix, self._high_water)
        began = time.monotonic()
        if refresher.refresh(began) and refresher.version:
            self._high_water |= Counter(refresher.version.offsets)
            metrics.STAGE_SECONDS.labels("refresh").observe(time.monotonic() - began)
            _measure(refresher.concepts.values())
        metrics.AREA_DRIFT.set(refresher.drift)
        self._refresher, self._bursts = refresher, refresher.bursts

    def _wait_out(self, outage: Outage, waited: float) -> None:
        """The agents report the outage. The lease runs out in a long one, and is taken again."""
        if waited > self._give_up_after:
            raise outage
        if self.stop.wait(_RETRY_SECONDS):
            raise _Stopped
        self._met_outage = True
        with outages_handled_by(None), suppress(Outage):
            if self.is_leading and not self._lease.take():
                raise Fenced

    def _progress(self) -> None:
        self._count_cpu()
        if self.stop.is_set():
            raise _Stopped

    def _count_cpu(self) -> None:
        before, self._cpu = self._cpu, time.thread_time()
        metrics.REFRESHER_CPU.inc(self._cpu - before)


def settle(store: Store, today: int | None = None) -> Version:
    """Return once all that has been written so far is published.

    This process does the work unless a worker is the refresher. The version is exact, unless other
    writers keep the store moving: then it is the first to take in every earlier write.
    """
    Writer(store).finish_erasures()
    expire(store, today)
    tidy(store, loose_seconds=0)
    written = store.statuses()
    with RefreshLoop(store, Pace(quiet_seconds=0), COMMAND_OUTAGE_SECONDS) as loop:
        while True:
            require_whole(store)
            loop.turn()
            expire(store, today)  # a Redis that has lost its last second needs it again
            tidy(store)
            version, statuses = read_version(store), store.statuses()
            if version and is_current(version, store, statuses):
                return version
            pairs = zip(statuses, written, strict=True)
            is_moving = any(now.writes != then.writes for now, then in pairs)
            differs = compare(version, Standing.of_store(store, written))
            if version and is_moving and not differs & (Differs.BEHIND | Differs.RULES):
                return version
            time.sleep(0 if loop.is_settling else 0.05)


def _measure(concepts: Collection[Concept]) -> None:
    metrics.CONCEPTS.labels("geospatial").set(sum(concept.geospatial for concept in concepts))
    metrics.CONCEPTS.labels("visual").set(sum(concept.visual for concept in concepts))
    metrics.CONCEPTS.labels("both").set(sum(c.geospatial and c.visual for c in concepts))
    metrics.EDGES.set(sum(len(concept.representatives) for concept in concepts))
