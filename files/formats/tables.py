"""CSV and TSV with a header."""

import re
from collections.abc import Iterator
from itertools import chain

from ...events.mapping.columns import REQUIRED, find_columns
from ...events.parsing import InvalidEvent
from ..row import Item, Reading, Unreadable, take_sample
from .delimited import DELIMITERS, Record, cells_of, read_records
from .yfcc import find_shape, read_yfcc

_LINES_BEFORE_A_HEADER = 50


def read_table(lines: Iterator[str], reading: Reading) -> tuple[list[str], Iterator[Item]]:
    """Its header, and its rows."""
    head = take_sample(lines, len, _LINES_BEFORE_A_HEADER)
    if shape := find_shape(head):
        return [], read_yfcc(chain(head, lines), *shape)
    start, delimiter, header = _find_header(head, reading)
    columns = find_columns(names := [name.strip() for name in header], reading.columns)
    if twice := [name for name in columns.values() if names.count(name) > 1]:
        raise Unreadable(f"has two columns named {twice[0]!r}. Rename one of them.")
    if _has_row_names(head[start + 1 :], delimiter, len(names)):
        names.insert(0, "")
    numbered = enumerate(chain(head[start + 1 :], lines), start + 2)
    records = (one for one in read_records(numbered, delimiter, len(names)) if one[1] != header)
    return names, _items(records, names, columns)


def _has_row_names(lines: list[str], delimiter: str, width: int) -> bool:
    """R writes each row's number or quoted name first, with no heading."""
    rows = [cells for line in lines if (cells := cells_of(line, delimiter))]
    are_named = all(
        line.startswith(('"', f"{n}{delimiter}")) for n, line in enumerate(lines[:3], 1)
    )
    are_longer = 2 * sum(len(cells) == width + 1 for cells in rows) > len(rows)
    return are_named and are_longer and any(cells[-1].strip() for cells in rows)


def _find_header(head: list[str], reading: Reading) -> tuple[int, str, list[str]]:
    """The line, and the delimiter, that give the most known columns. Titles may come before it."""
    best, found = (0, 0, 0), None
    for number, line in enumerate(head):
        for delimiter in DELIMITERS:
            cells = cells_of(line, delimiter)
            known = set(cells).intersection(find_columns(cells, reading.columns).values())
            score = len(known), -number, len(cells)
            if len(cells) > 1 and (found is None or score > best):
                best, found = score, (number, delimiter, cells)
    if found is None or re.search("[\0-\b]", "".join(found[2])):
        first = next((line.strip() for line in head if line.strip()), "")
        raise Unreadable(f"is not JSON, CSV, TSV or Parquet. It begins {first[:40]!a}.")
    return found


def _items(records: Iterator[Record], names: list[str], columns: dict[str, str]) -> Iterator[Item]:
    needed = [names.index(columns[field]) for field in REQUIRED if columns.get(field) in names]
    # Under empty headings after the tags, there would be more tags that were not quoted.
    width = max(index + 1 for index, name in enumerate(names) if name)
    width = width if columns.get("tags") == names[width - 1] else len(names)
    for number, cells in records:
        if isinstance(cells, InvalidEvent):
            yield number, cells, None
            continue
        row = dict(zip(names, chain(cells, [""] * (len(names) - len(cells))), strict=False))
        is_upload = row.get(columns.get("op", "op"), "").strip().lower() in ("", "upload")
        if (is_upload and len(cells) <= max(needed, default=0)) or "".join(cells[width:]).strip():
            text = f"the row has {len(cells)} cells, and the header has {width}"
            yield number, InvalidEvent("field", text), None
        else:
            yield number, row, None
