"""Images that came inside their events. They wait in Kafka, and take none of Redis's memory."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kafka import KafkaConsumer, TopicPartition, errors

from ...concepts.errors import Outage
from ...concepts.events import Image, Stamp, Upload
from ...events.mapping.stream import LineReader
from ...events.parsing import InvalidEvent
from ...inference.images.memory import Share
from ...monitor.outages import OutageWaiter
from ...state.photos.records import Uploaded
from .brokers import Brokers, kafka_errors
from .records import split_record

_SECONDS_A_READ = 10


class InlineImages:
    def __init__(self, kafka: Brokers, waiter: OutageWaiter) -> None:
        self._settings, self._waiter = kafka.settings, waiter
        self._reader = LineReader(1, kafka.settings.columns, kafka.settings.tag_separator)
        self._consumer: Any = None
        self._thread = ThreadPoolExecutor(1, "inline-images")
        self._turn = asyncio.Lock()

    async def read(self, record: Uploaded, share: Share) -> Image | None:
        """None if Kafka no longer has it. Only one at a time is in memory without a share."""
        loop = asyncio.get_running_loop()
        async with self._turn:
            image = await self._waiter.call(
                lambda: loop.run_in_executor(self._thread, self._image_at, record.stamp)
            )
            if image is None or image.reference != record.image:
                return None
            await share.resize(len(image.base64 or ""))
            return image

    def close(self) -> None:
        self._thread.submit(self._disconnect)
        self._thread.shutdown(wait=False)

    def _image_at(self, stamp: Stamp) -> Image | None:
        try:
            lines = split_record(self._value_at(stamp))
            *_, event = self._reader.events(lines[stamp.line - 1], stamp)
        except (InvalidEvent, IndexError):
            return None
        return event.image if isinstance(event, Upload) else None

    def _value_at(self, stamp: Stamp) -> bytes:
        partition = TopicPartition(self._settings.topic, stamp.partition)
        try:
            with kafka_errors(f"Read on the topic {partition.topic}"):
                return self._poll(partition, stamp.offset)
        except Outage:
            self._disconnect()
            raise

    def _poll(self, partition: TopicPartition, offset: int) -> bytes:
        consumer = self._consumer = self._consumer or KafkaConsumer(
            **self._settings.client_options(), auto_offset_reset="none", fetch_max_wait_ms=10
        )
        if partition.partition not in consumer.partitions_for_topic(partition.topic):
            return b""
        consumer.assign([partition])
        consumer.seek(partition, offset)
        try:
            polled = consumer.poll(timeout_ms=_SECONDS_A_READ * 1000, max_records=1)
        except errors.OffsetOutOfRangeError:
            return b""
        if not polled and consumer.end_offsets([partition])[partition] > offset:
            raise Outage("Kafka", "it has stopped answering")
        found = (one.value for one in polled.get(partition, ()) if one.offset == offset)
        return next(found, None) or b""

    def _disconnect(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            consumer.close()
