"""Kafka's records into batches of events and dead letters."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ...concepts.events import Basis, Event, Stamp
from ...events.mapping.stream import LineReader, tombstone_as_delete
from ...events.parsing import MAX_EVENT_BYTES, InvalidEvent, check_limit
from ...state.photos.plan import Span
from ..writing import BATCH_WEIGHT, weight

MAX_LINES = 50_000
FROM_A_FILE = ("placegraph-from-file", b"")
"""The header by which `send` says that a record's timestamp is not the date of its uploads."""

_FRAME_BYTES = 5
"""A schema registry's serialisers write a zero and the schema's id first, before JSON too."""
_BINARY = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]")
_NO_PAYLOAD = re.compile(rb'\{"schema": ?(null|\{.*\}), ?"payload": ?null\}')
_JSON_LINE = re.compile(rb'^ *\{\s{0,99}"', re.MULTILINE)
_SOURCE = ("timestamp_us", "partition", "offset", "line", "topic_digest", "basis")


class KafkaRecord(NamedTuple):
    offset: int
    timestamp_ms: int
    value: bytes | None
    is_from_a_file: bool = False
    key: bytes | None = None


class Fetch(Struct, frozen=True):
    """All the records of a partition in the offsets [start, end). There may be none."""

    partition: int
    start: int
    end: int
    records: Sequence[KafkaRecord]
    epoch: int = 0
    """Changes whenever the consumer seeks. A fetch from an earlier epoch will come again."""


class DeadLetter(Struct, frozen=True):
    reason: str
    detail: str
    arrival: Stamp
    """Where and when it arrived. Line 0 is a whole record."""
    value: bytes
    truncated: bool = False

    @property
    def source(self) -> dict[str, int]:
        """The arrival, by the names that headers and listings give it."""
        return dict(zip(_SOURCE, map(int, self.arrival), strict=True))


def arrival_from(source: Mapping[str, str | int]) -> Stamp:
    """The inverse of `DeadLetter.source`. A letter that lacks the last two goes by its time."""
    micros, partition, offset, line = (int(source[name]) for name in _SOURCE[:4])
    topic, basis = (int(source.get(name, 0)) for name in _SOURCE[4:])
    return Stamp(micros, partition, offset, line, topic, Basis(basis))


class Parsed(Struct):
    """What some consecutive records hold."""

    events: list[Event] = []
    dead_letters: list[DeadLetter] = []
    spans: dict[int, Span] = {}
    weight: int = 0

    def reject(self, error: InvalidEvent, arrival: Stamp, value: bytes) -> None:
        detail = str(error).encode(errors="replace").decode()  # it may quote a name's bad bytes
        self.dead_letters.append(DeadLetter(error.reason, detail, arrival, value))
        self.weight += 1

    def cover(self, partition: int, start: int, end: int) -> None:
        self.spans[partition] = (self.spans.get(partition, (start, end))[0], end)


def parse_fetches(fetches: Iterable[Fetch], reader: LineReader, topic: int = 0) -> Iterator[Parsed]:
    """Merge small fetches and split big ones, between records, into batches."""
    batch = Parsed()
    for fetch in fetches:
        position = fetch.start
        if fetch.partition in batch.spans and batch.spans[fetch.partition][1] != position:
            yield batch  # one span over both would hide the gap between them
            batch = Parsed()
        for record in fetch.records:
            micros = min(max(record.timestamp_ms, 0) * 1000, 2**63 - 1)  # producers set anything
            basis = Basis.SENT if record.is_from_a_file else Basis.STREAM
            arrival = Stamp(micros, fetch.partition, record.offset, 0, topic, basis)
            parse_record(arrival, record.value or b"", reader, batch, record.key)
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
    if not value.startswith(b'{"'):
        value = _as_json(value)
    value = value.rstrip()
    if b"\n" not in value or _is_one_value(value):
        return [value]
    check_limit("lines in a record", value.count(b"\n") + 1, MAX_LINES)
    return value.split(b"\n")


def _as_json(value: bytes) -> bytes:
    is_framed = value.startswith(b"\0") and len(value) >= _FRAME_BYTES
    text = value[_FRAME_BYTES:] if is_framed else value.removeprefix(codecs.BOM_UTF8)
    if (is_framed or _BINARY.search(text)) and not _JSON_LINE.search(text):
        schema = f" of the schema {int.from_bytes(value[1:_FRAME_BYTES])}" if is_framed else ""
        raise InvalidEvent(
            "json",
            f"the record is binary, such as Avro or Protobuf{schema}, and only JSON is read. "
            "With Kafka Connect, use the JsonConverter",
        )
    if not text.strip():
        raise InvalidEvent("json", "the record is empty, and its key is no JSON that names a photo")
    return text


def _is_one_value(value: bytes) -> bool:
    try:
        msgspec.json.decode(value, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return False
    return True


def parse_record(
    arrival: Stamp, value: bytes, reader: LineReader, into: Parsed, key: bytes | None = None
) -> None:
    if key and (not value or _NO_PAYLOAD.fullmatch(value)):
        if reader.has_just_deleted(key):
            return
        value = tombstone_as_delete(key)
    try:
        lines = split_record(value)
    except InvalidEvent as error:
        into.reject(error, arrival, value)
        return
    micros, partition, offset, _, topic, basis = arrival
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            parse_line(
                Stamp(micros, partition, offset, number, topic, basis), line, reader, into, key
            )


def parse_line(
    arrival: Stamp, line: bytes, reader: LineReader, into: Parsed, key: bytes | None = None
) -> None:
    try:
        for event in reader.events(line, arrival, key):
            into.events.append(event)
            into.weight += weight(event)
    except InvalidEvent as error:
        into.reject(error, arrival, line)
