"""Debezium's change events, whole or flattened, as the rows that they upload and delete."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..parsing import InvalidEvent
from .literals import from_json

Object = Mapping[str, Any]

UNAVAILABLE = "__debezium_unavailable_value"
"""In place of a long value that an update left as it was."""
NEEDS_WHOLE_ROWS = (
    "Changes must carry whole rows: with PostgreSQL, set the table's REPLICA IDENTITY to FULL; "
    "with MongoDB, set capture.mode to change_streams_update_full_with_pre_image"
)


class Change(NamedTuple):
    row: Object
    is_delete: bool = False
    is_snapshot: bool = False
    before: Object | None = None


def without_schema(item: Any) -> Any:
    """Kafka Connect's JSON converter wraps each key and value, unless it is told not to."""
    is_wrapped = isinstance(item, dict) and item.keys() == {"schema", "payload"}
    return item["payload"] if is_wrapped else item


def change_of(item: Object) -> Change | None:
    """None if it is a plain row."""
    if "__deleted" in item or "__op" in item:
        is_delete = str(item.get("__deleted")).lower() == "true" or item.get("__op") == "d"
        return Change(item, is_delete, item.get("__op") == "r")
    if "payload" in item and isinstance(inner := without_schema(item), dict) and inner is not item:
        return change_of(inner) or Change(inner)
    if "op" not in item or not ("after" in item or "before" in item):
        return None
    before, after = _row(item.get("before")), _row(item.get("after"))
    match item["op"]:
        case "c" | "u" | "r" if after:
            return Change(after, False, item["op"] == "r", before)
        case "u":
            raise InvalidEvent("field", f"the update has no row. {NEEDS_WHOLE_ROWS}")
        case "d":
            return Change(before, is_delete=True)
        case "t":
            raise InvalidEvent("field", "the table was truncated, which removes nothing here")
    return None


def _row(value: Any) -> Object:
    """MongoDB's documents come as text."""
    row = from_json(value.encode(errors="replace")) if isinstance(value, str) else value
    return row if isinstance(row, dict) else {}
