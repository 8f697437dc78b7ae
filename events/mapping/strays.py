"""An upload without a position or tags retracts its photo. So does it really have none?"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

from ..parsing import InvalidEvent
from .columns import MOST_COLUMNS, NAMES, plain
from .literals import is_empty
from .positions import POINT_NAMES, pair_of

_LATITUDE = re.compile(r"(?:^|[\W_])[lL]at(?:itude)?(?![a-z])|[a-z]Lat(?:itude)?(?![a-z])|^LAT")
_POSITION_INSIDE = re.compile(
    r"""['"](lat|latitude)['"]: ?['"]?-?\d|: ?['"]Point['"]|['"]wkb['"]:"""  # in an object
    r"|^(SRID=\d+;)?POINT ?Z? ?\(|^0101000\w{35}"  # WKT and WKB
    r"|\d\W{0,3}[NS][ ,;]+\d.{0,30}[\d\W][EW]$"
)
_LISTS_OF_TAGS = ("labels", "subject")
_LONGEST = 200


def reject_strays(values: Mapping[str, Any], flat: Mapping[str, Any], tags_path: str) -> None:
    """`values` has the fields that the row gave, even as null. `flat` is the row by its names."""
    given = {name: one for name, one in islice(flat.items(), MOST_COLUMNS) if not is_empty(one)}
    if "lat" not in values and "lon" not in values:
        if name := _position_among(given):
            raise InvalidEvent(
                "position",
                f"its position is under `{name}`, which is not read: "
                "give --column lat=PATH --column lon=PATH",
            )
    elif "tags" not in values:
        for name, value in given.items():
            last = plain(name.rpartition(".")[2])
            is_a_list = isinstance(value, list) and last in _LISTS_OF_TAGS
            if last in NAMES["tags"] or is_a_list or tags_path.startswith(f"{name}["):
                raise InvalidEvent(
                    "field",
                    f"its tags are under `{name}`, which is not read: give --column tags=PATH",
                )


def _position_among(given: Mapping[str, Any]) -> str | None:
    """The name of a value that is a position, or of two neighbours that are."""
    others = [(name, value) for name, value in given.items() if name not in NAMES]
    for name, value in others:
        if _is_a_position(name, value):
            return name
    for (name, one), (next_name, other) in pairwise(others):
        outer = name[:-1]
        is_xy = {name, next_name} == {f"{outer}x", f"{outer}y"} and _role(outer[:-1] or "point")
        if is_xy or (type(one) is float and _are_degrees([one, other], 3)):
            return name
    return None


def _is_a_position(name: str, value: Any) -> bool:
    text, role = str(value)[:_LONGEST], _role(name)
    if role == "latitude" and re.search("[1-9]", text):
        return True
    if isinstance(value, int | float):
        return False
    pair = pair_of(value if isinstance(value, list) else text) or ()
    has_objects = isinstance(value, list) and isinstance(value[0], dict)
    if role == "point" and (any(pair) or has_objects):
        return True
    return bool(_POSITION_INSIDE.search(text) or (pair and _are_degrees(pair, 0)))


@lru_cache(maxsize=1024)
def _role(name: str) -> str | None:
    if POINT_NAMES.fullmatch(plain(name.rpartition(".")[2])):
        return "point"
    return "latitude" if _LATITUDE.search(name) or plain(name) in NAMES["lat"] else None


def _are_degrees(numbers: Sequence[Any], decimals: int) -> bool:
    """They have more decimals than sizes have, and are larger than scores and ratios."""
    fit = all(type(n) is float and abs(n) <= 180 and n != round(n, decimals) for n in numbers)
    return fit and any(abs(number) > 5 for number in numbers)
