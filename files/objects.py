"""Rows by their columns' names, from any kind of file, into events."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec

from ..events.mapping.cells import to_event
from ..events.mapping.changes import Object, change_of
from ..events.mapping.literals import NOTHING, from_json, most_values
from ..events.parsing import InvalidEvent
from ..events.schema import FIELDS
from .layout import Layout
from .repeats import are_tags_of_one_photo, with_repeats
from .row import BYTES_A_VALUE, Item, Reading, Row, take_sample
from .vetting import vetted

_CONTRACT = set(FIELDS)


def read_objects(
    path: Path,
    items: Iterator[Item],
    reading: Reading,
    sample_size: int,
    notes: Counter[str],
    header: Sequence[str] = (),
) -> Iterator[Row]:
    """A table's `header` is checked even if it has no rows. `notes` counts what is worth a word."""
    sample = take_sample(items, _weight, sample_size)
    objects = [item for _, item, _ in sample if isinstance(item, dict)]
    rows = list(map(_row_of, objects)) or ([dict.fromkeys(header, "")] if header else [])
    layout = Layout(rows, reading)
    events = 0 if header else sum(map(_is_event, objects))
    # A few events may well lack a position or tags, but many rows that all do are misread.
    are_few = len(rows) < 10 and any({"user", "id"} <= row.keys() for row in rows)
    if rows and (header or reading.columns or not (events or are_few)):
        layout.require_columns()
    mapped: Iterator[Item] = (_mapped(item, layout, reading) for item in chain(sample, items))
    if not (reading.are_queries or reading.repeats == "replace"):
        may_be_edits = 2 * events > len(objects) or rows != objects  # or Debezium's changes
        joins = reading.repeats == "join" or (not may_be_edits and are_tags_of_one_photo(layout))
        mapped = with_repeats(mapped, joins, layout.separator, notes)
    return vetted(_rows(path, mapped, layout), sample_size, reading)


def _rows(path: Path, mapped: Iterator[Item], layout: Layout) -> Iterator[Row]:
    words = str(layout)
    for place, found, line in mapped:
        try:
            if isinstance(found, InvalidEvent):
                yield Row(path, place, line or b"", found)
            elif isinstance(found, dict):
                yield Row(path, place, to_event(found, layout.separator), None, words)
            else:
                for one in found:
                    yield Row(path, place, one, None, "" if one is line else words)
        except InvalidEvent as problem:
            yield Row(path, place, line or b"", problem)


def _mapped(item: Item, layout: Layout, reading: Reading) -> Item:
    """The object becomes its values by field, or a list of finished events."""
    place, row, line = item
    if isinstance(row, InvalidEvent):
        return item
    try:
        if row is None and line and (layout.maps_events or layout.doubts):
            row = from_json(line)  # it was left undecoded, to save time
        if layout.doubts and isinstance(row, dict) and (doubt := layout.doubt_about(_row_of(row))):
            raise InvalidEvent("position", f"the row {doubt}")
        if not isinstance(row, dict) or (line and not layout.maps_events and _is_event(row)):
            line = line or msgspec.json.encode(row)
            return place, [line], line  # the parser has the last word
        if change := change_of(row):
            return place, layout.mapper.events(change, layout.separator), line
        values = layout.mapper.values(row, checks_for_strays=not reading.are_queries)
    except InvalidEvent as problem:
        return place, problem.with_traceback(None), line
    if reading.user and str(values.get("user", "")).strip() in {*NOTHING, "None", "nan"}:
        values["user"] = reading.user
    return place, values, line


def _weight(item: Item) -> int:
    _, row, line = item
    if line or not isinstance(row, dict):
        return len(line or b"") + BYTES_A_VALUE * most_values(line or b"")
    return sum(BYTES_A_VALUE + (len(v) if isinstance(v, str | bytes) else 0) for v in row.values())


def _row_of(item: Object) -> Object:
    with suppress(InvalidEvent):
        return change.row if (change := change_of(item)) else item
    return {}


def _is_event(item: Object) -> bool:
    """Is it in the contract's own words? Then its other fields are ignored, as on the topic."""
    if not isinstance(item.get("user"), str | int) or "__deleted" in item or "__op" in item:
        return False
    id, lat = item.get("id"), item.get("lat")
    if type(id) is float or (
        type(id) is str and "E+" in id and id[1] in ".,"
    ):  # by pandas, or a spreadsheet
        return False
    if type(lat) is str and lat.strip("+-.0123456789"):  # such as 33°26'S
        return False
    if item.get("op") in ("delete", "erase"):
        return "id" in item or item["op"] == "erase"
    is_whole = "id" in item and "lat" in item and "lon" in item and "tags" in item
    tags = [] if item.get("tags") is None else item["tags"]
    is_listed = isinstance(tags, list) and not (tags and isinstance(tags[0], dict))
    return is_listed and (is_whole or item.keys() <= _CONTRACT)
