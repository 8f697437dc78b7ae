"""A recogniser that keeps up with the published graph, for a share of one core."""

import threading
import time
from contextlib import suppress

from ...concepts.errors import PlacegraphError
from ...concepts.recognition.recognizer import Recognizer
from ..reader import GraphReader
from ..store import Store

_LEAST_REST_SECONDS = 0.25


class FollowingRecognizer:
    def __init__(self, store: Store, most_of_a_core: float) -> None:
        """So a large graph is taken in less often."""
        self.latest: tuple[int, Recognizer] | None = None
        """With its version's number."""
        self._reader = GraphReader(store.connection.client, store.prefix)
        self._most_of_a_core = most_of_a_core
        self._rest_until = 0.0
        self._lock = threading.Lock()

    def refresh(self) -> None:
        with self._lock:
            if time.monotonic() < self._rest_until:
                return
            began = time.thread_time()
            with suppress(PlacegraphError):  # a damaged concept must not stop the stream
                if update := self._reader.poll():
                    snapshot = update.snapshot
                    self.latest = snapshot.version.number, self._reader.recognizer(snapshot)
            rest = (time.thread_time() - began) / self._most_of_a_core
            self._rest_until = time.monotonic() + max(rest, _LEAST_REST_SECONDS)
