"""What a file's first rows show of how to read it. What they leave in doubt refuses the file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ..events.mapping.changes import Object
from ..events.mapping.columns import BESIDE_A_POSITION, REQUIRED, find_columns, plain
from ..events.mapping.literals import is_empty
from ..events.mapping.mapper import Mapper, flatten
from ..events.mapping.positions import POINT_NAMES, pair_of, point_of
from ..events.mapping.tag_cells import ANY_MARK, SPACE, WHOLE, guess_separator
from ..events.parsing import InvalidEvent
from .row import Reading, Unreadable

ONE_TAG_NAMES = ("tag", "keyword", "hashtag", "tagname")

_MOST_COLUMNS = 1000
_SPECIES = ("species", "scientificname", "commonname", "vernacularname", "speciesguess", "taxon")
_POSITIVE = {"n", "e", "north", "east", "ne"}
_CORNERS = {"ne", "nw", "se", "sw"}
_SIDES = {
    "lat_ref": {"n", "s", "north", "south", *_CORNERS},
    "lon_ref": {"e", "w", "o", "east", "west", *_CORNERS},  # O is Ost, but also oeste
}
_WRITERS_OF_COMMAS = {"SourceFile", "coordinates_obscured"}  # ExifTool and iNaturalist
_FLICKR_EXPORT = {"lat": "e6([geo][].latitude | [0])", "lon": "e6([geo][].longitude | [0])"}
_IN_WORDS = {SPACE: "split at spaces", ANY_MARK: "split at , ; or |", WHOLE: "one a cell"}


class Layout:
    def __init__(self, rows: Sequence[Object], reading: Reading) -> None:
        self._reading = reading
        self._flat = [flatten(row) for row in rows]
        self.names = list(dict.fromkeys(name for flat in self._flat for name in flat))
        self.columns = find_columns(self.names, reading.columns)
        self.doubts: dict[str, str] = {}
        """By field, a column that may be its hemisphere. That is harmless while it says N or E."""
        self.mapper = Mapper(self._more_columns(rows) | dict(reading.columns))
        self.columns = find_columns(self.names, self.mapper.named)
        is_told = reading.columns or reading.repeats == "join"
        self.maps_events = bool(is_told or BESIDE_A_POSITION & self.columns.keys())
        """Is even a row in the contract's own words more than it seems?"""
        self.sample: list[dict[str, Any]] = []
        for row in rows:
            with suppress(InvalidEvent):
                self.sample.append(self.mapper.values(row))
        self._refuse_twins()
        self._has_text_tags = any(isinstance(one.get("tags"), str) for one in self.sample)
        self.separator = reading.tag_separator or self._separator()

    def __str__(self) -> str:
        how = _IN_WORDS.get(self.separator or ANY_MARK, f"split at {self.separator!r}")
        columns = ", ".join(f"{field}={name}" for field, name in self.columns.items())
        return f"columns {columns}" + f"; tags {how}" * self._has_text_tags

    def require_columns(self) -> None:
        """A missing column must stop the file: without tags, each row would retract its photo."""
        found = {field for values in self.sample for field in values}
        found |= {"user"} if self._reading.user else set()
        only_removes = "op" in found and not found & {"lat", "lon", "tags"}
        needed = () if self._reading.are_queries else ("user",) if only_removes else REQUIRED
        named = [field for field, name in self._reading.columns.items() if name]
        if missing := [field for field in dict.fromkeys([*needed, *named]) if field not in found]:
            remedy = f"Name it, or give its path, with --column {missing[0]}=NAME"
            remedy += ", or give one --user for all rows" if missing[0] == "user" else ""
            listed = ", ".join(f"{name!r:.30}" for name in self.names[:30])
            raise Unreadable(f"has no column for {', '.join(missing)}. It has {listed}. {remedy}.")

    def _cells(self, name: str) -> list[Any]:
        return [flat[name] for flat in self._flat if name in flat and not is_empty(flat[name])]

    def _more_columns(self, rows: Sequence[Object]) -> dict[str, str]:
        """Those that are known by what they hold."""
        if any("photopage" in row and "geo" in row for row in rows):
            return _FLICKR_EXPORT
        if any(row.get("type") == "Feature" and row.get("geometry") for row in rows):
            return {"lat": "geometry", "lon": "geometry"}
        if "lat" in self.columns:
            return self._hemispheres()
        # Twitter's `geo` is a Point with its numbers swapped, and `coordinates` is not.
        points = sorted(name for name in self.names if POINT_NAMES.fullmatch(plain(name)))
        return next(filter(None, map(self._point_columns, points)), {})

    def _hemispheres(self) -> dict[str, str]:
        """A column of S, with none of E and W, may as well be a size."""
        unread = [name for name in self.names[:_MOST_COLUMNS] if name not in self.columns.values()]
        words = {name: self._words(name) for name in unread}
        found = {}
        for field, sides in _SIDES.items():
            fitting = [name for name in unread if words[name] and words[name] <= sides]
            if fitting and field not in self.columns and field not in self._reading.columns:
                found[field] = max(fitting, key=lambda name: len(words[name] - _POSITIVE))
        is_a_pair = len(set(found.values())) == len(_SIDES)
        sure = {
            field: name for field, name in found.items() if is_a_pair or field[:3] in plain(name)
        }
        self.doubts = {field: name for field, name in found.items() if field not in sure}
        if doubt := next(filter(None, map(self.doubt_about, self._flat)), None):
            raise Unreadable(f"{doubt}.")
        return sure

    def doubt_about(self, row: Object) -> str | None:
        for field, name in self.doubts.items():
            if _word(flatten(row).get(name)) in _SIDES[field] - _POSITIVE:
                return (
                    f"has a column {name!r} that may be a hemisphere. "
                    f"If so, give --column {field}={name!r}. If not, give --column {field}="
                )
        return None

    def _words(self, name: str) -> set[str]:
        return set(map(_word, self._cells(name))) - {"-", "?", "0"}

    def _point_columns(self, name: str) -> dict[str, str]:
        for cell in self._cells(name):
            with suppress(InvalidEvent):
                if point_of(cell):
                    return {"lat": name, "lon": name}
        if not (pairs := list(filter(None, map(pair_of, self._cells(name))))):
            return {}
        is_lon = [any(abs(pair[at]) > 90 for pair in pairs) for at in (0, 1)]
        if not any(is_lon) and "lat" in plain(name):
            is_lon[plain(name).startswith("lat")] = True
        path = name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
        if is_lon[0] == is_lon[1]:
            raise Unreadable(
                f"has two numbers in {name!r}, and either may be the latitude. Give --column "
                f"'lat={path}[0]' --column 'lon={path}[1]', or the other way round."
            )
        return {"lat": f"{path}[{int(is_lon[0])}]", "lon": f"{path}[{int(is_lon[1])}]"}

    def _refuse_twins(self) -> None:
        alike = defaultdict(list)
        for name in self.names:
            alike[plain(name)].append(name)
        for field, name in self.columns.items():
            twins = [] if self._reading.columns.get(field) == name else alike[plain(name)]
            for twin in twins:
                if any(str(f[name]) != str(f[twin]) for f in self._flat if name in f and twin in f):
                    raise Unreadable(
                        f"has two columns named alike, {name!r} and {twin!r}. "
                        f"Choose one with --column {field}=NAME."
                    )

    def _separator(self) -> str | None:
        name, ids = plain(self.columns.get("tags", "")), [str(one.get("id")) for one in self.sample]
        if name.endswith(_SPECIES) or (name in ONE_TAG_NAMES and len(set(ids)) < 0.9 * len(ids)):
            return WHOLE
        if _WRITERS_OF_COMMAS.intersection(self.names):
            return ANY_MARK
        cells = [values["tags"] for values in self.sample if not is_empty(values.get("tags"))]
        try:
            separator = guess_separator(cells)
        except InvalidEvent as doubt:
            if name in ONE_TAG_NAMES:
                return WHOLE
            raise Unreadable(f"has tags that are in doubt: {doubt}.") from None
        # A row of several that are joined may well hold one tag, so its spaces stay in doubt.
        return None if separator == SPACE and self._reading.repeats == "join" else separator


def _word(cell: Any) -> str:
    return str(cell)[:9].strip().lower().removesuffix("ern")
