"""The image stage: claim a queued photo, fetch its image, classify it, and add the result.

Each photo is one task that takes those steps in order. The stream never waits for any of it.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from typing import NamedTuple, Protocol

from ...concepts.errors import first_error_alone
from ...concepts.events import FILE_PARTITION, INLINE, Image, ImageFailure, is_url
from ...inference.images.memory import Share
from ...monitor import metrics
from ...monitor.outages import OutageWaiter
from ...state.keys import PhotoKey
from ...state.photos.answers import SendAnswers
from ...state.photos.image_queue import IDLE_SECONDS, ImageQueue
from ...state.photos.image_results import Result, add_results
from ...state.photos.lanes import Lane, source_name
from ...state.photos.records import Live, StoredPhoto, Uploaded
from ...state.store import Store
from .batching import Batcher
from .claims import Claims
from .pipeline import Classified, ImagePipeline

_BUSY_SECONDS = 0.03
_FEWEST_A_CLAIM = 8
_RESULTS_A_WRITE, _RESULTS_LINGER_SECONDS = 500, 0.1
_GIVEN_AT_ONCE = 64
_SECONDS_BETWEEN_WARNINGS = 10.0

_GONE = ImageFailure("missing", "it came inside its event, which is no longer at hand", True)

ReadInline = Callable[[Uploaded, Share], Awaitable[Image | None]]

log = logging.getLogger(__name__)


class Taker(Protocol):
    def take(self, photo: StoredPhoto, image: bytes, classified: Classified) -> None:
        """Make something more of the image and its forward pass, and attach it. It may block."""


class Extension(Taker, Protocol):
    """An optional feature's part in the stage."""

    def wanted(self, photos: Sequence[StoredPhoto]) -> Collection[PhotoKey]:
        """Which of these it would take. It may block."""


class Job(NamedTuple):
    photo: StoredPhoto
    takers: Sequence[Taker] = ()
    image: Image | None = None
    """For bytes that are at hand."""


class ImageStage:
    def __init__(
        self,
        store: Store,
        pipeline: ImagePipeline,
        waiter: OutageWaiter,
        fetches_per_host: int,
        opens_stream_paths: bool = True,
    ) -> None:
        """A producer's path is safe to open only under an image root, which `ingest` lacks."""
        self.store, self.pipeline, self.queue = store, pipeline, ImageQueue(store)
        self.extensions: list[Extension] = []
        self.read_inline: ReadInline | None = None
        self.send_answers: SendAnswers | None = None
        self.on_result: Callable[[ImageFailure | None], None] = lambda failure: None
        self.on_idle: Callable[[], None] = lambda: None
        self.skipped_sources: set[str] = set()
        self._waiter = waiter
        self._opens_stream_paths = opens_stream_paths
        self._claims = Claims(self.queue, waiter, fetches_per_host)
        self._results = Batcher(
            self._write, lambda some: len(some) >= _RESULTS_A_WRITE, 1, _RESULTS_LINGER_SECONDS
        )
        self._describing = asyncio.Semaphore(2)
        self._failures: Counter[str] = Counter()
        self._warned_at = float("-inf")

    async def run(
        self, lanes: Collection[Lane], is_done: Callable[[], Awaitable[bool]] | None = None
    ) -> None:
        """Work on the queue until cancelled. Only `ingest` says when it is done."""
        try:
            with first_error_alone():
                async with asyncio.TaskGroup() as tasks:
                    renewing = tasks.create_task(self._claims.keep_renewing())
                    while self._claims or not (is_done and await is_done()):
                        for job in await self._claim(lanes, for_ingest=is_done is not None):
                            self._claims.add(job.photo)
                            tasks.create_task(self._do(job))
                        if not self._claims:
                            self.on_idle()
                        await asyncio.sleep(_BUSY_SECONDS if self._claims else IDLE_SECONDS / 2)
                    renewing.cancel()
        finally:
            await self._claims.give_up()

    async def work_on(self, jobs: Iterable[Job]) -> None:
        """Take these through the same steps, ahead of the queue."""
        rest = iter(jobs)

        async def work() -> None:
            for job in rest:
                await self._do(job)

        with first_error_alone():
            async with asyncio.TaskGroup() as tasks:
                for _ in range(_GIVEN_AT_ONCE):
                    tasks.create_task(work())

    def jobs_for(self, photos: Sequence[StoredPhoto]) -> list[Job]:
        """For those that need categories, or that an extension wants. It may block."""
        live = [photo for photo in photos if isinstance(photo.record, Live)]
        wants = [(one, one.wanted(live)) for one in self.extensions if live]
        jobs = (Job(p, [one for one, keys in wants if p.key in keys]) for p in photos)
        return [job for job in jobs if job.takers or job.photo.record.unclassified]

    def can_fetch(self, record: Uploaded) -> bool:
        is_from_a_file = record.stamp.partition == FILE_PARTITION
        if record.image.startswith(INLINE):
            return self.read_inline is not None and not is_from_a_file
        return is_from_a_file or self._opens_stream_paths or is_url(record.image)

    async def fetch(self, photo: StoredPhoto, share: Share) -> bytes | ImageFailure:
        """Only its bytes, under the same rules. It need not be queued."""
        return await self._fetch(Job(photo), share)

    def close(self) -> None:
        self._results.close()

    async def _claim(self, lanes: Collection[Lane], for_ingest: bool) -> list[Job]:
        # A resting host's first attempts are not skipped. They fail at once, so the graph settles.
        resting = (source_name(Lane.RETRY, host) for host in self.pipeline.fetcher.resting_hosts())
        room = self._claims.room(self.pipeline.appetite, lanes, [*resting, *self.skipped_sources])
        if room.images < _FEWEST_A_CLAIM:
            return []
        return await self._waiter.in_thread(
            lambda: self.jobs_for(self.queue.claim(room, for_ingest))
        )

    async def _do(self, job: Job) -> None:
        with self.pipeline.memory.share() as share:
            data = await self._fetch(job, share)
            result = (
                await self.pipeline.classify(data, with_features=bool(job.takers))
                if isinstance(data, bytes)
                else data
            )
            if not job.takers:
                data = b""
                share.release()
            photo = await self._results.submit(
                Result(job.photo, result)
                if isinstance(result, ImageFailure)
                else Result(job.photo, result.categories, result.signature)
            )
            if photo and isinstance(data, bytes) and isinstance(result, Classified):
                for taker in job.takers:
                    async with self._describing:
                        await self._waiter.in_thread(taker.take, photo, data, result)
        self._claims.remove(job.photo)
        self._note(result if isinstance(result, ImageFailure) else None)

    async def _fetch(self, job: Job, share: Share) -> bytes | ImageFailure:
        async with self._claims.fetching(job.photo):
            image = job.image or await self._image_of(job.photo.record, share)
            return await self.pipeline.fetch(image, share) if image else _GONE

    async def _image_of(self, record: Uploaded, share: Share) -> Image | None:
        if not self.can_fetch(record):
            return None
        if self.read_inline and record.image.startswith(INLINE):
            return await self.read_inline(record, share)
        return Image(record.image)

    async def _write(self, results: list[Result]) -> list[StoredPhoto | None]:
        photos = await self._waiter.in_thread(
            add_results, self.store, results, None, self.send_answers
        )
        return [photos.get(result.photo.key) for result in results]

    def _note(self, failure: ImageFailure | None) -> None:
        metrics.IMAGES.labels(failure.reason if failure else "classified").inc()
        self.on_result(failure)
        if failure:
            self._failures[failure.detail] += 1
        if self._failures and time.monotonic() - self._warned_at > _SECONDS_BETWEEN_WARNINGS:
            causes = "; ".join(f"{cause} ({n})" for cause, n in self._failures.most_common(3))
            log.warning("Some images gave no categories: %s", causes)
            self._failures, self._warned_at = Counter(), time.monotonic()
