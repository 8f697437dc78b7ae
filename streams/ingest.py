"""The backfill: rows of files through the same pipeline as the stream, without Kafka."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from ..concepts.events import FILE_PARTITION, Event, Image, Stamp, Upload
from ..inference.fetch import is_url
from ..state.order import Outcome
from ..state.writer import Batch
from .events import InvalidEvent, parse_event
from .files.row import Row
from .pipeline import Pipeline, in_batches

OnReject = Callable[[Row, InvalidEvent], None]


class Ingest:
    """One run. Rows are stamped with the time of reading, which never goes back, and in order."""

    def __init__(self, pipeline: Pipeline, on_reject: OnReject, as_of: int | None = None) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.rows = 0
        self.rejected = 0
        self._pipeline = pipeline
        self._on_reject = on_reject
        self._as_of = as_of
        self._run = self._now = time.time_ns() // 1000

    async def apply(self, rows: Iterable[Row]) -> None:
        self._now = max(self._now, time.time_ns() // 1000)
        events = [event for row in rows if (event := self._parse(row))]
        for some in in_batches(events):
            self.outcomes += await self._pipeline.apply(Batch(some))

    def _parse(self, row: Row) -> Event | None:
        self.rows += 1
        arrival = Stamp(self._now, FILE_PARTITION, self._run, self.rows)
        top = self._pipeline.store.method.top_categories
        try:
            return _beside(row.file, parse_event(row.event(), arrival, top, self._as_of))
        except InvalidEvent as error:
            self.rejected += 1
            self._on_reject(row, error)
            return None


def _beside(file: Path, event: Event) -> Event:
    """A relative image path starts at the file's folder."""
    if not isinstance(event, Upload) or event.image is None:
        return event
    if event.image.base64 is not None or is_url(event.image.reference):
        return event
    return replace(event, image=Image(str(file.absolute().parent / event.image.reference)))
