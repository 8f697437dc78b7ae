"""The worker: any of the Faust app, the refresher and the image stage, and its watch on them."""

import asyncio
import logging
import tempfile
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Protocol, cast

from ..concepts.errors import Outage, first_error_alone
from ..monitor import metrics
from ..monitor.freshness import Freshness
from ..monitor.health import Activity, Health
from ..monitor.outages import OutageWaiter
from ..refresh.pace import Pace
from ..state.photos.answers import note_answers_topic
from ..state.photos.ingested import lost_rows
from ..state.photos.lanes import Lane
from ..state.photos.order import Outcome
from ..state.photos.writer import Batch
from ..state.store import Store
from .agent import UploadsAgent
from .images.stage import ImageStage
from .kafka.answers import Answers
from .kafka.brokers import Brokers
from .kafka.dead_letters import DeadLetters
from .kafka.inline_images import InlineImages
from .kafka.resume import lag, resume_offsets, topic_digest
from .kafka.transport import App, Consumer, Source
from .refreshing import Duty, Refreshing
from .writing import WritingStage

_WATCH_SECONDS = 2.0
_LOSS_SECONDS = 10.0

log = logging.getLogger(__name__)


class Reporting(Protocol):
    """An optional feature that reads uploads' text, and that runs in a worker of any role."""

    def notice(self, batch: Batch) -> None:
        """The batch is written. It must not block."""

    async def keep_reporting(self, is_leading: Callable[[], bool]) -> None: ...


class _ReportedWriting(WritingStage):
    def __init__(self, store: Store, waiter: OutageWaiter, reporting: Reporting) -> None:
        super().__init__(store, waiter, keeps_text=True)
        self._reporting = reporting

    async def apply(self, batch: Batch) -> Counter[Outcome]:
        outcomes = await super().apply(batch)
        self._reporting.notice(batch)
        return outcomes


class Worker:
    def __init__(
        self,
        images: ImageStage,
        kafka: Brokers,
        waiter: OutageWaiter,
        health: Health,
        duties: Sequence[Duty] = (),
        watched_tags: Sequence[str] = (),
        reporting: Reporting | None = None,
        is_dedicated: bool = False,
    ) -> None:
        """It does the activities that its health is judged by. A dedicated one stays warm."""
        self._store, self._images = images.store, images
        self._reporting = reporting
        self._writing = (
            _ReportedWriting(self._store, waiter, reporting)
            if reporting
            else WritingStage(self._store, waiter)
        )
        self._kafka = kafka
        self._answers = Answers(kafka, self._store)
        self._waiter = waiter
        self._health = health
        self._duties, self._watched_tags = duties, watched_tags
        self._refreshing = Refreshing(self._writing, kafka, waiter, health, is_dedicated)
        self._freshness = Freshness(self._store)
        self._app: App | None = None

    async def run(self) -> None:
        """Work until cancelled. Anything unexpected ends the worker, with nothing committed."""
        with (
            first_error_alone(),
            closing(InlineImages(self._kafka, self._waiter)) as inline,
            closing(self._answers),
        ):
            self._images.read_inline = inline.read
            self._images.send_answers = self._answers.send
            activities = self._health.activities
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._watch("Redis", self._check_redis))
                if self._reporting:
                    tasks.create_task(self._reporting.keep_reporting(self._refreshing.is_leading))
                if Activity.IMAGES in activities:
                    tasks.create_task(self._watch("Triton", self._images.pipeline.classifier.check))
                    tasks.create_task(self._run_images())
                if Activity.STREAM in activities or Activity.REFRESHER in activities:
                    tasks.create_task(self._run_with_kafka())

    async def _run_images(self) -> None:
        note_progress = partial(self._health.note_progress, Activity.IMAGES)
        self._images.on_idle = note_progress
        self._images.on_result = lambda _: note_progress()
        await self._images.run(list(Lane))

    async def _run_with_kafka(self) -> None:
        await self._resume()  # the refresher too, since that brings back what the ledger has
        async with asyncio.TaskGroup() as tasks:
            if Activity.STREAM in self._health.activities:
                tasks.create_task(self._run_stream())
            if Activity.REFRESHER in self._health.activities:
                tasks.create_task(self._refreshing.run(self._duties, self._watched_tags))
            tasks.create_task(self._repeat(self._measure_loss, _LOSS_SECONDS))
            tasks.create_task(self._repeat(lambda: self._freshness.measure(), Pace().round_seconds))
            tasks.create_task(self._watch("Kafka", self._check_kafka))

    async def _run_stream(self) -> None:
        topic = await self._waiter.in_thread(topic_digest, self._store, self._kafka)
        with (
            tempfile.TemporaryDirectory() as unused,
            closing(DeadLetters(self._kafka)) as dead_letters,
        ):
            app = App(Source(self._kafka.settings, self._resume), datadir=unused)
            agent = UploadsAgent(
                app, topic, self._writing, dead_letters, self._answers, self._waiter
            )
            agent.on_progress = self._health.note_progress
            self._app, self._freshness = app, agent.freshness
            await self._consume(app)

    async def _resume(self) -> dict[int, int]:
        if topic := self._kafka.settings.answers_topic:
            await self._waiter.in_thread(note_answers_topic, self._store.facts, topic)
        return await self._waiter.in_thread(resume_offsets, self._store, self._kafka)

    async def _consume(self, app: App) -> None:
        try:
            await app.start()
            if not app.crashed:
                log.info("Reading the topic %r", self._kafka.settings.topic)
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

    async def _watch(self, service: str, check: Callable[[], Awaitable[None]]) -> None:
        async def noted_check() -> None:
            try:
                await check()
            except Outage:
                self._health.note_check(service, is_up=False)
                raise

        while True:
            await self._waiter.call(noted_check)
            self._health.note_check(service, is_up=True)
            await asyncio.sleep(0.25 if self._health.is_out_of_group else _WATCH_SECONDS)

    def _measure_loss(self) -> None:
        metrics.LOST_ROWS.set(lost_rows(self._store))

    async def _check_redis(self) -> None:
        metrics.REDIS_MEMORY.set(await asyncio.to_thread(self._store.connection.memory_ratio))

    async def _repeat(self, chore: Callable[[], None], seconds: float) -> None:
        while True:
            await self._waiter.in_thread(chore)
            await asyncio.sleep(seconds)

    async def _check_kafka(self) -> None:
        behind = await asyncio.to_thread(lag, self._store, self._kafka)
        for partition, records in behind.items():
            metrics.LAG.labels(partition).set(records)
        self._refreshing.note_lag(sum(behind.values()))
        if self._app is None:
            return
        consumer = cast(Consumer, self._app.consumer)
        self._health.is_in_group = consumer.is_in_group()
        if self._health.is_in_group and not any(
            behind.get(partition.partition) for partition in consumer.assignment()
        ):
            self._health.note_progress()
