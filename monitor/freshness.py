"""How fresh the published graph is, as one worker sees it. It feeds the graph's metrics."""

import time
from collections import defaultdict, deque

from ..state.graph.public import Version
from ..state.graph.published import read_version
from ..state.graph.standing import Differs, Standing, compare
from ..state.photos.image_queue import queued_images
from ..state.store import Store
from . import metrics

_MOST_WAITING = 10_000  # for each partition, should nothing be published for a long time


class Freshness:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[str, deque[tuple[int, float]]] = defaultdict(
            lambda: deque(maxlen=_MOST_WAITING)
        )
        self._current_at = time.time()

    def watch(self, partition: str, offset: int, timestamp: float) -> None:
        """Time this record until a version covers it."""
        self._waiting[partition].append((offset, timestamp))

    def measure(self) -> None:
        """Call it often: a version that is missed makes its records look later than they were."""
        statuses, version = self._store.statuses(), read_version(self._store)
        metrics.QUEUED_IMAGES.set(queued_images(statuses))
        if version:
            differs = compare(version, Standing.of_store(self._store, statuses))
            is_level = Differs.WRITES not in differs
            self._current_at = (
                time.time() if is_level else max(self._current_at, version.published_at)
            )
            metrics.GRAPH_VERSION.set(version.number)
            metrics.LAST_PUBLISH.set(version.published_at)
            metrics.PHOTOS.set(version.photos)
            self._time_covered(version)
        metrics.KNOWN_CURRENT.set(self._current_at)

    def _time_covered(self, version: Version) -> None:
        for partition, end in version.offsets.items():
            waiting = self._waiting[partition]
            while waiting and waiting[0][0] < end:
                _, timestamp = waiting.popleft()
                metrics.VISIBLE_SECONDS.observe(max(0, version.published_at - timestamp))
