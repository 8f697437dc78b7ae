"""An upload without a position or tags retracts its photo. So does it really have none?"""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..parsing import InvalidEvent
from .columns import NAMES, plain
from .literals import is_empty
from .positions import POINT_NAMES, pair_of, point_of

_LONGEST = 200
_LATITUDE = re.compile(r"(?:^|[\W_])[lL]at(?:itude)?(?![a-z])|[a-z]Lat(?:itude)?(?![a-z])|^LAT")


def reject_strays(values: Mapping[str, Any], flat: Mapping[str, Any]) -> None:
    """`values` has the fields that the row gave, even as null. `flat` is the row by its names."""
    if "lat" not in values and "lon" not in values:
        for name, value in flat.items():
            if not is_empty(value) and (remedy := _remedy(name, value)):
                raise InvalidEvent(
                    "position", f"its position is under `{name}`, which is not read: give {remedy}"
                )
    elif "tags" not in values:
        for name, value in flat.items():
            if _role(name) == "tags" and not is_empty(value):
                raise InvalidEvent(
                    "field",
                    f"its tags are under `{name}`, which is not read: give --column tags=PATH",
                )


def _remedy(name: str, value: Any) -> str | None:
    role, value = _role(name), value[:_LONGEST] if isinstance(value, str) else value
    if role == "lat":
        is_number = not isinstance(value, bool) and re.search("[1-9]", str(value)[:40])
        return f"--column lat={name} --column lon=PATH" if is_number else None
    if isinstance(value, list | str) and (pair := pair_of(value)):
        is_precise = all(one % 1 and 1 < abs(one) <= 180 for one in pair)
        if any(pair) and (role == "point" or is_precise):
            return f"--column lat={name}[0] --column lon={name}[1], or the other way round"
    elif role == "point" and isinstance(value, list):
        return f"--column lat={name}[0].NAME --column lon={name}[0].NAME"
    elif (role == "point" or isinstance(value, dict)) and point_of(value):
        return f"--column lat={name} --column lon={name}"
    return None


@lru_cache(maxsize=1024)
def _role(name: str) -> str | None:
    whole, last = plain(name), plain(name.rpartition(".")[2])
    is_y = last == "y" and (whole == "y" or POINT_NAMES.fullmatch(whole[:-1]))
    if is_y or whole in NAMES["lat"] or _LATITUDE.search(name):
        return "point" if POINT_NAMES.fullmatch(last) else "lat"
    if POINT_NAMES.fullmatch(last) or last == "wkb":
        return "point"
    return "tags" if last in NAMES["tags"] else None
