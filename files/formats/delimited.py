"""Lines of delimited text into cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from ...events.parsing import MAX_EVENT_BYTES, InvalidEvent
from ..row import MAX_VALUES

DELIMITERS = ",\t;|"

_LINES_IN_A_CELL = 1000
_LONGEST_HEADER = 1 << 18
_TOO_LARGE = f"more than the limit of {MAX_EVENT_BYTES:,} bytes or {MAX_VALUES:,} cells in a row"

csv.field_size_limit(MAX_EVENT_BYTES)

Record = tuple[int, str, list[str] | InvalidEvent]
"""Its first line's number, its text, and its cells."""


def cells_of(line: str, delimiter: str) -> list[str]:
    """Of a line that may show the file's layout."""
    if len(line) > _LONGEST_HEADER:
        return []
    return next((c for _, _, c in read_records([(0, line)], delimiter) if isinstance(c, list)), [])


def read_records(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Record]:
    """A stray quote costs its own line: the lines that it swallowed are read again."""
    source, again, taken = iter(lines), deque[tuple[int, str]](), list[tuple[int, str]]()

    def feed() -> Iterator[str]:
        characters = delimiters = 0
        while len(taken) < _LINES_IN_A_CELL:
            if (line := again.popleft() if again else next(source, None)) is None:
                return
            taken.append(line)
            characters += len(line[1])
            delimiters += line[1].count(delimiter)
            if characters > MAX_EVENT_BYTES or delimiters > MAX_VALUES:
                raise csv.Error(_TOO_LARGE)
            yield line[1]

    while True:
        taken.clear()
        cells: list[str] | InvalidEvent
        try:
            cells = next(
                csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
            )
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            number, text = taken[0]
            if len(text) > MAX_EVENT_BYTES or text.count(delimiter) > MAX_VALUES:
                yield number, text[:1000], InvalidEvent("limit", _TOO_LARGE)
                continue
            cells = _read_loosely(text, delimiter, error)
        if isinstance(cells, InvalidEvent) or any(cell.strip() for cell in cells):
            yield taken[0][0], "".join(text for _, text in taken), cells


def _read_loosely(line: str, delimiter: str, error: csv.Error) -> list[str] | InvalidEvent:
    if line.count('"') % 2 == 0:  # such as a space after a quote
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    if delimiter == "\t":  # most writers of TSV never quote
        return line.rstrip("\n").split("\t")
    return InvalidEvent("field", f"a quote is not closed, or the row is too long ({error})")
