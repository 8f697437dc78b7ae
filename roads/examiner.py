"""One upload's way to its finding: its record, its image, the judge, and the store."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import PIL.Image

from ..concepts.events import ImageFailure
from ..inference.images.memory import Memory
from ..monitor import metrics
from ..monitor.outages import OutageWaiter
from ..state.keys import PhotoKey
from ..state.photos.records import StoredPhoto, Uploaded, split_tags
from ..streams.images.stage import ImageStage
from .backlog import MOST_BYTES, Fetched
from .findings import RETRY_SECONDS, Finding, Findings
from .judge import Judge
from .photos.networks import Networks, picture_of
from .terms import Terms
from .verdict import Verdict


class Examiner:
    """It has a thread and memory of its own, so it takes none of the image stage's."""

    def __init__(
        self,
        images: ImageStage,
        waiter: OutageWaiter,
        networks: Networks,
        clock: Callable[[], float],
    ) -> None:
        self._images, self._waiter, self._networks, self._clock = images, waiter, networks, clock
        self._findings = Findings(images.store)
        self._memory, self._thread = Memory(MOST_BYTES), ThreadPoolExecutor(1, "roads")
        self._judge: tuple[str, Judge] | None = None

    async def load(self, terms: Terms) -> None:
        """So that weights which cannot be had are found out now, and not in a flood."""
        blank = PIL.Image.new("RGB", (64, 64))
        await asyncio.wrap_future(self._thread.submit(lambda: self._judge_for(terms)(blank)))

    async def examine(self, terms: Terms, key: PhotoKey, fetched: Fetched | None) -> None:
        photo = await self._waiter.in_thread(self._findings.photo, key)
        if photo is None or not terms.scope.covers(photo.record, self._clock()):
            return
        data = fetched.data if fetched and fetched.reference == photo.record.image else None
        before = await self._waiter.in_thread(self._findings.get, key)
        if before and before.stands(terms.basis, self._clock()) and not (data and before.retry_at):
            return
        with self._memory.share() as share:
            image = data or (await self._images.fetch(photo, share) if photo.record.image else None)
            if isinstance(image, ImageFailure) and before:
                verdict = before.verdict  # which may have seen the image
            else:
                judging = self._thread.submit(self._verdict, terms, photo.record, image)
                verdict = await asyncio.wrap_future(judging)
        # What this process may not open, another may.
        may_come = isinstance(image, ImageFailure) and not (
            image.lasting and self._images.can_fetch(photo.record)
        )
        retry_at = self._clock() + RETRY_SECONDS if may_come else None
        finding = Finding(verdict, terms.scope.seconds, terms.basis, retry_at)
        await self._waiter.in_thread(self._findings.put, photo, finding, self._clock())

    def examine_at_once(self, terms: Terms, photo: StoredPhoto, image: bytes) -> None:
        """It blocks."""
        verdict = self._thread.submit(self._verdict, terms, photo.record, image).result()
        self._findings.put(photo, Finding(verdict, terms.scope.seconds, terms.basis), self._clock())

    def _verdict(
        self, terms: Terms, record: Uploaded, image: bytes | ImageFailure | None
    ) -> Verdict | None:
        """A dry street is worth a report only if its owner says that it is about a flood."""
        picture = picture_of(image) if isinstance(image, bytes) else None
        tags, judge = split_tags(record.tags), self._judge_for(terms)
        verdict = judge(None if isinstance(picture, ImageFailure) else picture, tags, record.text)
        is_report = verdict.evidence and (verdict.is_of_flood or terms.scope.names_a_flood(tags))
        metrics.ROADS_JUDGED.labels(verdict.status if is_report else "no report").inc()
        return verdict if is_report else None

    def _judge_for(self, terms: Terms) -> Judge:
        if self._judge is None or self._judge[0] != terms.basis:
            self._judge = terms.basis, Judge(self._networks, terms.learnt)
        return self._judge[1]
