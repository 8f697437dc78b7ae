"""Who refreshes: whichever process holds the lease, for as long as it does."""

import logging
import threading
import time
from collections.abc import Collection
from typing import Self

from ..concepts.errors import Outage
from ..concepts.graph import Concept
from ..state.floor import require_whole
from ..state.lease import Lease
from ..state.mirror import Diverged
from ..state.public import Version
from ..state.published import Fenced, is_current, read_version
from ..state.shard import ShardStatus
from ..state.store import NoStore, Store
from ..state.writer import Writer
from . import metrics
from .refresher import Pace, Refresher

log = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class RefreshLoop:
    def __init__(self, store: Store, pace: Pace) -> None:
        self.stop = threading.Event()
        self.is_leading = False
        self._store = store
        self._pace = pace
        self._lease = Lease(store.connection, [store.keys.lease])
        self._refresher: Refresher | None = None
        self._cpu = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lease.release()

    def run(self) -> None:
        """Take turns until stopped. It blocks, so give it a thread."""
        while not self.stop.is_set():
            try:
                self.turn()
            except (Outage, NoStore) as error:  # the agents report these, and mend the second
                log.debug("Not refreshing: %s", error)
                self.stop.wait(1)
            except _Stopped:
                return
            self.stop.wait(self._pace.round_seconds)

    def turn(self) -> None:
        """Refresh once, unless another process is the refresher."""
        refresher, self._refresher = self._refresher, None  # kept only if the round ends well
        store, self._cpu = self._store, time.thread_time()
        store.reload_settings()
        self.is_leading = self._lease.take()
        metrics.REFRESHING.set(self.is_leading)
        if not self.is_leading:
            metrics.CONCEPTS.clear()
            metrics.EDGES.set(0)
            metrics.EXAMPLES.set(0)
            metrics.AREA_DRIFT.set(0)
            return
        try:
            if refresher is None or refresher.is_cluttered or refresher.method != store.method:
                del refresher  # its memory goes before the new one's comes
                refresher = Refresher(store, self._lease.token, self._pace, self._progress)
            began = time.monotonic()
            if refresher.refresh(began):
                metrics.STAGE_SECONDS.labels("refresh").observe(time.monotonic() - began)
                _measure(refresher.concepts.values())
        except (Diverged, Fenced):
            log.info("The store changed behind the refresher, which starts again from the photos")
            return
        finally:
            self._count_cpu()
        metrics.AREA_DRIFT.set(refresher.drift)
        self._refresher = refresher

    def _progress(self) -> None:
        self._count_cpu()
        if self.stop.is_set():
            raise _Stopped

    def _count_cpu(self) -> None:
        before, self._cpu = self._cpu, time.thread_time()
        metrics.REFRESHER_CPU.inc(self._cpu - before)


def settle(store: Store) -> Version:
    """Return once all that has been written so far is published.

    This process does the work unless a worker is the refresher. The version is exact, unless other
    writers keep the store moving: then it is the first to take in every earlier write.
    """
    Writer(store).finish_erasures()
    written = store.statuses()
    with RefreshLoop(store, Pace(quiet_seconds=0)) as loop:
        while True:
            require_whole(store)
            loop.turn()
            version, statuses = read_version(store), store.statuses()
            if version and is_current(version, store, statuses):
                return version
            is_moving = any(
                now.writes != then.writes for now, then in zip(statuses, written, strict=True)
            )
            if (
                version
                and version.rules == store.settings.rules
                and is_moving
                and _covers(version, written)
            ):
                return version
            time.sleep(0.05)


def _covers(version: Version, statuses: list[ShardStatus]) -> bool:
    pairs = zip(version.heads, statuses, strict=True)
    return all(sequence >= status.head.sequence for (sequence, _), status in pairs)


def _measure(concepts: Collection[Concept]) -> None:
    metrics.CONCEPTS.labels("geospatial").set(sum(concept.geospatial for concept in concepts))
    metrics.CONCEPTS.labels("visual").set(sum(concept.visual for concept in concepts))
    metrics.CONCEPTS.labels("both").set(sum(c.geospatial and c.visual for c in concepts))
    metrics.EDGES.set(sum(len(concept.representatives) for concept in concepts))
