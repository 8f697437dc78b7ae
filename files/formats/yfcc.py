"""YFCC100M's files, which have no header. The 25-column layout adds a row number and a hash."""

import re
from collections.abc import Iterable, Iterator

from ...events.mapping.tag_cells import tags_of
from ...events.parsing import InvalidEvent
from ..row import Item
from .delimited import DELIMITERS, cells_of, read_records

_FIELDS = ("id", "user", "taken", "uploaded", "tags", "lon", "lat", "image")
_COLUMNS = {23: (0, 1, 3, 4, 8, 10, 11, 14), 25: (1, 3, 5, 6, 10, 12, 13, 16)}


def find_shape(head: list[str]) -> tuple[str, int] | None:
    """Its delimiter and width. None for a table with a header, whatever its width."""
    for delimiter in DELIMITERS:
        rows = [cells for line in head if len(cells := cells_of(line, delimiter)) >= min(_COLUMNS)]
        for width in _COLUMNS:
            fitting = sum(_fits(cells, width) for cells in rows)
            if 2 * fitting > len(rows) and rows[0][0].strip()[:1].isdigit():
                return delimiter, width
    return None


def _fits(cells: list[str], width: int) -> bool:
    """The last cell is 0 for a photo and 1 for a video."""
    return len(cells) >= width and cells[width - 1].strip() in ("0", "1") and not any(cells[width:])


def read_yfcc(lines: Iterable[str], delimiter: str, width: int) -> Iterator[Item]:
    for number, cells in read_records(enumerate(lines, 1), delimiter, width):
        if isinstance(cells, InvalidEvent) or not _fits(cells, width):
            yield number, InvalidEvent("field", f"the row lacks YFCC100M's {width} cells"), None
            continue
        row = {field: cells[at].strip() for field, at in zip(_FIELDS, _COLUMNS[width], strict=True)}
        is_nowhere = all(re.fullmatch(r"-1([.,]0*)?", row[axis]) for axis in ("lat", "lon"))
        if is_nowhere or cells[width - 1].strip() == "1":  # a video is skipped too
            row |= {"lat": "", "lon": ""}
        yield number, row | {"tags": tags_of(row["tags"], ",")}, None
