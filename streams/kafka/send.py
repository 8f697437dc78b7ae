"""The producer: rows of files to the topic, keyed by user."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import msgspec

from ...concepts.events import Basis, Erase, Event
from ...events.parsing import (
    InvalidEvent,
    check_event,
    check_limit,
    is_skipped,
    lacks,
    user_of,
)
from ...files.backfill import OnReject
from ...files.row import Row
from .brokers import Brokers, kafka_errors
from .records import FROM_A_FILE
from .topics import set_up, uploads_topic

_EVENTS_A_RECORD = 200
_BYTES_A_RECORD = 512 << 10

Line = tuple[bool, bytes]
"""Whether it may be older than an erasure of its user, and its text."""


class Sender:
    """Packs a user's neighbouring events into one record, and keeps each user's order.

    An invalid event is reported, and sent all the same, so that the dead-letter topic keeps it.
    A row that could not even be made into an event is only reported.
    """

    def __init__(self, kafka: Brokers, on_reject: OnReject, as_of: int | None = None) -> None:
        self.events = self.skipped = self.records = self.invalid = self.unsent = 0
        self.lacking: Counter[str] = Counter()
        self._topic = kafka.settings.topic
        self._on_reject = on_reject
        self._as_of = as_of
        self._erased: set[str] = set()
        set_up(kafka, uploads_topic(kafka.settings))
        self._largest = kafka.largest_value(self._topic)
        self._producer = kafka.producer()
        self._now_ms = 0

    def send(self, rows: Iterable[Row]) -> None:
        """Return once Kafka has acknowledged them all."""
        self._now_ms = max(self._now_ms, time.time_ns() // 1_000_000)  # stamps must not go back
        by_user, invalid = self._sort(rows)
        limit = min(_BYTES_A_RECORD, self._largest)
        records = [
            (value, user.encode() or None, [FROM_A_FILE] if may_be_old else [])
            for user, lines in by_user.items()
            for may_be_old, some in groupby(lines, key=lambda line: line[0])
            for value in pack((text for _, text in some), limit if user else 0)
        ]
        with kafka_errors(f"Write on the topic {self._topic}"):
            sent = [
                self._producer.send(self._topic, *record, timestamp_ms=self._now_ms)
                for record in records
            ]
            for future in sent:
                future.get()
        self.events += sum(map(len, by_user.values())) - invalid
        self.invalid += invalid
        self.records += len(sent)

    def close(self) -> None:
        self._producer.close(timeout=5)

    def _sort(self, rows: Iterable[Row]) -> tuple[dict[str, list[Line]], int]:
        """The lines of each user, and how many are invalid.

        An invalid line stays among its user's, so that it has its right place if it is replayed.
        """
        by_user, invalid = defaultdict(list), 0
        for row in rows:
            line = row.line
            try:
                event = check_event(row.event())
                line = self._dated(event, row.line)
                check_limit("bytes that the topic takes in a record", len(line), self._largest)
                by_user[event.user].append((event.user not in self._erased, line))
                self.skipped += is_skipped(event)
                for what in lacks(event):
                    self.lacking[what] += 1
                if isinstance(event, Erase):  # what follows it in the file is later than it
                    self._erased.add(event.user)
            except InvalidEvent as error:
                self._on_reject(row, error)
                if row.problem or max(len(row.line), len(line)) > self._largest:
                    self.unsent += 1
                else:
                    user = user_of(row.line)
                    by_user[user].append((user not in self._erased, row.line))
                    invalid += 1
        return by_user, invalid

    def _dated(self, event: Event, line: bytes) -> bytes:
        if self._as_of is None or event.stamp.basis is Basis.DATED:
            return line
        fields = msgspec.json.decode(line, type=dict[str, msgspec.Raw])
        more = {"updated": self._as_of / 1_000_000}
        if "timeless" in lacks(event):  # the file's date is not when its photos were uploaded
            more["uploaded"] = 0
        return msgspec.json.encode(fields | more)


def pack(lines: Iterable[bytes], limit: int = _BYTES_A_RECORD) -> Iterator[bytes]:
    record: list[bytes] = []
    size = 0
    for line in lines:
        if record and (len(record) == _EVENTS_A_RECORD or size + len(line) > limit):
            yield b"\n".join(record)
            record, size = [], 0
        record.append(line)
        size += len(line) + 1
    yield b"\n".join(record)
