"""The dead-letter topic. A letter's value is the rejected bytes, and its headers say the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...concepts.errors import Outage
from ...concepts.events import Stamp
from ...monitor import metrics
from .brokers import Brokers
from .producing import Producer
from .records import DeadLetter, arrival_from


class DeadLetters:
    def __init__(self, kafka: Brokers) -> None:
        self._kafka = kafka
        self._topic = kafka.settings.dead_letter_topic
        self._producer = Producer(kafka)
        self._largest = 0

    def send(self, letters: Sequence[DeadLetter]) -> None:
        """Return once Kafka has acknowledged them all."""
        try:
            self._largest = self._largest or self._kafka.largest_value(self._topic)
            self._producer.send(self._topic, map(self._record, letters))
        except Outage:
            self._largest = 0
            raise
        for letter in letters:
            metrics.DEAD_LETTERS.labels(letter.reason).inc()

    def read(self) -> Iterator[DeadLetter]:
        """The letters from our topic that Kafka still has. A redelivered one is given once."""
        seen: set[Stamp] = set()
        for record in self._kafka.records(self._topic):
            headers = {
                name: (value or b"").decode(errors="replace") for name, value in record.headers
            }
            if headers.get("topic") != self._kafka.settings.topic:
                continue
            arrival = arrival_from(headers)
            if arrival not in seen:
                seen.add(arrival)
                truncated = "truncated" in headers
                yield DeadLetter(
                    headers["reason"], headers["detail"], arrival, record.value, truncated
                )

    def close(self) -> None:
        self._producer.close()

    def _record(self, letter: DeadLetter) -> dict[str, Any]:
        headers = {
            "reason": letter.reason,
            "detail": letter.detail[:500],
            "topic": self._kafka.settings.topic,
            **{name: str(value) for name, value in letter.source.items()},
        }
        if len(letter.value) > self._largest:
            headers["truncated"] = str(len(letter.value))
        return {
            "value": letter.value[: self._largest],
            "headers": [(name, text.encode(errors="replace")) for name, text in headers.items()],
        }
