"""Debezium's change events, whole or flattened, as the rows that they upload and delete."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..parsing import InvalidEvent
from .literals import from_literal

Object = Mapping[str, Any]

UNAVAILABLE = "__debezium_unavailable_value"
"""In place of a long value that an update left as it was."""
NEEDS_WHOLE_ROWS = (
    "With PostgreSQL, set the table's REPLICA IDENTITY to FULL, so that changes carry whole rows"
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
    before, after = (from_literal(item.get(name)) for name in ("before", "after"))  # MongoDB's text
    match item["op"], before, after:
        case "c" | "u" | "r" as op, _, dict():
            return Change(after, False, op == "r", before if isinstance(before, dict) else None)
        case "d", _, _:
            return Change(before if isinstance(before, dict) else {}, is_delete=True)
        case "t", _, _:
            raise InvalidEvent("field", "the table was truncated, which removes nothing here")
    return None
