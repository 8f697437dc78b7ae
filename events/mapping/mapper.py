"""One row, whatever its names and nesting, into the events that it stands for."""

from collections.abc import Mapping
from typing import Any

from ..parsing import InvalidEvent
from .cells import is_removal, to_event
from .changes import NEEDS_WHOLE_ROWS, UNAVAILABLE, Change, Object
from .columns import MAX_NAME_LENGTH, find_columns
from .literals import is_empty
from .paths import ABSENT, follow
from .strays import reject_strays

_CHARACTERS_REMEMBERED = 1_000_000
_MONGODB_TYPES = {"$oid", "$date", "$numberInt", "$numberLong", "$numberDouble", "$numberDecimal"}


class Mapper:
    def __init__(self, named: Mapping[str, str], by_usual_names: bool = True) -> None:
        """A field that is not `named` goes by its own name or, if allowed, by any usual one."""
        self.named, self._by_usual_names = named, by_usual_names
        self._known: dict[tuple[str, ...], dict[str, str]] = {}
        self._characters = 0

    def _columns(self, flat: Object) -> dict[str, str]:
        if (columns := self._known.get(names := tuple(flat))) is None:
            if self._characters > _CHARACTERS_REMEMBERED:
                self._known, self._characters = {}, 0
            self._characters += sum(map(len, names)) + len(names)
            columns = self._known[names] = find_columns(names, self.named, self._by_usual_names)
        return columns

    def values(self, row: Object, checks_for_strays: bool = False) -> dict[str, Any]:
        """By field. One that the row lacks is left out, and one that it leaves empty is not."""
        flat, values = flatten(row), {}
        both = row if flat is row else {**flat, **row}
        for field, column in self._columns(flat).items():
            value = flat[column] if column in flat else follow(column, both)
            if value is not ABSENT:
                values[field] = value
        is_whole = "lat" in values and "tags" in values
        if checks_for_strays and not is_whole and not is_removal(values.get("op")):
            reject_strays(values, flat, self.named.get("tags", ""))
        return values

    def events(self, change: Change, separator: str | None) -> list[bytes]:
        if change.is_delete:
            return [self._delete(change.row)]
        if UNAVAILABLE in change.row.values() or [UNAVAILABLE] in change.row.values():
            self._require_available(change.row)
        values = self.values(change.row, checks_for_strays=True)
        if change.is_snapshot:  # or years of photos would seem to be uploaded today
            values["uploaded"] = values.get("uploaded") or 0
        events = [to_event(values, separator)]
        old = self.values(change.before) if change.before else {}
        was, now = ((one.get("user"), one.get("id")) for one in (old, values))
        if was != now and not any(map(_is_blank, was)):  # it has changed hands
            events.insert(0, self._delete(change.before or {}))
        return events

    def _require_available(self, row: Object) -> None:
        """It does no harm in a column that is not read."""
        rest = {name: one for name, one in row.items() if one not in (UNAVAILABLE, [UNAVAILABLE])}
        values = self.values(row)
        if self.values(rest) != values or not values.keys() >= {"lat", "tags"}:
            raise InvalidEvent("field", f"the update leaves out a long value. {NEEDS_WHOLE_ROWS}")

    def _delete(self, row: Object) -> bytes:
        """It is undated, since the row's `updated` is not when the row was deleted."""
        values = self.values(row)
        if _is_blank(values.get("user")) and not (values.get("user") == 0 and values.get("lat")):
            raise InvalidEvent(
                "field", f"the delete or tombstone does not name its user. {NEEDS_WHOLE_ROWS}"
            )
        return to_event({"op": "delete", "user": values["user"], "id": values.get("id")})


def _is_blank(value: Any) -> bool:
    """For want of whole rows, PostgreSQL gives zeros for a number or UUID that cannot be null."""
    return is_empty(value) or value in (0, "00000000-0000-0000-0000-000000000000")


def flatten(row: Object) -> Object:
    """{"owner": {"nsid": 1}} has the column `owner.nsid`. A GeoJSON Feature has its properties."""
    if dict not in map(type, row.values()):
        return row
    if row.get("type") == "Feature" and isinstance(properties := row.get("properties"), dict):
        row = {name: row[name] for name in ("id", "geometry") if name in row} | properties
    return _leaves(row, "", 3, {})


def _leaves(row: Object, prefix: str, depth: int, into: dict[str, Any]) -> Object:
    for name, value in row.items():
        if len(name := f"{prefix}{name}") > MAX_NAME_LENGTH:
            continue
        while type(value) is dict and len(value) == 1 and value.keys() <= _MONGODB_TYPES:
            (value,) = value.values()
        if type(value) is dict and value and depth and not _is_shape(value):
            _leaves(value, f"{name}.", depth - 1, into)
        else:
            into[name] = value
    return into


def _is_shape(value: Object) -> bool:
    """As GeoJSON or Debezium has one. It stays whole."""
    return "wkb" in value or ("type" in value and "coordinates" in value)
