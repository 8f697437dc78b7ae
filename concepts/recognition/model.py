"""The recognition model: what is published for recognisers, beside the concepts.

It has a column for each thing that can be an answer. Its sparse tables are in CSR form: row r has
the entries from starts[r] to starts[r + 1].
"""

import base64
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..errors import PlacegraphError
from ..graph import Concept
from ..grouping import ranges
from ..steps.areas import Ints

Array = NDArray[Any]


class Sparse(NamedTuple):
    starts: Array
    columns: Array
    values: Array

    @classmethod
    def of(cls, count: int, rows: Array, columns: Array, values: Array) -> Self:
        order = np.argsort(rows, kind="stable")
        starts = np.searchsorted(rows[order], np.arange(count + 1))
        return cls(starts, columns[order].astype(np.int32), values[order].astype(np.float32))

    def entries(self, rows: Array) -> tuple[Ints, Ints]:
        """Those of these rows, end to end, and how many each row has."""
        starts = self.starts[rows]
        lengths = self.starts[rows + 1] - starts
        return ranges(starts, lengths), lengths

    def take(self, rows: Array) -> tuple[Array, Array, Ints]:
        """The same, as columns and values."""
        entries, lengths = self.entries(rows)
        return self.columns[entries], self.values[entries], lengths


class Model(Struct, frozen=True, eq=False):
    tags: list[str]
    """The leaders. One that has been withdrawn is ""."""
    traits: Array
    """For each column: is it a name, the log of its users, and its habit."""
    prior: Array
    """The share of all users who use it."""
    seasons: Array
    """Bit m is set for each of its `months`."""
    squares: Array
    square_users: Array
    square_middles: Array
    by_square: Sparse
    """Each column's users in each of `squares`."""
    middles: Array
    """For each entry of that, where in the square they are."""
    by_category: Sparse
    """The log of how much likelier the category is in its photos than in any, above its floor."""
    category_floors: Array
    """That log, for a category that is not listed."""
    mark: bytes
    """Of the network whose signatures it knows."""
    centre: Array
    signed: Array
    """For each column, its row of `directions`, or -1."""
    directions: Array
    scales: Array
    """A signature's score is its offset from the centre, along a direction, times this."""
    by_companion: Sparse
    """The share of a column's users who write each other column with it."""
    weights: dict[int, Array]
    """Of the features, for each mode. See features.py."""


def columns_of(model: Model, concepts: Mapping[str, Concept]) -> dict[str, int]:
    """For each spelling."""
    leaders = ((tag, number) for number, tag in enumerate(model.tags) if tag in concepts)
    return {one: number for tag, number in leaders for one in (*concepts[tag].aliases, tag)}


def encode(model: Model) -> bytes:
    """As JSON, like all else that is published. An array is its type, shape and base64."""
    return msgspec.json.encode(model, enc_hook=lambda a: (a.dtype.str, a.shape, a.tobytes()))


def decode(data: bytes) -> Model:
    def array(_: type, packed: Any) -> Array:
        dtype, shape, content = packed
        return np.frombuffer(base64.b64decode(content), dtype).reshape(shape)

    try:
        return msgspec.json.decode(data, type=Model, dec_hook=array)
    except msgspec.DecodeError as error:
        raise PlacegraphError(
            f"The recognition model is damaged, or another release's ({error}). "
            "Upgrade this reader, or run `placegraph verify --repair`."
        ) from None


def differences(ours: Model, theirs: Model) -> Iterator[str]:
    """The fields that differ by more than another machine's arithmetic would explain."""
    for name in Model.__struct_fields__:
        if not _agree(getattr(ours, name), getattr(theirs, name)):
            yield name


def _agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, dict):
        return ours.keys() == theirs.keys() and all(_agree(ours[k], theirs[k]) for k in ours)
    if isinstance(ours, Sparse):
        return all(map(_agree, ours, theirs))
    if not isinstance(ours, np.ndarray):
        return bool(ours == theirs)
    slack = 1 if ours.dtype == np.int8 else 0 if ours.dtype.kind == "i" else 1e-3
    return ours.shape == theirs.shape and bool(np.all(np.abs(ours * 1.0 - theirs) <= slack))
