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
            event = parse_event(row.event(), arrival, top, self._as_of)
        except InvalidEvent as error:
            self.rejected += 1
            self._on_reject(row, error)
            return None
        if isinstance(event, Upload) and event.image:
            return replace(event, image=beside(row.file, event.image))
        return event


def beside(file: Path, image: Image | None) -> Image | None:
    """A relative path starts at the file's folder."""
    if image is None or image.base64 is not None or is_url(image.reference):
        return image
    return Image(str(file.absolute().parent / image.reference))
