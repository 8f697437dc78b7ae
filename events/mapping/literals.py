"""Text that stands for nothing, or for a list or an object, as programs write those in a cell."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

import msgspec

from ..parsing import MAX_EVENT_BYTES, check_limit, check_size

MAX_VALUES = 500_000
"""In one row. Three bytes of text can become an object, so a limit on bytes is not enough."""
NOTHING = {"", "NA", "N/A", "#N/A", "NaN", "NULL", "\\N", "<NA>"}

LONGEST_CELL = 1 << 16
"""Of those that are taken apart."""

_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_PAIR = re.compile(rf"(?:c?\(|[\[{{])? ?({_NUMBER})[ ,;|]+({_NUMBER}) ?[\])}}]?")
_NUMPY = re.compile(r"""['"]\s+u?['"]""")
"""Python would join the items of ['a' 'b'] into one."""


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in NOTHING
    return value in (None, [], {}) or value != value  # or NaN


def is_set(value: Any) -> bool:
    """As a flag or a date in a table. MySQL has 0 for false, and PostgreSQL f."""
    is_no = str(value).strip().lower() in ("0", "0.0", "false", "f", "no", "n", "null", "none")
    return not (is_no or is_empty(value))


def from_literal(cell: Any) -> Any:
    """JSON's or Python's list or object, or two numbers. Anything else stays as it is."""
    if not isinstance(cell, str) or len(text := cell.strip()) > LONGEST_CELL:
        return cell
    if pair := _PAIR.fullmatch(text):
        return list(pair.groups())
    if text.startswith(("[", "{")):
        with suppress(Exception):  # Python's parser raises all sorts
            check_size(text.encode())
            with suppress(ValueError):
                return json.loads(text)
            if not _NUMPY.search(text):
                with warnings.catch_warnings(action="ignore"):
                    return json.loads(json.dumps(ast.literal_eval(text)))  # only what JSON has
    return cell


def most_values(line: bytes) -> int:
    """No JSON text has more, and this is found without decoding it."""
    return 1 + line.count(b",") + line.count(b"[") + line.count(b"{")


def is_safe_to_decode(line: bytes) -> bool:
    return len(line) < MAX_VALUES or (
        len(line) <= MAX_EVENT_BYTES and most_values(line) <= MAX_VALUES
    )


def from_json(line: bytes) -> Any:
    """None if it is not JSON, which the event's parser then says."""
    check_size(line)
    if len(line) > MAX_VALUES:
        check_limit("values in a row", most_values(line), MAX_VALUES)
    with suppress(ValueError):
        return msgspec.json.decode(line)
    with suppress(ValueError):  # the parser lets pass a bad byte in a field that it does not read
        return json.loads(line.decode(errors="surrogateescape"))
    return None
