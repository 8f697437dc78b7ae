"""The evidence of many things, in columns. A thing that is gathered again gets a new row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.columns import Allocate, Lists
from ..steps.areas import Ints
from .evidence import Evidence

_ROWS_AT_ONCE = 2000
_TYPES = {
    "numbers": np.float64,
    "squares": np.int64,
    "visitors": np.int32,
    "middles": np.complex64,
    "categories": np.int16,
    "category_shares": np.float32,
    "signature": np.float16,
    "companions": np.int32,
    "companion_shares": np.float32,
}


class EvidenceTable:
    def __init__(self, allocate: Allocate) -> None:
        self.length = 0
        self._lists = {field: Lists(dtype, allocate) for field, dtype in _TYPES.items()}

    def add(self, evidence: Evidence) -> None:
        for lists, items in zip(self._lists.values(), evidence, strict=True):
            lists.append(np.asarray(items))
        self.length += 1

    def copy(self, other: "EvidenceTable", rows: Ints) -> Iterator[None]:
        """Add some of another's rows. It pauses after each piece."""
        for piece in in_pieces(len(rows)):
            for field, lists in self._lists.items():
                lists.extend(*other.take(field, rows[piece]))
            self.length += len(rows[piece])
            yield

    def take(self, field: str, rows: Ints) -> tuple[NDArray[Any], Ints]:
        """That field of these rows, end to end, and how much of it each has."""
        places, lengths = self._lists[field].places(rows)
        return self._lists[field].items.values[places], lengths

    def numbers(self, rows: Ints) -> NDArray[np.float64]:
        """Users, habit, lookers and signers. Shape (4, rows)."""
        return self.take("numbers", rows)[0].reshape(-1, 4).T


def in_pieces(rows: int) -> Iterator[slice]:
    return (slice(at, at + _ROWS_AT_ONCE) for at in range(0, rows, _ROWS_AT_ONCE))
