"""Judges the uploads in a flood, beside the stream and the image stage. Neither waits for it.

An upload joins the backlog in one of three ways:

- The image stage hands over its image, which saves fetching that again.
- The worker that wrote it names it. That covers those with no image to classify.
- A sweep of the store finds it: it came before its burst was known, or its worker died.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Sequence

from ..concepts.errors import first_error_alone
from ..concepts.events import Upload
from ..monitor import metrics
from ..monitor.outages import OutageWaiter
from ..state.keys import PhotoKey
from ..state.photos.records import StoredPhoto
from ..state.photos.writer import Batch
from ..streams.images.pipeline import Classified
from ..streams.images.stage import ImageStage
from .backlog import Backlog, Fetched
from .examiner import Examiner
from .photos.networks import Networks
from .scope import Scope
from .sweep import Sweeper
from .terms import TermsReader

_AT_ONCE, _AT_ONCE_A_USER = 16, 2
_ROUND_SECONDS, _IDLE_SECONDS = 1.0, 0.05
_SECONDS_FOR_THE_STAGE = 3.0


class Reporter:
    def __init__(
        self,
        images: ImageStage,
        waiter: OutageWaiter,
        networks: Networks,
        scope: Scope,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """From now on, the stage hands it the images that it wants."""
        self._images, self._waiter, self._clock = images, waiter, clock
        self._terms, self._backlog = TermsReader(images.store, scope), Backlog()
        self._examiner = Examiner(images, waiter, networks, clock)
        self._sweeper = Sweeper(images.store, self._backlog)
        self._busy: set[PhotoKey] = set()
        self._is_running = False
        images.extensions.append(self)

    def wanted(self, photos: Sequence[StoredPhoto]) -> set[PhotoKey]:
        """In `ingest`, only a file's inline images. The others can wait for `catch_up`."""
        if not self._is_running:
            photos = [photo for photo in photos if not self._images.can_fetch(photo.record)]
            if photos:
                self._refresh()
        scope, now = self._terms.current.scope, self._clock()
        return {photo.key for photo in photos if scope.covers(photo.record, now)}

    def take(self, photo: StoredPhoto, image: bytes, classified: Classified) -> None:
        if self._is_running:
            self._backlog.add(photo.key, Fetched(photo.record.image, image))
        else:
            self._examiner.examine_at_once(self._terms.current, photo, image)

    def notice(self, batch: Batch) -> None:
        """Call it once the batch is written."""
        scope, now, loop = self._terms.current.scope, self._clock(), asyncio.get_running_loop()
        for user, events in () if scope.is_empty else batch.events.items():
            for event in events:
                if isinstance(event, Upload) and scope.covers_upload(event, now):
                    is_queued = event.image and not (event.photo and event.photo.categories)
                    delay = _SECONDS_FOR_THE_STAGE if is_queued else 0
                    loop.call_later(delay, self._backlog.add, (user, event.id))

    async def keep_reporting(self, is_leading: Callable[[], bool]) -> None:
        """Every worker judges. One is enough to sweep: the one that is the refresher."""
        self._is_running = True
        await self._waiter.in_thread(self._refresh)
        with first_error_alone():
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._examiner.load(self._terms.current))
                tasks.create_task(self._work(is_done=lambda: False))
                tasks.create_task(self._keep_sweeping(is_leading))
                while True:
                    await asyncio.sleep(_ROUND_SECONDS)
                    await self._waiter.in_thread(self._refresh)
                    metrics.ROADS_WAITING.set(len(self._backlog) + len(self._busy))

    async def catch_up(self) -> None:
        """Judge whatever in the store awaits that, and return."""
        await self._waiter.in_thread(self._refresh)
        terms, now = self._terms.current, self._clock()
        await self._waiter.in_thread(self._sweeper.drop_stale, terms, now)
        if not terms.scope.is_empty:
            await self._waiter.in_thread(self._sweeper.find_unjudged, terms, now)
            await self._work(is_done=lambda: not (self._backlog or self._busy))

    def _refresh(self) -> None:
        self._terms.refresh(self._clock())

    async def _keep_sweeping(self, is_leading: Callable[[], bool]) -> None:
        while True:
            if is_leading():
                terms, now = self._terms.current, self._clock()
                await self._waiter.in_thread(self._sweeper.do_what_is_due, terms, now)
            await asyncio.sleep(_ROUND_SECONDS)

    async def _work(self, is_done: Callable[[], bool]) -> None:
        """Several at once, and few of one user, so that links that hang hold up no others."""
        with first_error_alone():
            async with asyncio.TaskGroup() as tasks:
                while not is_done():
                    while len(self._busy) < _AT_ONCE and (waiting := self._next()):
                        self._busy.add(waiting[0])
                        tasks.create_task(self._examine(*waiting))
                    await asyncio.sleep(_IDLE_SECONDS)

    def _next(self) -> tuple[PhotoKey, Fetched | None] | None:
        held = Counter(user for user, _ in self._busy)
        return self._backlog.pop(
            lambda key: held[key[0]] < _AT_ONCE_A_USER and key not in self._busy
        )

    async def _examine(self, key: PhotoKey, image: Fetched | None) -> None:
        await self._examiner.examine(self._terms.current, key, image)
        self._busy.remove(key)
