"""The worker: the Faust app, a candidate refresher, and the chores that go with them."""

import asyncio
import logging
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import cast

from . import metrics
from .accuracy import REFRESH_SECONDS
from .agent import UploadsAgent
from .cluster import Cluster
from .dead_letters import DeadLetters
from .health import Health
from .patience import Patience
from .pipeline import Pipeline
from .refresh_loop import RefreshLoop
from .refresher import Pace
from .resume import lag, resume_offsets
from .transport import App, Consumer, Source

_WATCH_SECONDS = 2.0

Duty = Callable[[Callable[[], bool]], Coroutine[None, None, None]]
"""More work to run beside the stream. It is given a way to ask if this worker is the refresher."""

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self,
        pipeline: Pipeline,
        cluster: Cluster,
        patience: Patience,
        health: Health,
        duties: Sequence[Duty] = (),
    ) -> None:
        self._pipeline = pipeline
        self._store = pipeline.store
        self._cluster = cluster
        self._patience = patience
        self._health = health
        self._duties = duties
        self._refresh_loop = RefreshLoop(self._store, Pace())

    async def run(self) -> None:
        """Work until cancelled. Anything unexpected ends the worker, with nothing committed."""
        await self._resume()
        dead_letters = DeadLetters(self._cluster)
        with tempfile.TemporaryDirectory() as unused, self._refresh_loop:
            app = App(Source(self._cluster.settings, self._resume), datadir=unused)
            agent = UploadsAgent(app, self._pipeline, dead_letters, self._patience)
            agent.on_progress = self._health.note_progress
            self._pipeline.looker.on_look = lambda _: self._health.note_progress()
            try:
                async with asyncio.TaskGroup() as tasks:
                    tasks.create_task(self._consume(app))
                    tasks.create_task(self._refresh())
                    tasks.create_task(self._do_chores())
                    tasks.create_task(self._repeat(agent.freshness.measure, Pace().round_seconds))
                    tasks.create_task(self._repeat(agent.accuracy.refresh, REFRESH_SECONDS))
                    tasks.create_task(self._watch("Redis", self._check_redis))
                    tasks.create_task(self._watch("Kafka", lambda: self._check_kafka(app)))
                    tasks.create_task(self._watch("Triton", self._pipeline.looker.classifier.check))
                    for duty in self._duties:
                        tasks.create_task(duty(lambda: self._refresh_loop.is_leading))
            except ExceptionGroup as group:
                raise group.exceptions[0] from None
            finally:
                dead_letters.close()

    async def _resume(self) -> dict[int, int]:
        return await self._patience.in_thread(resume_offsets, self._store, self._cluster)

    async def _consume(self, app: App) -> None:
        try:
            await app.start()
            if not app.crashed:
                log.info("Reading the topic %r", self._cluster.settings.topic)
            while not (app.crashed or app.should_stop):
                await asyncio.sleep(0.1)
            raise app.crash_reason or RuntimeError("Faust stopped by itself")
        finally:
            # With Kafka down this never ends, and Faust swallows cancellation: so it is abandoned.
            await asyncio.wait([asyncio.create_task(self._leave(app))], timeout=5)

    async def _leave(self, app: App) -> None:
        """Leaving the group hands our partitions over at once."""
        if self._health.is_in_group and not app.crashed:
            await cast(Consumer, app.consumer).commit_written()
        await app.stop()

    async def _refresh(self) -> None:
        running = asyncio.ensure_future(asyncio.to_thread(self._refresh_loop.run))
        try:
            await asyncio.shield(running)
        finally:
            self._refresh_loop.stop.set()
            await asyncio.wait([running], timeout=5)

    async def _do_chores(self) -> None:
        while True:
            retried = 0
            if self._refresh_loop.is_leading:  # one worker is enough
                await self._pipeline.finish_erasures()
                retried = await self._pipeline.retry_images()
            await asyncio.sleep(0 if retried else _WATCH_SECONDS)

    async def _watch(self, service: str, check: Callable[[], Awaitable[None]]) -> None:
        while True:
            await self._patience.call(check)
            self._health.note_answer(service)
            await asyncio.sleep(_WATCH_SECONDS if self._health.is_in_group else 0.25)

    async def _check_redis(self) -> None:
        metrics.REDIS_MEMORY.set(await asyncio.to_thread(self._store.connection.memory_ratio))

    async def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while True:
            await self._patience.in_thread(chore)
            await asyncio.sleep(seconds)

    async def _check_kafka(self, app: App) -> None:
        behind = await asyncio.to_thread(lag, self._store, self._cluster)
        for partition, records in behind.items():
            metrics.LAG.labels(partition).set(records)
        consumer = cast(Consumer, app.consumer)
        self._health.is_in_group = consumer.is_in_group()
        if self._health.is_in_group and not any(
            behind.get(partition.partition) for partition in consumer.assignment()
        ):
            self._health.note_progress()
