"""Picks the reader for each file by what it holds, and refuses a file before any row is used."""

import io
import os
import re
from collections import Counter
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path

from ..concepts.errors import PlacegraphError
from .formats.json_files import read_json
from .formats.parquet import read_parquet
from .formats.photos import SUFFIXES, read_photos
from .formats.tables import read_table
from .objects import read_objects
from .read_ahead import ReadAhead
from .row import SAMPLE_ROWS, STDIN, Reading, Row, Seen, Unreadable, name_of
from .source import READ_ERRORS, as_text, decompressed, lines_of, open_raw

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

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(map(self._rows, self._paths))

    async def batches(self, rows: int) -> AsyncIterator[list[Row]]:
        """Rows in order, read ahead by a thread. A pipe that falls silent holds none back."""
        buffer = ReadAhead(self, rows, lambda row: len(row.line))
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
    data, sample_size = decompressed(raw), SAMPLE_ROWS
    if data.peek(4).startswith(b"PAR1"):
        items = read_parquet(data, os.fstat(raw.fileno()).st_size)
        return read_objects(path, items, reading, sample_size, notes)
    text = as_text(data, reading.encoding)
    if not (first := _through_first_line(text)):
        return iter(())
    if not first.lstrip().startswith("{"):  # a title or a comment may stand before JSON Lines
        first += "".join(text.readline(1 << 16) for _ in range(5))
    if _MARKUP.match(first):
        kind = [*re.findall(r"<(KML|GPX|HTML)\b", first.upper()), "XML"][0]
        raise Unreadable(f"is {kind}, which is not read. Export it as JSON or CSV.")
    if _JSON.search(first):
        if _is_pipe(path) and first.endswith("}\n") and '"user"' in first:
            sample_size = 1  # a pipe of events may be live, so its rows are not kept waiting
        return read_objects(path, read_json(first, text, reading), reading, sample_size, notes)
    rest = lines_of(text)
    lines = chain(io.StringIO(first if first.endswith("\n") else first + next(rest, "")), rest)
    header, items = read_table(lines, reading)
    return read_objects(path, items, reading, sample_size, notes, header)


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
