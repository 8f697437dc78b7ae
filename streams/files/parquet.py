"""Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from .objects import read_objects
from .row import Reading, Row, Unreadable

_ROWS_AT_ONCE = 64  # a row may hold an image


def read_parquet(path: Path, data: IO[bytes], reading: Reading) -> Iterator[Row]:
    try:
        import pyarrow.parquet
    except ModuleNotFoundError:
        raise Unreadable(
            "is Parquet, which needs pyarrow: pip install '.[parquet]' in a checkout."
        ) from None
    try:
        batches = pyarrow.parquet.ParquetFile(data, buffer_size=1 << 20).iter_batches(_ROWS_AT_ONCE)
        rows = (row for batch in batches for row in batch.to_pylist())
        items = ((f"row {number}", row, None) for number, row in enumerate(rows, 1))
        yield from read_objects(path, items, reading, _ROWS_AT_ONCE)
    except pyarrow.ArrowException as error:
        raise Unreadable(f"cannot be read as Parquet: {error}") from None
