"""Kafka's records into batches of events and dead letters."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ..concepts.events import Event, Stamp
from ..state.plan import Span
from .events import MAX_EVENT_BYTES, InvalidEvent, check_limit, parse_event
from .pipeline import BATCH_WEIGHT, weight

MAX_LINES = 50_000


class Record(NamedTuple):
    offset: int
    timestamp_ms: int
    value: bytes | None


class Fetch(Struct, frozen=True):
    """All the records of a partition in the offsets [start, end). There may be none."""

    partition: int
    start: int
    end: int
    records: Sequence[Record]
    epoch: int = 0
    """Changes whenever the consumer seeks. A fetch from an earlier epoch will come again."""


class DeadLetter(Struct, frozen=True):
    reason: str
    detail: str
    arrival: Stamp
    """Where and when it arrived. Line 0 is a whole record."""
    value: bytes
    truncated: bool = False


class Parsed(Struct):
    """What some consecutive records hold."""

    events: list[Event] = []
    dead_letters: list[DeadLetter] = []
    spans: dict[int, Span] = {}
    weight: int = 0

    def reject(self, error: InvalidEvent, arrival: Stamp, value: bytes) -> None:
        self.dead_letters.append(DeadLetter(error.reason, str(error), arrival, value))
        self.weight += 1

    def cover(self, partition: int, start: int, end: int) -> None:
        self.spans[partition] = (self.spans.get(partition, (start, end))[0], end)


def parse_fetches(fetches: Iterable[Fetch], top_categories: int) -> Iterator[Parsed]:
    """Merge small fetches and split big ones, between records, into batches."""
    batch = Parsed()
    for fetch in fetches:
        position = fetch.start
        if fetch.partition in batch.spans and batch.spans[fetch.partition][1] != position:
            yield batch  # one span over both would hide the hole between them
            batch = Parsed()
        for record in fetch.records:
            micros = min(max(record.timestamp_ms, 0) * 1000, 2**63 - 1)  # producers set anything
            arrival = Stamp(micros, fetch.partition, record.offset, 0)
            parse_record(arrival, record.value or b"", top_categories, batch)
            if batch.weight >= BATCH_WEIGHT:
                batch.cover(fetch.partition, position, record.offset + 1)
                yield batch
                batch, position = Parsed(), record.offset + 1
        batch.cover(fetch.partition, position, fetch.end)
    if batch.spans:
        yield batch


def split_record(value: bytes) -> list[bytes]:
    """A record is one event, which may be spread over lines, or JSON Lines."""
    check_limit("bytes in a record", len(value), MAX_EVENT_BYTES)
    value = value.removeprefix(codecs.BOM_UTF8).rstrip()
    if not value:
        raise InvalidEvent("json", "the record is empty")
    if b"\n" not in value or _is_one_value(value):
        return [value]
    check_limit("lines in a record", value.count(b"\n") + 1, MAX_LINES)
    return value.split(b"\n")


def _is_one_value(value: bytes) -> bool:
    try:
        msgspec.json.decode(value, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def parse_record(arrival: Stamp, value: bytes, top_categories: int, into: Parsed) -> None:
    try:
        lines = split_record(value)
    except InvalidEvent as error:
        into.reject(error, arrival, value)
        return
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            parse_line(arrival._replace(line=number), line, top_categories, into)


def parse_line(arrival: Stamp, line: bytes, top_categories: int, into: Parsed) -> None:
    try:
        event = parse_event(line, arrival, top_categories)
    except InvalidEvent as error:
        into.reject(error, arrival, line)
    else:
        into.events.append(event)
        into.weight += weight(event)
