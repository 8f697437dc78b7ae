"""`send --check`: what would become of each row of a file, or of each line as a record."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from ..concepts.errors import PlacegraphError
from ..concepts.events import Basis, Event, Stamp
from ..events.mapping.stream import LineReader
from ..events.parsing import MAX_EVENT_BYTES, InvalidEvent, check_event, is_skipped, lacks
from ..files.reader import Files
from ..files.row import STDIN, Unreadable, name_of
from ..files.source import READ_ERRORS, decompressed, open_raw
from ..streams.kafka.records import Parsed, parse_record
from .output import Progress, note, printable
from .rows import ROWS_A_BATCH, describe_progress, report_rejected


def check_rows(files: Files) -> Counter[str]:
    async def check(progress: Progress) -> None:
        async for rows in files.batches(ROWS_A_BATCH):
            for row in rows:
                try:
                    _count(check_event(row.event()), counts)
                except InvalidEvent as error:
                    counts["rejected"] += 1
                    report_rejected(row, error)
            counts["rows"] += len(rows)
            counts["converted"] += any(row.layout and _may_be_produced(row.file) for row in rows)
            progress.update(describe_progress(files, counts["rows"]))

    counts: Counter[str] = Counter()
    with Progress("Checking") as progress:
        asyncio.run(check(progress))
    return counts


def check_records(paths: Sequence[Path], reader: LineReader) -> Counter[str]:
    counts: Counter[str] = Counter()
    for path in paths:
        for number, value in _records(path):
            arrival, parsed = Stamp(time.time_ns() // 1000, 0, 0, 0, 0, Basis.STREAM), Parsed()
            parse_record(arrival, value, reader, parsed)
            for event in parsed.events:
                _count(event, counts)
            for letter in parsed.dead_letters:
                counts["rejected"] += 1
                line = number + max(letter.arrival.line - 1, 0)
                note(printable(f"{name_of(path)}:{line}: {letter.detail}"))
    return counts


def _may_be_produced(path: Path) -> bool:
    return path == STDIN or "json" in path.name.lower()


def _records(path: Path) -> Iterator[tuple[int, bytes]]:
    """A file that does not begin with a whole object on a line is one record."""
    try:
        with open_raw(path) as raw, decompressed(raw) as data:
            lines = iter(lambda: data.readline(MAX_EVENT_BYTES + 1), b"")
            if (first := next(lines, b"")).rstrip().endswith(b"}"):
                yield from (one for one in enumerate(chain([first], lines), 1) if one[1].strip())
            else:
                yield 1, first + data.read(MAX_EVENT_BYTES + 1)
    except Unreadable as error:
        raise PlacegraphError(f"{name_of(path)} {error}") from None
    except READ_ERRORS as error:
        raise PlacegraphError(f"{name_of(path)} cannot be read: {error}") from None


def _count(event: Event, counts: Counter[str]) -> None:
    counts["skipped" if is_skipped(event) else "valid"] += 1
    for what in lacks(event):
        counts[what] += 1
