"""Lines of delimited text into cells."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator

from ...events.mapping.literals import MAX_VALUES
from ...events.parsing import MAX_EVENT_BYTES, InvalidEvent

DELIMITERS = ",\t;|"

_LINES_IN_A_CELL = 1000
_LONGEST_HEADER = 1 << 18
_TOO_LARGE = f"more than the limit of {MAX_EVENT_BYTES:,} bytes or {MAX_VALUES:,} cells in a row"

csv.field_size_limit(MAX_EVENT_BYTES)

Record = tuple[int, list[str] | InvalidEvent]
"""Its first line's number, and its cells."""


def cells_of(line: str, delimiter: str) -> list[str]:
    """Of a line that may show the file's layout."""
    if len(line) > _LONGEST_HEADER:
        return []
    return next((c for _, c in read_records([(0, line)], delimiter) if isinstance(c, list)), [])


def read_records(
    lines: Iterable[tuple[int, str]], delimiter: str, width: int = 0
) -> Iterator[Record]:
    """A stray quote costs its own line: the rows that it swallowed are read again."""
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
            if len(taken) > 1 or (delimiter == "\t" and len(cells) < width):
                _check_quotes([text for _, text in taken], delimiter, width)
        except StopIteration:
            return
        except csv.Error as error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            number, text = taken[0]
            if len(text) > MAX_EVENT_BYTES or text.count(delimiter) > MAX_VALUES:
                yield number, InvalidEvent("limit", _TOO_LARGE)
                continue
            cells = _read_loosely(text, delimiter, error)
        if isinstance(cells, InvalidEvent) or any(cell.strip() for cell in cells):
            yield taken[0][0], cells


def _check_quotes(lines: list[str], delimiter: str, width: int) -> None:
    """Two stray quotes can close each other."""
    rows = sum(
        len(next(csv.reader([line], delimiter=delimiter), [])) == width for line in lines[1:]
    )
    if lines[0].count(delimiter) >= width - 1 and 2 * rows >= len(lines) - 1:
        raise csv.Error("it would swallow the rows after it")


def _read_loosely(line: str, delimiter: str, error: csv.Error) -> list[str] | InvalidEvent:
    if delimiter == "\t":  # most writers of TSV never quote
        cells = line.rstrip("\n").split("\t")
        return [re.sub(r'^ *"((?:[^"]|""|\\")*)" *$', r"\1", cell) for cell in cells]
    escape = "\\" if '\\"' in line else None  # as MySQL and Spark write a quote
    if line.replace('\\"', "").count('"') % 2 == 0:  # or else a space follows a quote
        return next(
            csv.reader([line], delimiter=delimiter, skipinitialspace=True, escapechar=escape)
        )
    return InvalidEvent("field", f"a quote is not closed, or the row is too long ({error})")
