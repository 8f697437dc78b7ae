"""The producer: rows of files to the topic, keyed by user."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from .cluster import Cluster, kafka_errors
from .events import InvalidEvent, check_event, check_limit, is_skipped, user_of
from .files.row import Row
from .ingest import OnReject

_EVENTS_A_RECORD = 200
_BYTES_A_RECORD = 512 << 10


class Sender:
    """Packs a user's neighbouring events into one record, and keeps each user's order.

    An invalid event is reported, and sent all the same, so that the dead-letter topic keeps it.
    A row that could not even be made into an event is only reported.
    """

    def __init__(self, cluster: Cluster, on_reject: OnReject) -> None:
        self.events = self.skipped = self.records = self.invalid = self.unsent = 0
        self._topic = cluster.settings.topic
        self._on_reject = on_reject
        cluster.set_up_topics()
        self._largest = cluster.largest_value(self._topic)
        self._producer = cluster.producer()
        self._now_ms = 0

    def send(self, rows: Iterable[Row]) -> None:
        """Return once Kafka has acknowledged them all."""
        self._now_ms = max(self._now_ms, time.time_ns() // 1_000_000)  # stamps must not go back
        by_user, invalid = self._sort(rows)
        limit = min(_BYTES_A_RECORD, self._largest)
        records = [
            (user.encode() or None, value)
            for user, lines in by_user.items()
            for value in (_pack(lines, limit) if user else lines)
        ]
        with kafka_errors():
            sent = [
                self._producer.send(self._topic, value, key, timestamp_ms=self._now_ms)
                for key, value in records
            ]
            for future in sent:
                future.get()
        self.events += sum(map(len, by_user.values())) - invalid
        self.invalid += invalid
        self.records += len(sent)

    def close(self) -> None:
        self._producer.close(timeout=5)

    def _sort(self, rows: Iterable[Row]) -> tuple[dict[str, list[bytes]], int]:
        """The lines of each user, and how many are invalid.

        An invalid line stays among its user's, so that it has its right place if it is replayed.
        """
        by_user, invalid = defaultdict(list), 0
        for row in rows:
            try:
                check_limit("bytes that the topic takes in a record", len(row.line), self._largest)
                event = check_event(row.event())
                by_user[event.user].append(row.line)
                self.skipped += is_skipped(event)
            except InvalidEvent as error:
                self._on_reject(row, error)
                if row.problem or len(row.line) > self._largest:
                    self.unsent += 1
                else:
                    by_user[user_of(row.line)].append(row.line)
                    invalid += 1
        return by_user, invalid


def _pack(lines: list[bytes], limit: int) -> Iterator[bytes]:
    record: list[bytes] = []
    size = 0
    for line in lines:
        if record and (len(record) == _EVENTS_A_RECORD or size + len(line) > limit):
            yield b"\n".join(record)
            record, size = [], 0
        record.append(line)
        size += len(line) + 1
    yield b"\n".join(record)
