"""Text that stands for nothing, or for a list or an object, as programs write those in a cell."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from ..parsing import MAX_EVENT_BYTES

MAX_VALUES = 500_000
"""In one row. Three bytes of text can become an object, so a limit on bytes is not enough."""
NOTHING = {"", "NA", "N/A", "#N/A", "NaN", "NULL", "\\N", "<NA>"}

_LONGEST = 1 << 16
_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_PAIR = re.compile(rf"[\[({{]?\s*({_NUMBER})\s*[\s,;]\s*({_NUMBER})\s*[\])}}]?")


def is_empty(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in NOTHING
    return value in (None, [], {}) or value != value  # or NaN


def from_literal(cell: Any) -> Any:
    """JSON's or Python's list or object, or two numbers. Anything else stays as it is."""
    if not isinstance(cell, str) or len(text := cell.strip()) > _LONGEST:
        return cell
    if pair := _PAIR.fullmatch(text):
        return list(pair.groups())
    if not text.startswith(("[", "{")):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    # Python would join the items of numpy's ['a' 'b'] into one.
    if not re.search(r"""['"]\s+u?['"]""", text):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    return cell


def most_values(line: bytes) -> int:
    """No JSON text has more, and this is found without decoding it."""
    return 1 + line.count(b",") + line.count(b"[") + line.count(b"{")


def is_safe_to_decode(line: bytes) -> bool:
    return len(line) < MAX_VALUES or (
        len(line) <= MAX_EVENT_BYTES and most_values(line) <= MAX_VALUES
    )
