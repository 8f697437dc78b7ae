"""The values of a row, as tables and APIs write them, into an event's JSON."""

import base64
import math
import re
from collections.abc import Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec

from ..events.parsing import InvalidEvent, check_limit
from .row import MAX_VALUES, Reading
from .tag_cells import split_tags

_NOTHING = {"", "NA", "N/A", "#N/A", "NaN", "NULL", "\\N"}
_NO_NUMBER = {"nan", "null", "none", "n/a", "na"}  # as tags or ids, these are real words
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+", re.IGNORECASE)
_DEGREES = re.compile(r"([+-]?\d+(?:\.\d*)?) ?°? ?([NSEW])?", re.IGNORECASE)


def to_event(values: Mapping[str, Any], reading: Reading, separator: str | None) -> bytes:
    """`values` is by field. Whatever is not understood is left for the event parser to name."""
    event = {field: tidy for field, value in values.items() if (tidy := _tidy(value)) is not None}
    if reading.user:
        event.setdefault("user", reading.user)
    for field, value in event.items():
        if field in ("tags", "categories") and isinstance(value, str):  # before it is split
            check_limit(f"characters in `{field}`", len(value), MAX_VALUES)
        match field, value:
            case "id" | "user", _:
                event[field] = _identifier(field, value)
            case "lat" | "lon", str():
                event[field] = _degrees(field, value)
            case "tags", str():
                event[field] = split_tags(value, separator)
            case "tags", int() | float():
                event[field] = [str(value)]
            case "tags", list():
                event[field] = [_tag(tag) for tag in value if tag is not None]
            case "categories", str():
                parts = re.findall(r"[^\s,;|\[\]]+", value)
                event[field] = [
                    int(part) if re.fullmatch("[0-9]{1,9}", part) else part for part in parts
                ]
            case "op", str():
                event[field] = value.lower()
            case "image_base64", bytes():
                event[field] = base64.b64encode(value).decode()
            case "text", _:
                event[field] = (
                    value.encode(errors="replace").decode() if isinstance(value, str) else None
                )
            case "taken" | "uploaded", _:
                event[field] = value if isinstance(value, int | float) else ascii(str(value))[1:-1]
            case _, bytes():
                raise InvalidEvent("field", f"`{field}` holds bytes, not text")
    try:
        return msgspec.json.encode(event)
    except UnicodeEncodeError:
        raise InvalidEvent(
            "json", "the text is not UTF-8: name its --encoding, such as cp1252"
        ) from None


def _tidy(value: Any) -> Any:
    if isinstance(value, str):
        return None if value.strip() in _NOTHING else value.strip()
    if isinstance(value, float | Decimal):
        return None if math.isnan(value) else value
    return value.isoformat() if isinstance(value, datetime) else value


def _identifier(field: str, value: Any) -> Any:
    """A column of numbers with a gap in it comes out of pandas as 42.0."""
    text = str(value)
    if whole := re.fullmatch(r"(\d{1,15})\.0", text):
        return whole[1]
    if _ROUNDED.fullmatch(text) or re.fullmatch(r"\d{16,}\.0", text):
        raise InvalidEvent(
            "field",
            f"`{field}` is {text}: it was rounded, as a spreadsheet does to long numbers. "
            "Export the file again with that column as text",
        )
    return value


def _degrees(field: str, text: str) -> float | str | None:
    if text.lower() in _NO_NUMBER:
        return None
    # Degrees never reach the thousands, so a comma can only be a decimal one.
    text = text.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    parts = _DEGREES.fullmatch(text)
    if parts is None:
        return text
    side = (parts[2] or "").upper()
    if side and (side not in {"lat": "NS", "lon": "EW"}[field] or parts[1][0] in "+-"):
        return text
    return -float(parts[1]) if side in ("S", "W") else float(parts[1])


def _tag(tag: Any) -> Any:
    """Flickr's photos.getInfo, and others, give each tag as an object."""
    if isinstance(tag, dict):
        return next(
            (tag[key] for key in ("raw", "_content", "name", "title", "tag") if key in tag), tag
        )
    return tag
