"""The backfill: rows of files through the same stages as the stream, without Kafka."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, Callable, Sequence

from ..concepts.errors import first_error_alone
from ..concepts.events import INLINE, Upload
from ..files.backfill import UNAPPLIED, Backfill, OnReject
from ..files.row import Row
from ..monitor.outages import OutageWaiter
from ..state.photos.ingested import Run
from ..state.photos.lanes import Lane, source_name
from ..state.photos.order import Outcome
from ..state.photos.writer import Batch
from .images.at_hand import jobs_for_uploads
from .images.stage import ImageStage
from .known_photos import KnownPhotos
from .writing import WritingStage, in_batches


class Ingest:
    """One run."""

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
        self.on_batch: Callable[[], None] = lambda: None
        self._store, self._images, self._waiter = images.store, images, waiter
        self._writing = WritingStage(self._store, waiter, keeps_text)
        self._has_read_all = False
        self._on_reject = on_reject
        self._run = Run(self._store)
        self._known = KnownPhotos(self._store)
        self.backfill = Backfill(self._store.method.top_categories, on_reject, as_of, self._run.id)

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
        first = self.backfill.rows + 1
        parsed = [(event, row.photo) for row, event in self.backfill.parse(rows)]
        events = await self._waiter.in_thread(self._known.identify, parsed)
        for some in in_batches(events):
            batch = Batch(some, run=self._run)
            self.outcomes += await self._writing.apply(batch)
            for stamp in sorted(batch.unapplied):
                self._on_reject(rows[stamp.line - first], UNAPPLIED)
            if inline := [e for e in some if isinstance(e, Upload) and e.image and e.image.base64]:
                jobs = await self._waiter.in_thread(jobs_for_uploads, self._images, inline)
                await self._images.work_on(jobs)
