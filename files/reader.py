"""Picks the reader for each file by what it holds, and refuses a file before any row is used."""

import io
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import msgspec

from ..concepts.errors import PlacegraphError
from ..events.mapping.literals import is_safe_to_decode
from ..events.parsing import InvalidEvent, check_event
from .formats.json_files import read_json
from .formats.parquet import read_parquet
from .formats.photos import SUFFIXES, read_photos
from .read_ahead import ReadAhead
from .row import (
    SAMPLE_ROWS,
    STDIN,
    Reading,
    Row,
    Seen,
    Unreadable,
    name_of,
    take_sample,
)
from .source import READ_ERRORS, as_text, decompressed, lines_of, open_raw
from .tables import read_table

_ROWS_TO_CONDEMN = 10
_MOST_BLANKS = 1 << 20
_MARKUP = re.compile(r"\s*<[?!a-zA-Z]")
_JSON = re.compile(r'\A\s*(\{|\[\s*[{\]])|^\{\s*".*\}$', re.MULTILINE)


class Files:
    """Streams them whatever their size. A pipe is checked when its turn comes."""

    def __init__(self, paths: Sequence[Path], reading: Reading | None = None) -> None:
        self._paths = paths
        self._reading = reading or Reading()
        self._sizes: dict[Path, int] = {}
        self._position = 0
        self.seen = Seen()
        self.on_layout: Callable[[Row], None] = lambda _: None
        """Is given a first row, of the first file and of each that is read differently."""
        self._layouts: set[str] = set()
        for path in paths:
            if not _is_pipe(path):
                with closing(self._rows(path)) as rows:
                    next(rows, None)
        self.seen, self._layouts = Seen(), set()  # those rows will be read again
        if all(path != STDIN and path.is_file() for path in paths):
            self._sizes = {path: path.stat().st_size for path in paths}

    @property
    def share_read(self) -> float | None:
        total = sum(self._sizes.get(path, 0) for path in self._paths)
        return self._position / total if total else None

    async def batches(self, rows: int) -> AsyncIterator[list[Row]]:
        """Rows in order, read ahead by a thread. A pipe that falls silent holds none back."""
        buffer = ReadAhead(
            chain.from_iterable(map(self._rows, self._paths)), rows, lambda row: len(row.line)
        )
        while batch := await buffer.take():
            yield batch

    def _rows(self, path: Path) -> Generator[Row, None, None]:
        row = None
        try:
            for row in self._read(path):
                if not row.problem and row.layout not in self._layouts:
                    self._layouts.add(row.layout)
                    self.on_layout(row)
                yield row
        except Unreadable as error:
            raise PlacegraphError(f"{name_of(path)} {error}") from None
        except READ_ERRORS as error:
            after = f" after {row.where}" if row else ""
            cause = getattr(error, "strerror", None) or error
            raise PlacegraphError(f"{name_of(path)} cannot be read{after}: {cause}") from None

    def _read(self, path: Path) -> Iterator[Row]:
        if path != STDIN and (path.is_dir() or (path.suffix.lower() in SUFFIXES and path.exists())):
            yield from read_photos(path, self._reading, self.seen)
            return
        with open_raw(path) as raw:
            before = self._position
            for count, row in enumerate(_read_file(path, raw, self._reading, self.seen.notes)):
                if self._sizes and count % 256 == 0 and not raw.closed:
                    self._position = before + raw.tell()
                yield row
            self._position = before + self._sizes.get(path, 0)


def _is_pipe(path: Path) -> bool:
    return path == STDIN or path.is_fifo() or path.is_char_device()


def _read_file(
    path: Path, raw: io.BufferedReader, reading: Reading, notes: Counter[str]
) -> Iterator[Row]:
    data = decompressed(raw)
    if data.peek(4).startswith(b"PAR1"):
        rows = read_parquet(path, data, reading, os.fstat(raw.fileno()).st_size, notes)
        return _vetted(rows, SAMPLE_ROWS, reading)
    text = as_text(data, reading.encoding)
    if not (first := _through_first_line(text)):
        return iter(())
    if not first.lstrip().startswith("{"):  # a title or a comment may stand before JSON Lines
        first += "".join(text.readline(1 << 16) for _ in range(5))
    if _MARKUP.match(first):
        kind = next(filter(None, re.findall(r"<(kml|gpx|html)\b|$", first.lower())), "xml").upper()
        raise Unreadable(f"is {kind}, which is not read. Export it as JSON or CSV.")
    if _JSON.search(first):
        # A pipe of events may be live, so its rows are not kept waiting for a sample.
        is_live = _is_pipe(path) and first.endswith("}\n") and '"user"' in first
        sample_size = 1 if is_live else SAMPLE_ROWS
        return _vetted(
            read_json(path, first, text, reading, sample_size, notes), sample_size, reading
        )
    rest = lines_of(text)
    lines = chain(io.StringIO(first if first.endswith("\n") else first + next(rest, "")), rest)
    return _vetted(read_table(path, lines, reading, notes), SAMPLE_ROWS, reading)


def _through_first_line(text: io.TextIOWrapper) -> str:
    """With the blank lines before it, which count for line numbers. Empty if there is none."""
    first = io.StringIO()
    while line := text.readline(1 << 16):
        first.write(line.lstrip("\ufeff"))
        if line.strip("\ufeff \t\n"):
            return first.getvalue()
        if first.tell() > _MOST_BLANKS:
            raise Unreadable(f"begins with more than {_MOST_BLANKS:,} blank characters.")
    return ""


def _vetted(rows: Iterator[Row], sample_size: int, reading: Reading) -> Iterator[Row]:
    """Refuse a file whose first rows show that it is being misread."""
    sample = take_sample(rows, lambda row: len(row.line), sample_size)
    problems = []
    for row in sample:
        try:
            check_event(row.event())
        except InvalidEvent as error:
            problems.append(f"{row.file.name}:{row.place}: {error}")
    _refuse_if_swapped(sample)
    if len(problems) == len(sample) >= _ROWS_TO_CONDEMN and not reading.are_queries:
        raise Unreadable(f"has no valid row among its first {len(sample):,}. {problems[0]}.")
    yield from chain(sample, rows)


def _refuse_if_swapped(sample: Sequence[Row]) -> None:
    """Rows within 90 degrees of Greenwich would otherwise go in, at the wrong place."""
    beyond_90: Counter[str] = Counter()
    for line in filter(is_safe_to_decode, (row.line for row in sample)):
        with suppress(ValueError, TypeError, KeyError, RecursionError, OverflowError):
            event = msgspec.json.decode(line)
            beyond_90.update(axis for axis in ("lat", "lon") if 90 < abs(float(event[axis])) <= 180)
    if beyond_90["lat"] >= max(3, len(sample) / 20) and not beyond_90["lon"]:  # not just typos
        raise Unreadable(
            f"seems to have latitude and longitude swapped: {beyond_90['lat']:,} of its first "
            f"{len(sample):,} rows have a latitude beyond 90, and none a longitude. "
            "Name the right columns with --column lat=NAME --column lon=NAME."
        )
