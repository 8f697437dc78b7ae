"""Rows that come as objects, from JSON or Parquet, under the contract's names or others'."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from ..events.parsing import InvalidEvent
from .cells import to_event
from .columns import MAX_NAME_LENGTH, NAMES, find_columns, require_columns
from .row import BYTES_A_VALUE, Reading, Row, most_values, take_sample
from .tag_cells import guess_separator

Item = tuple[int | str, Any, bytes | None]
"""Its place, the object or why it was not read, and any line that it was decoded from."""

_CONTRACT = set(NAMES)
_NAMES_REMEMBERED = 50_000


def read_objects(
    path: Path, items: Iterator[Item], reading: Reading, sample_size: int
) -> Iterator[Row]:
    mapper = _Mapper(reading)
    sample = take_sample(items, lambda item: _weight(item[2] or b""), sample_size)
    separator = mapper.study(item for _, item, _ in sample if isinstance(item, dict))
    for place, item, line in chain(sample, items):
        if isinstance(item, InvalidEvent):
            yield Row(path, place, b"", item)
            continue
        if not isinstance(item, dict) or (line and mapper.is_event(item)):
            yield Row(
                path, place, line or msgspec.json.encode(item)
            )  # the parser has the last word
            continue
        try:
            values = mapper.values(item)
            event = line if line and not values else to_event(values, reading, separator)
            yield Row(path, place, event)
        except InvalidEvent as problem:
            yield Row(path, place, line or ascii(item)[:1000].encode(), problem)


def _weight(line: bytes) -> int:
    return len(line) + BYTES_A_VALUE * most_values(line)


class _Mapper:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._known: dict[tuple[str, ...], dict[str, str]] = {}
        self._names_known = 0

    def is_event(self, item: Mapping[str, Any]) -> bool:
        """Is it in the contract's own words? Then its other fields are ignored, as on the topic."""
        if self._reading.columns or not isinstance(item.get("user"), str | int):
            return False
        if item.get("op") in ("delete", "erase"):
            return "id" in item or item["op"] == "erase"
        is_whole = "id" in item and "lat" in item and "lon" in item and "tags" in item
        return isinstance(item.get("tags"), list | None) and (is_whole or item.keys() <= _CONTRACT)

    def values(self, item: Mapping[str, Any]) -> dict[str, Any]:
        flat = dict(_flatten(item))
        if item.get("type") == "Feature":
            flat = _feature(item)
        names = tuple(flat)
        if names not in self._known:
            if self._names_known > _NAMES_REMEMBERED:
                self._known, self._names_known = {}, 0
            self._names_known += len(names)
            self._known[names] = {
                f: names[i] for f, i in find_columns(names, self._reading).items()
            }
        return {field: flat[name] for field, name in self._known[names].items()}

    def study(self, items: Iterable[Mapping[str, Any]]) -> str | None:
        """Refuse a sample that lacks a column throughout, and return its tags' separator."""
        items = list(items)
        rows = [self.values(item) for item in items]
        # A few events may well lack a position or tags, but many rows that all do are misread.
        may_be_events = len(items) < 10 and any({"user", "id"} <= item.keys() for item in items)
        if items and (
            self._reading.columns or not (may_be_events or any(map(self.is_event, items)))
        ):
            names = list(dict.fromkeys(name for names in self._known for name in names))
            require_columns({field for row in rows for field in row}, names, self._reading)
        cells = (row["tags"] for row in rows if isinstance(row.get("tags"), str))
        return self._reading.tag_separator or guess_separator(cells)


def _flatten(item: Mapping[str, Any], depth: int = 3) -> Iterator[tuple[str, Any]]:
    """{"owner": {"nsid": 1}} has the column `owner.nsid`."""
    for name, value in item.items():
        if len(name) > MAX_NAME_LENGTH:
            continue
        if isinstance(value, dict) and depth:
            yield from ((f"{name}.{inner}", v) for inner, v in _flatten(value, depth - 1))
        else:
            yield name, value


def _feature(feature: Mapping[str, Any]) -> dict[str, Any]:
    """GeoJSON, whose points are longitude first."""
    properties = feature.get("properties")
    flat = dict(_flatten(properties)) if isinstance(properties, dict) else {}
    match feature.get("geometry"):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            flat = {"lat": lat, "lon": lon} | {
                n: v for n, v in flat.items() if n not in ("lat", "lon")
            }
    return flat | ({"id": feature["id"]} if "id" in feature and "id" not in flat else {})
