"""The dead-letter topic. A letter's value is the rejected bytes, and its headers say the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from ..concepts.errors import Outage
from ..concepts.events import Stamp
from . import metrics
from .cluster import Cluster, kafka_errors
from .records import DeadLetter

_STAMP_HEADERS = ("timestamp_us", "partition", "offset", "line")


class DeadLetters:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._topic = cluster.settings.dead_letter_topic
        self._producer: Any = None
        self._largest = 0

    def send(self, letters: Sequence[DeadLetter]) -> None:
        """Return once Kafka has acknowledged them all."""
        if self._producer is None:
            self._largest = self._cluster.largest_value(self._topic)
            self._producer = self._cluster.producer()
        try:
            with kafka_errors():
                for sent in [self._send(letter) for letter in letters]:
                    sent.get(timeout=30)
        except Outage:
            self.close()  # or its queue would grow with every retry
            raise
        for letter in letters:
            metrics.DEAD_LETTERS.labels(letter.reason).inc()

    def read(self) -> Iterator[DeadLetter]:
        """The letters from our topic that Kafka still has. A redelivered one is given once."""
        seen: set[Stamp] = set()
        for record in self._records():
            headers = {
                name: (value or b"").decode(errors="replace") for name, value in record.headers
            }
            if headers.get("topic") != self._cluster.settings.topic:
                continue
            arrival = Stamp(*(int(headers[name]) for name in _STAMP_HEADERS))
            if arrival not in seen:
                seen.add(arrival)
                truncated = "truncated" in headers
                yield DeadLetter(
                    headers["reason"], headers["detail"], arrival, record.value, truncated
                )

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=0)

    def _send(self, letter: DeadLetter) -> Any:
        headers = {
            "reason": letter.reason,
            "detail": letter.detail[:500],
            "topic": self._cluster.settings.topic,
            **dict(zip(_STAMP_HEADERS, map(str, letter.arrival), strict=True)),
        }
        if len(letter.value) > self._largest:
            headers["truncated"] = str(len(letter.value))
        return self._producer.send(
            self._topic,
            value=letter.value[: self._largest],
            headers=[(name, text.encode(errors="replace")) for name, text in headers.items()],
        )

    def _records(self) -> Iterator[Any]:
        extents = self._cluster.extents(self._topic)
        with kafka_errors():
            consumer = KafkaConsumer(
                **self._cluster.settings.client_options(), auto_offset_reset="earliest"
            )
            try:
                for number, extent in extents.items():
                    partition = TopicPartition(self._topic, number)
                    consumer.assign([partition])
                    consumer.seek(partition, extent.first)
                    while (position := consumer.position(partition)) < extent.end:
                        records = consumer.poll(timeout_ms=30_000).get(partition, [])
                        if consumer.position(partition) == position:
                            raise Outage("Kafka", "it has stopped answering")
                        yield from (record for record in records if record.offset < extent.end)
            finally:
                consumer.close()
