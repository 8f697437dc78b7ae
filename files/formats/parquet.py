"""Parquet, a batch of rows at a time.

pyarrow unpacks a page whole, and copies a dictionary's value for each use of it. So each row group
is weighed before it is read.
"""

from collections.abc import Iterator
from typing import IO, Any

from ..row import BYTES_A_VALUE, Item, Unreadable
from ..source import refuse_if_swollen

_ROWS_AT_ONCE = 64  # a row may hold an image
_SMALL_GROUP_BYTES = 8 << 20
"""The dictionaries of a larger row group are not weighed, since that would read it twice."""


def read_parquet(data: IO[bytes], size: int) -> Iterator[Item]:
    """`size` is the file's own, which may be compressed once more."""
    try:
        import pyarrow
    except ModuleNotFoundError:
        raise Unreadable(
            "is Parquet, which needs pyarrow: pip install '.[parquet]' in a checkout."
        ) from None
    try:
        yield from ((f"row {number}", row, None) for number, row in enumerate(_rows(data, size), 1))
    except pyarrow.ArrowException as error:
        raise Unreadable(f"cannot be read as Parquet: {error}") from None


def _rows(data: IO[bytes], size: int) -> Iterator[dict[str, Any]]:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(data, buffer_size=1 << 20)
    for number in range(file.num_row_groups):
        _weigh_group(data, file.metadata, number, size)
        for batch in file.iter_batches(_ROWS_AT_ONCE, [number]):
            yield from batch.to_pylist()


def _weigh_group(data: IO[bytes], metadata: Any, number: int, size: int) -> None:
    from pyarrow.parquet import ParquetFile

    group = metadata.row_group(number)
    columns = [group.column(index) for index in range(group.num_columns)]
    packed = min(size, sum(column.total_compressed_size for column in columns))
    in_lists = sum(column.num_values - group.num_rows for column in columns)
    unpacked = sum(column.total_uncompressed_size for column in columns) + BYTES_A_VALUE * in_lists
    what, remedy = f"a row group (number {number + 1})", "Write it with smaller rows or row groups."
    refuse_if_swollen(what, packed, unpacked, remedy)
    texts = [
        column.path_in_schema
        for column in columns
        if column.physical_type == "BYTE_ARRAY"
        and column.has_dictionary_page
        and not any(name.startswith("DELTA") for name in column.encodings)
    ]
    if texts and packed <= _SMALL_GROUP_BYTES:
        unexpanded = ParquetFile(data, metadata=metadata, read_dictionary=texts)
        for batch in unexpanded.iter_batches(row_groups=[number], columns=texts):
            refuse_if_swollen(what, packed, sum(map(_expanded_bytes, batch.columns)), remedy)


def _expanded_bytes(array: Any, in_list: bool = False) -> int:
    """The most that one batch of rows can take of this column, once its dictionary is expanded."""
    from pyarrow import compute, types

    if types.is_struct(array.type):
        return sum(_expanded_bytes(field, in_list) for field in array.flatten())
    if types.is_nested(array.type):
        return _expanded_bytes(array.values, in_list=True)
    if not types.is_dictionary(array.type):
        return 0
    lengths = compute.binary_length(array.dictionary).take(array.indices)
    total, longest = (measure(lengths).as_py() or 0 for measure in (compute.sum, compute.max))
    return int(total if in_list else min(total, _ROWS_AT_ONCE * longest))
