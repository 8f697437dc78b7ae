"""Live accuracy: a sample of new photos, recognised with the graph from before they came."""

import time
from collections.abc import Sequence
from contextlib import suppress

from ..concepts.errors import PlacegraphError
from ..concepts.recognition.recognizer import Recognizer
from ..state.photos.records import Live
from ..state.reader import GraphReader
from ..state.store import Store
from . import metrics

ONE_IN = 20
MOST_A_BATCH = 20
REFRESH_SECONDS = 10.0
_MOST_OF_A_CORE = 0.01  # so a large graph is taken in less often


class LiveAccuracy:
    def __init__(self, store: Store) -> None:
        self._reader = GraphReader(store.connection.client, store.prefix)
        self._seen = 0
        self._rest_until = 0.0
        self.recognizer: Recognizer | None = None

    def refresh(self) -> None:
        if time.monotonic() < self._rest_until:
            return
        began = time.thread_time()
        with suppress(PlacegraphError):  # a damaged concept must not stop the stream
            if update := self._reader.poll():
                snapshot = update.snapshot
                self.recognizer = Recognizer(snapshot.concepts, snapshot.version.method)
        self._rest_until = time.monotonic() + (time.thread_time() - began) / _MOST_OF_A_CORE

    def test(self, recognizer: Recognizer, photos: Sequence[Live]) -> None:
        """Take the recognizer before the photos are written. As in `evaluate`, a photo counts only
        if it carries a candidate concept."""
        sample = photos[-self._seen % ONE_IN :: ONE_IN][:MOST_A_BATCH]
        self._seen += len(photos)
        for photo in (record.photo for record in sample):
            if any(recognizer.is_candidate(tag, bool(photo.categories)) for tag in photo.tags):
                answers = recognizer.recognize(photo.categories, photo.degrees, limit=1)
                is_hit = any(answer.tag in photo.tags for answer in answers)
                metrics.RECOGNITIONS.labels("hit" if is_hit else "miss").inc()
