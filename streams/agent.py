"""The Faust agent: fetches in, dead letters, answers and Redis writes out."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from ..events.mapping.stream import LineReader
from ..monitor import metrics
from ..monitor.freshness import Freshness
from ..monitor.outages import OutageWaiter
from ..state.photos.order import Outcome
from ..state.photos.step import Sweep
from ..state.photos.writer import Batch, OffsetGap
from .kafka.answers import Answers
from .kafka.brokers import partition_name
from .kafka.dead_letters import DeadLetters
from .kafka.records import Fetch, Parsed, parse_fetches
from .kafka.transport import App
from .writing import WritingStage

log = logging.getLogger(__name__)


class UploadsAgent:
    def __init__(
        self,
        app: App,
        topic: int,
        writing: WritingStage,
        dead_letters: DeadLetters,
        answers: Answers,
        waiter: OutageWaiter,
    ) -> None:
        """`topic` is the digest of the topic's id."""
        self._topic = topic
        self._app = app
        self._source = app.source
        top, settings = writing.store.method.top_categories, app.source.settings
        self._reader = LineReader(top, settings.columns, settings.tag_separator)
        self._writing = writing
        self._dead_letters = dead_letters
        self._answers = answers
        self._waiter = waiter
        self.freshness = Freshness(writing.store)
        self.on_progress: Callable[[], None] = lambda: None
        app.agent(app.uploads, name="uploads", concurrency=1)(self._run)

    async def _run(self, stream: Any) -> None:
        try:
            async for events in stream.noack().noack_take(16, within=0.05):
                await self._process([event.value for event in events])
        except Exception as error:
            # Faust would restart the agent, and go on after the fetches that it had taken.
            await self._app.crash(error)

    async def _process(self, fetches: Sequence[Fetch]) -> None:
        epoch = self._source.epoch
        current = [fetch for fetch in fetches if fetch.epoch == epoch]
        for fetch in current:
            for record in fetch.records[:1]:
                name = partition_name(self._source.settings.topic, fetch.partition)
                self.freshness.watch(name, record.offset, record.timestamp_ms / 1000)
        for parsed in parse_fetches(current, self._reader, self._topic):
            try:
                await self._apply(parsed)
            except OffsetGap as gap:
                log.warning("Redis lacks earlier events of %s: seeking back", gap)
                metrics.REWINDS.inc()
                self._source.rewind()
            if self._source.epoch != epoch:
                return
            self._source.written |= {partition: end for partition, (_, end) in parsed.spans.items()}
            if any(end > start for start, end in parsed.spans.values()):
                self.on_progress()

    async def _apply(self, parsed: Parsed) -> None:
        # Dead letters go first: once Redis has moved its offsets, nothing is read again.
        if parsed.dead_letters:
            await self._waiter.in_thread(self._dead_letters.send, parsed.dead_letters)
            first = parsed.dead_letters[0]
            log.warning("Rejected %d lines. The first: %r", len(parsed.dead_letters), first.detail)
        topic = self._source.settings.topic
        spans = {partition_name(topic, partition): span for partition, span in parsed.spans.items()}
        batch = Batch(parsed.events, spans)
        batch.on_step = self.on_progress
        batch.answers_topic = self._source.settings.answers_topic or ""
        batch.send_answers = self._answers.send
        if not batch.answers_topic:  # taking answers back needs the user's id, which only this has
            batch.sweep = Sweep.SMALL
        if withheld := (await self._writing.apply(batch))[Outcome.WITHHELD]:
            log.warning(
                "Left out %d sent rows of erased users, as they have no `updated`", withheld
            )
