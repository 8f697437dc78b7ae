"""What a file's first rows show of how to read it. What they leave in doubt refuses the file."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from ..events.mapping.changes import Object
from ..events.mapping.columns import REQUIRED, plain
from ..events.mapping.literals import is_empty
from ..events.mapping.mapper import Mapper, flatten
from ..events.mapping.positions import POINT_NAMES, pair_of, point_of
from ..events.mapping.tag_cells import ANY_MARK, SPACE, WHOLE, guess_separator
from ..events.parsing import InvalidEvent
from .row import Reading, Unreadable

ONE_TAG_NAMES = ("tag", "keyword", "hashtag", "tagname")

_MOST_COLUMNS = 1000
_SPECIES = ("species", "scientificname", "commonname", "vernacularname", "speciesguess", "taxon")
_SIDES = {"lat": {"n", "s", "north", "south"}, "lon": {"e", "w", "east", "west"}}
_FLICKR_EXPORT = {"lat": "e6([geo][].latitude | [0])", "lon": "e6([geo][].longitude | [0])"}
_IN_WORDS = {SPACE: "split at spaces", ANY_MARK: "split at , ; or |", WHOLE: "one a cell"}


class Layout:
    def __init__(self, rows: Sequence[Object], reading: Reading) -> None:
        self._reading = reading
        self._flat = [flatten(row) for row in rows]
        self.names = list(dict.fromkeys(name for flat in self._flat for name in flat))
        self.columns = Mapper(reading.columns).columns(dict.fromkeys(self.names))
        self.mapper = Mapper(self._more_columns(rows) | dict(reading.columns))
        self.columns = self.mapper.columns(dict.fromkeys(self.names))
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
        if any("photopage" in row and "geo" in row for row in rows):
            return dict(_FLICKR_EXPORT)
        more = self._hemispheres()
        if "lat" not in self.columns or any(row.get("type") == "Feature" for row in rows):
            # Twitter's `geo` is a Point with its numbers swapped, and `coordinates` is not.
            points = sorted(name for name in self.names if POINT_NAMES.fullmatch(plain(name)))
            more = next(filter(None, map(self._point_columns, points)), {})
        # iNaturalist moves such a position by up to 30 km.
        for name in {"coordinates_obscured", "obscured"}.intersection(self.names):
            is_so, paths = (
                f"contains('true True TRUE', to_string({name} || `0`))",
                self.columns | more,
            )
            more |= {axis: f"{is_so} && 'NA' || {paths[axis]}" for axis in _SIDES if axis in paths}
        return more

    def _hemispheres(self) -> dict[str, str]:
        """By what they hold. A column of N and S, with none of E and W, may mean something else."""
        likely, possible = {}, {}
        for before, name in pairwise(self.names[:_MOST_COLUMNS]):
            cells = {str(cell)[:9].strip().lower() for cell in self._cells(name)}
            for axis in (axis for axis in _SIDES if cells and cells <= _SIDES[axis]):
                possible[f"{axis}_ref"] = name
                if before == self.columns.get(axis) or axis in plain(name):
                    likely[f"{axis}_ref"] = name
        found = (possible if len(possible) == len(_SIDES) else {}) | likely
        return {field: name for field, name in found.items() if field not in self.columns}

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
        cells = [values["tags"] for values in self.sample if not is_empty(values.get("tags"))]
        texts = [cell for cell in cells if isinstance(cell, str)]
        if "SourceFile" in self.names or len(texts) < len(cells) > 2 * sum(" " in t for t in texts):
            return ANY_MARK  # as from ExifTool, which writes a list of one keyword as plain text
        try:
            return guess_separator(texts)
        except InvalidEvent as doubt:
            if name in ONE_TAG_NAMES:
                return WHOLE
            raise Unreadable(f"has tags that are in doubt: {doubt}.") from None
