"""The backfill: rows of files through the same stages as the stream, without Kafka."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterable, Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from ..concepts.errors import first_error_alone
from ..concepts.events import FILE_PARTITION, INLINE, Basis, Event, Image, Stamp, Upload
from ..events.parsing import InvalidEvent, lacks, parse_event
from ..files.row import Row
from ..inference.images.fetch import is_url
from ..monitor.outages import OutageWaiter
from ..state.photos.ingested import Run
from ..state.photos.lanes import Lane, source_name
from ..state.photos.order import Outcome
from ..state.photos.writer import Batch
from .images.at_hand import jobs_for_uploads
from .images.stage import ImageStage
from .known_photos import KnownPhotos
from .writing import WritingStage, in_batches

OnReject = Callable[[Row, InvalidEvent], None]

_UNAPPLIED = InvalidEvent(
    "time", "this removal has no `updated`, so it leaves what the stream or a dated row put there"
)


class Ingest:
    """One run. The time of reading, which never goes back, is the latest that a row can be."""

    def __init__(
        self,
        images: ImageStage,
        waiter: OutageWaiter,
        on_reject: OnReject,
        as_of: int | None = None,
        keeps_text: bool = False,
    ) -> None:
        """`on_reject` also hears of each removal that cannot apply for want of a date."""
        self.outcomes: Counter[Outcome] = Counter()
        self.rows = 0
        self.rejected = 0
        self.on_batch: Callable[[], None] = lambda: None
        self._store, self._images, self._waiter = images.store, images, waiter
        self._writing = WritingStage(self._store, waiter, keeps_text)
        self.lacking: Counter[str] = Counter()
        self._has_read_all = False
        self._on_reject = on_reject
        self._as_of = as_of
        self._run = Run(self._store)
        self._known = KnownPhotos(self._store)
        self._now = 0

    async def run(self, batches: AsyncIterable[Sequence[Row]]) -> None:
        """Return once every row is stored, and every image has had its first attempt."""
        # An inline image is in no other place than its row, so it goes with that.
        self._images.skipped_sources = {source_name(Lane.FILE, INLINE)}
        with first_error_alone(), self._images.queue.ingesting():
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._images.run([Lane.FILE], self._is_done))
                async for rows in batches:
                    await self._apply(rows)
                    self.on_batch()
                self._images.skipped_sources, self._has_read_all = set(), True

    async def _is_done(self) -> bool:
        return self._has_read_all and not any(
            status.queued[Lane.FILE]
            for status in await self._waiter.in_thread(self._store.statuses)
        )

    async def _apply(self, rows: Sequence[Row]) -> None:
        self._now = max(self._now, time.time_ns() // 1000)
        first = self.rows + 1
        parsed = [(event, row.photo) for row in rows if (event := self._parse(row))]
        events = await self._waiter.in_thread(self._known.identify, parsed)
        for some in in_batches(events):
            batch = Batch(some, run=self._run)
            self.outcomes += await self._writing.apply(batch)
            for stamp in sorted(batch.unapplied):
                self._on_reject(rows[stamp.line - first], _UNAPPLIED)
            if inline := [e for e in some if isinstance(e, Upload) and e.image and e.image.base64]:
                jobs = await self._waiter.in_thread(jobs_for_uploads, self._images, inline)
                await self._images.work_on(jobs)

    def _parse(self, row: Row) -> Event | None:
        self.rows += 1
        arrival = Stamp(self._now, FILE_PARTITION, self._run.id, self.rows, basis=Basis.UNDATED)
        top = self._store.method.top_categories
        try:
            event = parse_event(row.event(), arrival, top, self._as_of)
        except InvalidEvent as error:
            self.rejected += 1
            self._on_reject(row, error)
            return None
        for what in lacks(event):
            self.lacking[what] += 1
        if isinstance(event, Upload) and event.image:
            return replace(event, image=beside(row.file, event.image))
        return event


def beside(file: Path, image: Image | None) -> Image | None:
    """A relative path starts at the file's folder."""
    if image is None or image.base64 is not None or is_url(image.reference):
        return image
    return Image(str(file.absolute().parent / image.reference))
