"""Writing records that must be in Kafka before anything else goes on."""

import threading
from collections.abc import Iterable
from typing import Any

from ...concepts.errors import Outage
from .brokers import Brokers, kafka_errors


class Producer:
    def __init__(self, kafka: Brokers) -> None:
        self._kafka = kafka
        self._producer: Any = None
        self._lock = threading.Lock()

    def send(self, topic: str, records: Iterable[dict[str, Any]]) -> None:
        """Each has some of `key`, `value` and `headers`. Returns once all are acknowledged."""
        with self._lock:
            self._producer = self._producer or self._kafka.producer()
            try:
                with kafka_errors(f"Write on the topic {topic}"):
                    for sent in [self._producer.send(topic, **record) for record in records]:
                        sent.get(timeout=30)
            except Outage:
                self.close()  # or its queue would grow with every retry
                raise

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=0)
