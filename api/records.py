"""Rows that are in memory, read as those of a file are: a table as Parquet, dicts as JSON Lines."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from itertools import chain, repeat
from operator import methodcaller
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from ..concepts.errors import PlacegraphError
from ..events.mapping.columns import find_columns
from ..events.parsing import InvalidEvent
from ..files.objects import read_objects
from ..files.reader import Files
from ..files.row import SAMPLE_ROWS, Item, Reading, Row

IN_MEMORY = Path("The data")
"""It stands for the file, so an image's relative path starts at the working folder."""

_ROWS_AT_ONCE = 10_000


def files_of(source: Any, reading: Reading) -> Files:
    """A table is known by its methods, so that no library need be imported."""
    if isinstance(source, str | PathLike):
        source = [source]
    elif hasattr(source, "iloc") and hasattr(source, "columns"):
        return _Records(_pandas_rows(source), reading, is_table=True)
    elif hasattr(source, "iter_rows"):
        return _Records(source.iter_rows(named=True), reading, is_table=True)
    elif hasattr(source, "to_batches"):
        batches = source.to_batches(_ROWS_AT_ONCE)
        return _Records((row for one in batches for row in one.to_pylist()), reading, is_table=True)
    if (
        isinstance(source, Mapping | bytes)
        or hasattr(source, "read")
        or not isinstance(source, Iterable)
    ):
        raise TypeError(
            f"A graph cannot be built from a {type(source).__name__}. "
            "Give a DataFrame, a path, a list of paths, or an iterable of dicts."
        )
    items = iter(source)
    for first in items:
        if isinstance(first, str | PathLike):
            return Files([Path(path).expanduser() for path in (first, *items)], reading)
        records = chain([first], items)
        is_named = hasattr(first, "_asdict")  # as from itertuples, or SQLAlchemy
        return _Records(
            map(methodcaller("_asdict"), records) if is_named else records, reading, is_named
        )
    return Files([], reading)


class _Records(Files):
    def __init__(self, records: Iterator[Any], reading: Reading, is_table: bool) -> None:
        super().__init__([], reading)
        self._paths, self._records, self._is_table = [IN_MEMORY], records, is_table

    def _read(self, path: Path) -> Iterator[Row]:
        return read_objects(path, self._items(), self._reading, SAMPLE_ROWS, self.seen.notes)

    def _items(self) -> Iterator[Item]:
        """Each goes through JSON, which leaves only plain values. The sample needs those."""
        is_told = self._reading.columns or self._reading.repeats == "join"
        for number, record in enumerate(self._records):
            try:
                line = to_json(record)
            except (TypeError, ValueError, OverflowError, RecursionError) as error:
                yield number, InvalidEvent("field", f"a value cannot be read: {error}"), None
                continue
            if number >= SAMPLE_ROWS and not is_told and _is_tidy(record):
                yield number, None, line
                continue
            row = msgspec.json.decode(line)
            if type(record) is dict and bytes in map(type, record.values()):  # JSON has base64
                yield number, row | {k: v for k, v in record.items() if type(v) is bytes}, None
            else:
                yield number, row, None if self._is_table and not _is_tidy(row) else line


class _Tidy(msgspec.Struct, gc=False):
    id: str | int
    user: Annotated[str, msgspec.Meta(min_length=1)] | int
    lat: float
    lon: float
    tags: list[str]
    categories: list[int] | None = None
    op: None = None


def _is_tidy(row: Any) -> bool:
    """Then its JSON is taken for the event, at a tenth of the cost of mapping it."""
    try:
        msgspec.convert(row, _Tidy)
    except msgspec.ValidationError:
        return False
    return not _has_other_names(tuple(row))


@lru_cache(maxsize=16)
def _has_other_names(names: tuple[str, ...]) -> bool:
    is_a_change = any(str(name).startswith("__") for name in names)  # Debezium's
    columns = find_columns(list(map(str, names)), {})
    return is_a_change or any(field != name for field, name in columns.items())


def _pandas_rows(frame: Any) -> Iterator[dict[str, Any]]:
    """An index that has a name counts as a column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    names = list(map(str, frame.columns))
    if twice := [name for name in names if names.count(name) > 1]:
        raise PlacegraphError(f"The data has two columns named {twice[0]!r}. Rename one of them.")
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        columns = [cells.tolist() for _, cells in frame.iloc[start : start + _ROWS_AT_ONCE].items()]
        yield from map(dict, map(zip, repeat(names), zip(*columns, strict=True)))


def _plain(value: Any) -> Any:
    """For what JSON has no form of. NaN is null there already."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime):
        return datetime.isoformat(value)  # pandas' own is several times slower
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if hasattr(value, "__geo_interface__"):
        return value.__geo_interface__
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else str(value)


to_json = msgspec.json.Encoder(enc_hook=_plain, decimal_format="number").encode
