"""Degrees as people and programs write them, and points that hold both."""

import base64
import re
from contextlib import suppress
from typing import Any

from ..parsing import InvalidEvent
from .literals import from_literal

POINT_NAMES = re.compile(
    "(geo|gps|photo|the)?(coordinates|coords|geometry|geom|geojson|wkt|point|position|location|geo|gps|loc"
    "|lat(itude)?(lon|lng|long|longitude)|(lon|lng|long|longitude)lat(itude)?)"
)
"""Plain names of a column that holds a whole position."""

_NO_NUMBER = {"nan", "null", "none", "n/a", "na"}  # as tags or ids, these are real words
_SIDES = {"lat": "NS", "lon": "EW"}
_SIDE = r"(?:north|south|east|west)(?:ern)?|[nsew]"
_NUMBER, _MARK = r"(\d+(?:\.\d*)?)", "(?:deg|min|[- :,°º˚d'\u2019\u2032m])+"
_ANGLE = re.compile(
    rf"({_SIDE})? ?([+-]?){_NUMBER}(?:{_MARK}{_NUMBER}(?:{_MARK}{_NUMBER})?)?"
    rf"(?:deg|sec|s(?= ?[nsew]$)|[ °º˚'\"\u2019\u201d\u2032\u2033])*({_SIDE})?"
)
_BOTH = re.compile(r"(\d.*?[NS])[ ,;]+(\d.*[EW])|([NS].*?)[ ,;]+([EW].*)")
_SHAPE = re.compile(
    r"(?:SRID=\d+;)?((?:POINT|LINE|POLY).*)|(?:\\x)?(0[01](?:[0-9A-F]{2}){20,})", re.I
)
_LONGEST = 200


def degrees(axis: str, value: Any, ref: Any = None) -> Any:
    """`ref` is the hemisphere, from another column. What is not understood is given back."""
    if isinstance(value, str):
        try:
            value = None if value.lower() in _NO_NUMBER else float(value)
        except ValueError:
            value = _from_text(axis, value, ref)
    if point := None if isinstance(value, float | int) else point_of(value):
        return point[axis == "lon"]
    if ref is not None and isinstance(value, float | int):
        return _on_side(axis, value, str(ref)[:40])
    return value


def point_of(value: Any) -> tuple[Any, Any] | None:
    """Latitude and longitude, if it says which is which: GeoJSON, WKT, WKB, or by N and E."""
    match from_literal(value):
        case {"type": "Point", "coordinates": [lon, lat, *_]}:
            return lat, lon
        case {"wkb": str(text)}:  # Debezium's
            with suppress(ValueError):
                return _from_shape(base64.b64decode(text))
        case {"type": str(kind), "coordinates": _}:
            raise InvalidEvent("position", f"the position is a {kind:.20}, not a point")
        case bytes(data):
            return _from_shape(data)
        case str(text) if shape := len(text) < _LONGEST and _SHAPE.fullmatch(text):
            return _from_shape(shape[1] or bytes.fromhex(shape[2]))
        case str(text) if both := len(text) < _LONGEST and _BOTH.fullmatch(text):
            lat, lon = filter(None, both.groups())
            return _from_text("lat", lat), _from_text("lon", lon)
    return None


def pair_of(value: Any) -> tuple[float, float] | None:
    """Two numbers, in an order that only their writer knows."""
    try:
        first, second, *_ = pair if isinstance(pair := from_literal(value), list | tuple) else ()
        return float(first), float(second)
    except (ValueError, TypeError, OverflowError):
        return None


def _from_shape(shape: str | bytes) -> tuple[Any, Any] | None:
    import shapely

    read = shapely.from_wkt if isinstance(shape, str) else shapely.from_wkb
    with suppress(shapely.errors.ShapelyError, NotImplementedError):
        if (found := read(shape[:_LONGEST], on_invalid="ignore")) is not None:
            return (None, None) if found.is_empty else point_of(found.__geo_interface__)
    return None


def _from_text(axis: str, text: str, ref: Any = None) -> float | str:
    tidy = text[:_LONGEST].lower().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if tidy.count(",") == 2:  # Pillow's (37.0, 49.0, 11.64)
        tidy = tidy.strip("()[]")
    if tidy.count(",") == 1 and "." not in tidy:  # degrees never reach the thousands
        tidy = tidy.replace(",", ".")
    if not (angle := _ANGLE.fullmatch(tidy)):
        return text
    before, sign, *given, after = angle.groups()
    parts, side = [float(part) for part in given if part], (before or after or "")[:1].upper()
    if any(part % 1 for part in parts[:-1]) or any(part >= 60 for part in parts[1:]):
        return text
    if side and (sign or side not in _SIDES[axis]):
        return text
    if "deg" in tidy and not (side or sign or ref):  # ExifTool keeps it in another tag
        raise InvalidEvent("position", f"`{axis}` has no hemisphere: give --column {axis}_ref=NAME")
    value = sum(part / 60**n for n, part in enumerate(parts))
    return -value if sign == "-" or side in ("S", "W") else value


def _on_side(axis: str, value: float, ref: str) -> float:
    sides = {word[0].upper() for word in re.findall(_SIDE, ref.lower())} & set(_SIDES[axis])
    if not re.fullmatch(rf"(?:{_SIDE}|[ ,/-])*", ref.lower()):
        raise InvalidEvent("position", f"`{axis}_ref` is {ref!r:.20}, not N, S, E or W")
    if sides & {"S", "W"}:
        return -abs(value)
    if value < 0 and sides:
        raise InvalidEvent("position", f"`{axis}` is {value}, but its hemisphere is {ref!r:.20}")
    return value
