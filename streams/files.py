"""Reading events from files: JSON Lines, plain or gzipped, or standard input."""

import gzip
import io
import json
import zlib
from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..concepts.errors import PlacegraphError
from .events import MAX_EVENT_BYTES
from .read_ahead import ReadAhead

STDIN = Path("-")

_LINES_TO_SNIFF = 20


class Row(NamedTuple):
    file: Path
    number: int
    line: bytes

    @property
    def where(self) -> str:
        return f"{'stdin' if self.file == STDIN else self.file}:{self.number}"


class Files:
    """Checks all the files before any row is given, and streams them whatever their size."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self.size: int | None = None
        """Bytes on disk, unless there is a pipe among the files."""
        self.position = 0
        regular = [path for path in paths if path != STDIN and not path.is_fifo()]
        for path in regular:
            self._sniff(path)
        if len(regular) == len(paths):
            self.size = sum(path.stat().st_size for path in paths)
        self.position = 0

    async def batches(self, rows: int) -> AsyncIterator[list[Row]]:
        """Rows in order, read ahead by a thread. A pipe that falls silent holds none back."""
        buffer = ReadAhead(
            (row for path in self._paths for row in self._rows(path)),
            rows,
            lambda row: len(row.line),
        )
        while batch := await buffer.take():
            yield batch

    def _sniff(self, path: Path) -> None:
        lines = [row.line.strip() for row in islice(self._rows(path), _LINES_TO_SNIFF)]
        if lines and not any(line.startswith(b"{") and line.endswith(b"}") for line in lines):
            raise PlacegraphError(
                f"{path} is not JSON Lines: expected one JSON object on each line, "
                f"and it begins {lines[0][:40].decode(errors='replace')!r}."
            )

    def _rows(self, path: Path) -> Iterator[Row]:
        number, before = 0, self.position
        try:
            with _open(path) as raw:
                for number, line in enumerate(_lines(raw), 1):
                    if self.size and number % 256 == 0:
                        self.position = before + raw.tell()
                    if not line.isspace():
                        yield Row(path, number, line.rstrip("\n").encode(errors="surrogateescape"))
                if self.size:
                    self.position = before + raw.tell()
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            place = f" after line {number:,}" if number else ""
            raise PlacegraphError(f"{path} cannot be read{place}: {cause}") from None


def _open(path: Path) -> io.BufferedReader:
    # Not sys.stdin: exiting while a thread is reading that aborts the interpreter.
    return open(0, "rb", closefd=False) if path == STDIN else path.open("rb")


def _lines(raw: io.BufferedReader) -> Iterator[str]:
    """Bytes that are not text survive, so that only their own line is rejected."""
    data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
    encoding = json.detect_encoding(data.peek(4)[:4])
    text = io.TextIOWrapper(data, encoding, errors="surrogateescape")
    while line := text.readline(MAX_EVENT_BYTES + 1):
        yield line.lstrip("\ufeff") or "\n"  # files joined with `cat` keep their byte order marks
        while len(line) > MAX_EVENT_BYTES and not line.endswith("\n"):
            line = text.readline(MAX_EVENT_BYTES + 1)  # skip the rest of a line past the limit
    text.detach()
