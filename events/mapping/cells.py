"""The values of a row, as tables and APIs write them, into an event's JSON."""

import base64
import re
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

import msgspec

from ..parsing import InvalidEvent, check_limit
from ..schema import MAX_ID_LENGTH
from .columns import BESIDE_A_POSITION
from .literals import LONGEST_CELL, NOTHING, is_set
from .positions import degrees
from .tag_cells import tags_of

_SCIENTIFIC = re.compile(r"\d+\.0+|\d+,0|\d(?:[.,]\d+)?e\+\d+|\d\.\d+e\d+", re.IGNORECASE)
_UPLOADS = "c u r create created insert update updated edit edited upsert uploaded"
_OPS = dict.fromkeys(_UPLOADS.split(), "upload") | {"d": "delete", "deleted": "delete"}


def to_event(values: Mapping[str, Any], separator: str | None = None) -> bytes:
    """`values` is by field. Whatever is not understood is left for the event parser to name."""
    event = {field: tidy for field, value in values.items() if (tidy := _tidy(value)) is not None}
    more = {field: event.pop(field) for field in event.keys() & BESIDE_A_POSITION}
    if more and is_set(more.get("obscured")):
        event |= {"lat": None, "lon": None}
    if "op" in event:
        event["op"] = _OPS.get(op := str(event["op"]).lower(), op)
        if is_removal(op):  # nothing else in the row may stand in its way
            event = {name: event[name] for name in ("op", "id", "user", "updated") if name in event}
    for field, value in event.items():
        if field in ("tags", "categories") and isinstance(value, str):  # before it is split
            check_limit(f"characters in `{field}`", len(value), LONGEST_CELL)
        match field:
            case "id" | "user":
                event[field] = _identifier(field, value)
            case "lat" | "lon":
                event[field] = degrees(
                    field, _with_minutes(field, value, more), more.get(f"{field}_ref")
                )
            case "tags":
                event[field] = tags_of(value, separator)
            case "taken" | "uploaded" if not isinstance(value, int | float):
                event[field] = ascii(str(value))[1:-1]
            case "categories" if isinstance(value, str):
                parts = re.findall(r"[^\s,;|\[\]{}]+", value)
                event[field] = [int(p) if re.fullmatch("[0-9]{1,9}", p) else p for p in parts]
            case "image_base64" if isinstance(value, bytes):
                event[field] = base64.b64encode(value).decode()
            case "text":
                is_text = isinstance(value, str)
                event[field] = value.encode(errors="replace").decode() if is_text else None
        if isinstance(event[field], bytes):
            raise InvalidEvent("field", f"`{field}` holds bytes, not text")
    try:
        return msgspec.json.encode(event)
    except UnicodeEncodeError:
        raise InvalidEvent(
            "json", "the text is not UTF-8: name its --encoding, such as cp1252"
        ) from None
    except (TypeError, RecursionError) as error:
        raise InvalidEvent("field", f"a value cannot be read: {error}") from None


def is_removal(op: Any) -> bool:
    return _OPS.get(text := str(op).strip().lower(), text) in ("delete", "erase")


def _tidy(value: Any) -> Any:
    if isinstance(value, str):
        return None if (text := value.strip()) in NOTHING else text
    if value is False or value != value:  # a path's condition that failed, or NaN
        return None
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    return value.isoformat() if isinstance(value, date) else value


def _with_minutes(axis: str, value: Any, more: Mapping[str, Any]) -> Any:
    """Beside degrees that have a fraction, minutes only say the same again."""
    if not more or f"{axis}_minutes" not in more or not re.fullmatch(r"-?\d+([.,]0*)?", str(value)):
        return value
    parts = value, more[f"{axis}_minutes"], more.get(f"{axis}_seconds", 0)
    return " ".join(str(part) for part in parts).replace(",", ".").removesuffix(" 0")


def _identifier(field: str, value: Any) -> Any:
    """A column of numbers comes out of pandas as 42.0, and out of Java as 8.0319187E8."""
    if not _SCIENTIFIC.fullmatch(text := str(value)[:MAX_ID_LENGTH]):
        return value
    digits = len(re.sub(r"\D", "", text.lower().partition("e")[0]))
    number = float(text.replace(",", "."))
    # A spreadsheet, which writes the plus, shows too few digits.
    if number < 2**53 and number.is_integer() and ("+" not in text or number < 10**digits):
        return str(int(number))
    raise InvalidEvent(
        "field",
        f"`{field}` is {text:.40}: it was rounded, as a spreadsheet does to long numbers. "
        "Export the file again with that column as text",
    )
