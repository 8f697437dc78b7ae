"""An upload without a position or tags retracts its photo. So does it really have none?"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise
from typing import Any

from ..parsing import InvalidEvent
from .columns import MOST_COLUMNS, NAMES, plain
from .literals import is_empty
from .positions import POINT_NAMES, pair_of

_LATITUDE = re.compile(r"(?:^|[\W_])[lL]at(?:itude)?(?![a-z])|[a-z]Lat(?:itude)?(?![a-z])|^LAT")
_POSITION_INSIDE = re.compile(
    r"""['"](lat|latitude)['"]: ?['"]?-?\d|['"](Point|wkb)['"]"""  # an object, in a list or as text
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
        outer, _, last = name.rpartition(".")
        is_xy = {last, next_name.rpartition(".")[2]} == {"x", "y"}
        if _are_degrees([one, other], 3) or (is_xy and POINT_NAMES.fullmatch(outer or "point")):
            return name
    return None


def _is_a_position(name: str, value: Any) -> bool:
    text = str(value)[:_LONGEST]
    pair = pair_of(value if isinstance(value, list) else text) or ()
    if _POSITION_INSIDE.search(text) or _are_degrees(pair, 0):
        return True
    if POINT_NAMES.fullmatch(plain(name.rpartition(".")[2])):
        return any(pair) or (isinstance(value, list) and isinstance(value[0], dict))
    is_named = _LATITUDE.search(name) or plain(name) in NAMES["lat"]
    return bool(is_named and re.search("[1-9]", text))


def _are_degrees(numbers: Sequence[Any], decimals: int) -> bool:
    """They have more decimals than sizes have, and are larger than scores and ratios."""
    fit = all(type(n) is float and abs(n) <= 180 and n != round(n, decimals) for n in numbers)
    return fit and any(abs(number) > 5 for number in numbers)
