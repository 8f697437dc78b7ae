"""A worker's part in publishing: its turns at the refresher, and the chores of whoever leads."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import suppress
from functools import partial

from ..monitor import metrics
from ..monitor.accuracy import LiveAccuracy
from ..monitor.bursts import measure_bursts
from ..monitor.health import Activity, Health
from ..monitor.outages import OutageWaiter
from ..refresh.loop import RefreshLoop
from ..refresh.pace import Pace
from ..state.photos.expiry import expire
from ..state.store import NoStore
from .kafka.brokers import Brokers
from .kafka.ledger import Ledger
from .writing import WritingStage

_CHORE_SECONDS = 2.0
_LEDGER_SECONDS = 1.0
_BACKLOG_RECORDS = 1000

Duty = Callable[[Callable[[], bool]], Coroutine[None, None, None]]
"""More work to run beside the refresher. It is given a way to ask if this worker leads."""


class Refreshing:
    def __init__(
        self,
        writing: WritingStage,
        kafka: Brokers,
        waiter: OutageWaiter,
        health: Health,
        is_dedicated: bool,
    ) -> None:
        self._store, self._writing = writing.store, writing
        self._ledger, self._waiter = Ledger(kafka), waiter
        self._loop = RefreshLoop(self._store, Pace(), is_dedicated=is_dedicated)
        self._loop.on_progress = partial(health.note_progress, Activity.REFRESHER)
        self._accuracy = LiveAccuracy()
        self._loop.on_photos = self._accuracy.test
        metrics.DEDICATED.set(is_dedicated)
        if is_dedicated:
            health.is_loading = lambda: not self._loop.is_warm

    def is_leading(self) -> bool:
        return self._loop.is_leading

    def note_lag(self, records: int) -> None:
        self._loop.is_behind = records > _BACKLOG_RECORDS

    async def run(self, duties: Sequence[Duty], watched_tags: Sequence[str]) -> None:
        loop, in_thread = self._loop, self._waiter.in_thread
        with loop:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._take_turns())
                for chore, seconds in (
                    (partial(self._writing.finish_erasures, loop.wait_for_a_rest), _CHORE_SECONDS),
                    (partial(in_thread, expire, self._store), _CHORE_SECONDS),
                    (partial(in_thread, self._keep_ledger), _LEDGER_SECONDS),
                ):
                    tasks.create_task(self._while_leading(chore, seconds))
                for duty in duties:
                    tasks.create_task(duty(self.is_leading))
                while True:
                    await asyncio.to_thread(self._measure, watched_tags)
                    await asyncio.sleep(_CHORE_SECONDS)

    async def _take_turns(self) -> None:
        running = asyncio.ensure_future(asyncio.to_thread(self._loop.run))
        try:
            await asyncio.shield(running)
        finally:
            self._loop.stop.set()
            await asyncio.wait([running], timeout=5)

    async def _while_leading(self, chore: Callable[[], Awaitable[object]], seconds: float) -> None:
        while True:
            if self._loop.is_leading:
                await chore()
            await asyncio.sleep(seconds)

    def _measure(self, watched_tags: Sequence[str]) -> None:
        published = self._loop.published
        measure_bursts(filter(None, published.bursts.values()) if published else (), watched_tags)
        if published and published.version and published.model:
            self._accuracy.refresh(published.concepts, published.version.method, published.model)
        else:
            self._accuracy.stop()

    def _keep_ledger(self) -> None:
        with suppress(NoStore):  # an agent finds that too, and restores it
            self._ledger.sync(self._store)
