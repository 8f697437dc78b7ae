"""Every override of Faust's Kafka transport. It leans on faust-streaming 0.15.3 and aiokafka 0.14.

Faust runs the group, the rebalances, the flow control and the agent. Three things differ:

- A Faust message is one whole fetch from a partition. It names the offsets that it covers, gaps
  and transaction markers included, so Redis can refuse it if something before it went missing.
  Faust's cost, about 145 microseconds a message, is then paid once a fetch and not once a record.
- Reading starts at the offsets that Redis has, never at Kafka's committed ones.
- Faust's acks are off: they can commit offsets that were never written, and crawl over gaps.
  We commit what the agent reports as written, for the sake of lag monitors and to notice loss.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from .records import FROM_A_FILE, Fetch, KafkaRecord
from .settings import KafkaSettings

SESSION_SECONDS = 10
_QUIET_FETCH_SECONDS = 2.0  # an empty fetch this often finds a Redis that lost data while idle

logging.getLogger(__name__).setLevel(logging.ERROR)  # Faust logs each step of our subclasses here


class Source:
    """What the agent and the consumer share."""

    def __init__(
        self, settings: KafkaSettings, resume: Callable[[], Awaitable[dict[int, int]]]
    ) -> None:
        self.settings = settings
        self.resume = resume
        self.epoch = 0
        self.written: dict[int, int] = {}
        """For each partition, the end of what this epoch has put in Redis."""

    def rewind(self) -> None:
        """Void all that has been fetched, and go on from where Redis is."""
        self.epoch += 1
        self.written = {}


class _Thread(driver.AIOKafkaConsumerThread):
    """These methods run on the consumer's own event loop."""

    source: Source
    _placed: tuple[int, object] | None = None
    """The epoch, and aiokafka's assignment, for which `_next` is true."""
    _committing: asyncio.Task[None] | None = None
    _last_quiet_fetch = 0.0

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        return AIOKafkaConsumer(
            **self.source.settings.client_options(),
            group_id=self.source.settings.group,
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",  # a silent jump would skip events
            max_poll_records=2000,
            max_poll_interval_ms=2**31 - 1,  # waiting out an outage is no reason to leave the group
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            metadata_max_age_ms=30_000,
        )

    def is_placed(self) -> bool:
        return self._placed == (self.source.epoch, self._assignment())

    def is_in_group(self) -> bool:
        coordinator = self._consumer and self._consumer._coordinator
        if not coordinator:
            return False
        failed = coordinator._coordination_task.done() or coordinator._pending_exception
        return coordinator.generation > 0 and not failed

    async def place(self, epoch: int, offsets: dict[int, int]) -> None:
        consumer = self._ensure_consumer()
        self._placed = None
        if all(partition.partition in offsets for partition in consumer.assignment()):
            self._next = {tp: offsets[tp.partition] for tp in consumer.assignment()}
            self._committed: dict[int, int] = {}
            for partition, offset in self._next.items():
                consumer.seek(partition, offset)
            self._placed = (epoch, self._assignment())

    async def poll(self, seconds: float) -> list[Fetch]:
        if not self.is_placed():
            return []
        if self._committing is None or self._committing.done():
            self._committing = asyncio.create_task(self.commit_written())
        try:
            records = await self._ensure_consumer().getmany(timeout_ms=seconds * 1000)
        except (errors.OffsetOutOfRangeError, errors.NoOffsetForPartitionError):
            self._placed = None  # resuming finds out what is missing
            return []
        return self._fetches(records) if self.is_placed() else []

    async def commit_written(self) -> None:
        written, topic = dict(self.source.written), self.source.settings.topic
        if self.is_placed() and written != self._committed:
            offsets = {TopicPartition(topic, number): end for number, end in written.items()}
            with suppress(errors.KafkaError):  # the next poll tries again
                await self._ensure_consumer().commit(offsets)
                self._committed = written

    def _fetches(self, records: dict[TopicPartition, list[Any]]) -> list[Fetch]:
        assert self._placed is not None
        epoch, assignment = self._placed[0], self._assignment()
        include_quiet = time.monotonic() - self._last_quiet_fetch > _QUIET_FETCH_SECONDS
        if include_quiet:
            self._last_quiet_fetch = time.monotonic()
        fetches = []
        for partition, start in self._next.items():
            end = self._next[partition] = assignment.state_value(partition).position
            if end > start or include_quiet:
                some = [
                    KafkaRecord(
                        r.offset, r.timestamp or 0, r.value, FROM_A_FILE in r.headers, r.key
                    )
                    for r in records.get(partition, ())
                ]
                fetches.append(Fetch(partition.partition, start, end, some, epoch))
        return fetches

    def _assignment(self) -> Any:
        subscription = self._ensure_consumer()._subscription.subscription
        return subscription and subscription.assignment


class Consumer(driver.Consumer):
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        thread = _Thread(self, loop=self.loop, beacon=self.beacon)
        thread.source = self.app.source  # type: ignore[attr-defined]
        return thread

    def is_in_group(self) -> bool:
        return self._thread.is_in_group()

    async def commit_written(self) -> None:
        await self._thread.call_thread(self._thread.commit_written)

    async def perform_seek(self) -> None:
        """Faust calls this after a rebalance, and whenever it has dropped something fetched."""
        self._thread.source.rewind()

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
        thread, source = self._thread, self._thread.source
        if not thread.is_placed():
            source.rewind()
            await thread.call_thread(thread.place, source.epoch, await source.resume())
        fetches = await thread.call_thread(thread.poll, timeout)
        return {TP(source.settings.topic, fetch.partition): [fetch] for fetch in fetches}

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        return ConsumerMessage(
            topic=tp.topic,
            partition=tp.partition,
            offset=0,  # so that Faust neither drops it as seen nor records a gap before it
            timestamp=time.time(),
            timestamp_type=0,
            headers=None,
            key=None,
            value=record,
            checksum=None,
            serialized_value_size=0,
            tp=tp,
            generation_id=self.app.consumer_generation_id,
        )

    def on_buffer_full(self, tp: TP) -> None:
        """Pause nothing: the full queue blocks the fetcher, and that is back pressure enough."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's stall warnings rest on its acks. health.py watches for stalls."""


class _Transport(driver.Transport):
    Consumer = Consumer


class _AsFetched(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class App(faust.App):
    def __init__(self, source: Source, datadir: str) -> None:
        self.source = source
        super().__init__(
            "placegraph",
            broker="kafka://",  # the consumer takes its brokers from the source
            datadir=datadir,
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            stream_wait_empty=False,
            stream_buffer_maxsize=16,
            stream_recovery_delay=0,
        )
        self.boot_strategy.enable_kafka_producer = False
        self.uploads = self.topic(source.settings.topic, schema=_AsFetched(), acks=False)

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    async def _producer_flush(self, on_timeout: Any) -> None:
        """There is no Faust producer to flush."""
