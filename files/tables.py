"""CSV and TSV with a header."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ..events.parsing import InvalidEvent
from .cells import to_event
from .columns import REQUIRED, find_columns, require_columns, require_distinct
from .formats.delimited import DELIMITERS, Record, cells_of, read_records
from .formats.yfcc import find_layout, read_yfcc
from .row import BYTES_A_VALUE, Reading, Row, Unreadable, take_sample
from .source import as_bytes
from .tag_cells import guess_separator

_LINES_BEFORE_A_HEADER = 50


def read_table(path: Path, lines: Iterator[str], reading: Reading) -> Iterator[Row]:
    head = take_sample(lines, len, _LINES_BEFORE_A_HEADER)
    if layout := find_layout(head):
        yield from read_yfcc(path, chain(head, lines), layout, reading)
        return
    start, delimiter, header = _find_header(head, reading)
    columns = find_columns(header, reading)
    require_columns(columns, header, reading)
    require_distinct(header, columns)

    records = read_records(enumerate(chain(head[start + 1 :], lines), start + 2), delimiter)
    sample = take_sample(records, _weight)
    index = columns.get("tags", len(header))
    separator = reading.tag_separator or guess_separator(
        cells[index] for _, _, cells in sample if isinstance(cells, list) and index < len(cells)
    )
    for number, text, cells in chain(sample, records):
        if cells != header:  # as when files are joined
            try:
                values = _values(cells, header, columns)
                yield Row(path, number, to_event(values, reading, separator))
            except InvalidEvent as problem:
                yield Row(path, number, as_bytes(text), problem)


def _weight(record: Record) -> int:
    _, text, cells = record
    return len(text) + (BYTES_A_VALUE * len(cells) if isinstance(cells, list) else 0)


def _find_header(head: list[str], reading: Reading) -> tuple[int, str, list[str]]:
    """The line, and the delimiter, that give the most known columns. Titles may come before it."""
    best, found = (0, 0, 0), None
    for number, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = cells_of(line, delimiter)
            score = (len(find_columns(cells, reading)), -number, len(cells))
            if len(cells) > 1 and (found is None or score > best):
                best, found = score, (number, delimiter, cells)
    if found is None or re.search("[\0-\b]", "".join(found[2])):
        first = next((line.strip() for line in head if line.strip()), "")
        raise Unreadable(f"is not JSON, CSV, TSV or Parquet. It begins {first[:40]!a}.")
    return found


def _values(
    cells: list[str] | InvalidEvent, header: list[str], columns: dict[str, int]
) -> dict[str, str]:
    if isinstance(cells, InvalidEvent):
        raise cells
    values = {field: cells[index] for field, index in columns.items() if index < len(cells)}
    is_upload = values.get("op", "").strip().lower() in ("", "upload")
    is_short = is_upload and any(field in columns and field not in values for field in REQUIRED)
    # Under empty headings after the tags, there would be more tags that were not quoted.
    width = max(index + 1 for index, name in enumerate(header) if name.strip())
    width = width if columns.get("tags") == width - 1 else len(header)
    if is_short or any(cell.strip() for cell in cells[width:]):
        raise InvalidEvent("field", f"the row has {len(cells)} cells, and the header has {width}")
    return values
