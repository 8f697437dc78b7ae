"""A line of the topic, as the worker reads it. No name is guessed, since no one is watching."""

import json
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from ...concepts.events import Basis, Event, Stamp
from ..parsing import InvalidEvent, is_skipped, parse_event
from ..schema import FIELDS
from .changes import Change, change_of, without_schema
from .literals import from_json
from .mapper import Mapper, flatten

_DELETES_REMEMBERED = 1000


class LineReader:
    def __init__(
        self,
        top_categories: int,
        named: Mapping[str, str] | None = None,
        separator: str | None = None,
    ) -> None:
        self._top, self._separator = top_categories, separator
        self._mapper = Mapper(named or {}, by_usual_names=False)
        self._contract = Mapper({}, by_usual_names=False)
        self._renamed = [field for field, name in (named or {}).items() if name not in (field, "")]
        self._maps_all = bool(named or separator)
        self._deleted: deque[bytes] = deque(maxlen=_DELETES_REMEMBERED)

    def has_just_deleted(self, key: bytes) -> bool:
        """Debezium follows each delete with a tombstone, whose key may not name the user."""
        if found := key in self._deleted:
            self._deleted.remove(key)
        return found

    def events(self, line: bytes, arrival: Stamp, key: bytes | None = None) -> list[Event]:
        """One, or two for a row that changed hands. `key` is its record's."""
        top = self._top
        if arrival.basis is Basis.SENT:  # `send` has read it already
            return [parse_event(line, arrival, top)]
        if not self._maps_all and b'"__' not in line:
            with suppress(InvalidEvent):
                if not is_skipped(event := parse_event(line, arrival, top)):
                    return [event]
        row = from_json(line)
        lines = self._convert(row, key) if isinstance(row, dict) else None
        try:
            return [parse_event(one, arrival, top) for one in lines or [line]]
        except InvalidEvent as error:
            raise _explained(error, row) from None

    def _convert(self, row: dict[str, Any], key: bytes | None) -> list[bytes] | None:
        """None for an event in the contract's words, as `placegraph erase` sends to any topic."""
        if change := change_of(row):
            if key and change.is_delete:
                self._deleted.appendleft(key)
                told = {name: value for name, value in change.row.items() if value}
                change = change._replace(row={**change.row, **_fields_of(key), **told})
            return self._mapper.events(change, self._separator)
        if self._maps_all and not self._is_plain(row):
            return self._mapper.events(Change(row), self._separator)
        self._contract.values(row, checks_for_strays=True)
        return None

    def _is_plain(self, row: dict[str, Any]) -> bool:
        if not self._renamed or not isinstance(row.get("user"), str | int):
            return False
        found = self._mapper.values(row).keys() & self._renamed
        is_erasure = row.get("op") == "erase" and row.keys() <= set(FIELDS)
        return is_erasure or not found  # even a constant path must not touch an erasure


def _explained(error: InvalidEvent, row: Any) -> InvalidEvent:
    """With what a platform's own record may need."""
    if not isinstance(row, dict):
        return error
    change = change_of(row)
    if change and (error.reason == "position" or "$.lat" in str(error)):
        remedy = "If it is a DECIMAL in Base64, set decimal.handling.mode to double"
    elif "missing" in str(error):
        names = islice(flatten(change.row if change else row), 20)
        remedy = f"Name it with --column. The row has {', '.join(name[:30] for name in names)}"
    else:
        return error
    return InvalidEvent(error.reason, f"{error}. {remedy}")


def tombstone_as_delete(key: bytes) -> bytes:
    """As Debezium flattens one, so that its dead letter can be mended. Empty if there is no row."""
    return json.dumps(row | {"__deleted": True}).encode() if (row := _fields_of(key)) else b""


def _fields_of(key: bytes) -> dict[str, Any]:
    with suppress(InvalidEvent):
        if isinstance(row := without_schema(from_json(key)), dict):
            return row
    return {}
