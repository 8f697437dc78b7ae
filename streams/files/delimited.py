"""Lines of delimited text into cells."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator

from ..events import MAX_EVENT_BYTES, InvalidEvent

DELIMITERS = ",\t;|"

_LINES_IN_A_CELL = 1000

csv.field_size_limit(MAX_EVENT_BYTES)

Record = tuple[int, str, list[str] | InvalidEvent]
"""Its first line's number, its text, and its cells."""


def cells_of(line: str, delimiter: str) -> list[str]:
    return next((c for _, _, c in read_records([(0, line)], delimiter) if isinstance(c, list)), [])


def read_records(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Record]:
    """A stray quote costs its own line: the lines that it swallowed are read again."""
    source, again, taken = iter(lines), deque[tuple[int, str]](), list[tuple[int, str]]()

    def feed() -> Iterator[str]:
        while len(taken) < _LINES_IN_A_CELL:
            if (line := again.popleft() if again else next(source, None)) is None:
                return
            taken.append(line)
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
            cells = _read_loosely(taken[0][1], delimiter, error)
        if isinstance(cells, InvalidEvent) or any(cell.strip() for cell in cells):
            yield taken[0][0], "".join(text for _, text in taken), cells


def _read_loosely(line: str, delimiter: str, error: csv.Error) -> list[str] | InvalidEvent:
    if line.count('"') % 2 == 0 and len(line) <= MAX_EVENT_BYTES:  # such as a space after a quote
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    if delimiter == "\t" and len(line) <= MAX_EVENT_BYTES:  # most writers of TSV never quote
        return line.rstrip("\n").split("\t")
    return InvalidEvent("field", f"a quote is not closed, or the row is too long ({error})")
