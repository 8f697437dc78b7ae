"""YFCC100M's files, which have no header. The 25-column layout adds a row number and a hash."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...events.parsing import InvalidEvent
from ..cells import to_event
from ..row import Reading, Row
from ..source import as_bytes
from .delimited import DELIMITERS, cells_of, read_records

_COLUMNS = {
    23: {
        "id": 0,
        "user": 1,
        "taken": 3,
        "uploaded": 4,
        "tags": 8,
        "lon": 10,
        "lat": 11,
        "image": 14,
    },
    25: {
        "id": 1,
        "user": 3,
        "taken": 5,
        "uploaded": 6,
        "tags": 10,
        "lon": 12,
        "lat": 13,
        "image": 16,
    },
}


class Layout(NamedTuple):
    delimiter: str
    width: int


def find_layout(head: list[str]) -> Layout | None:
    """None for a table with a header, which is read by its names whatever its width."""
    for delimiter in DELIMITERS:
        rows = [cells for line in head if len(cells := cells_of(line, delimiter)) >= min(_COLUMNS)]
        for width in _COLUMNS:
            fitting = sum(_fits(cells, width) for cells in rows)
            if 2 * fitting > len(rows) and rows[0][0].strip()[:1].isdigit():
                return Layout(delimiter, width)
    return None


def _fits(cells: list[str], width: int) -> bool:
    """The last cell is 0 for a photo and 1 for a video."""
    return len(cells) >= width and cells[width - 1].strip() in ("0", "1") and not any(cells[width:])


def read_yfcc(path: Path, lines: Iterable[str], layout: Layout, reading: Reading) -> Iterator[Row]:
    width = layout.width
    columns = {
        field: at for field, at in _COLUMNS[width].items() if reading.columns.get(field) != ""
    }
    for number, text, cells in read_records(enumerate(lines, 1), layout.delimiter):
        try:
            if isinstance(cells, InvalidEvent) or not _fits(cells, width):
                raise InvalidEvent("field", f"the row does not have YFCC100M's {width} cells")
            values = {field: cells[index].strip() for field, index in columns.items()}
            nowhere = all(
                re.fullmatch(r"-1([.,]0*)?", values.get(axis, "")) for axis in ("lat", "lon")
            )
            if nowhere or cells[width - 1].strip() == "1":  # a video is skipped too
                values |= {"lat": "", "lon": ""}
            yield Row(path, number, to_event(values, reading, ","))
        except InvalidEvent as problem:
            yield Row(path, number, as_bytes(text), problem)
