"""Arrays that grow at their end, in whatever space their owner provides."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ..grouping import ranges
from ..steps.areas import Ints

Bytes = NDArray[np.uint8]
Space = Callable[[Bytes, int], Bytes]
"""Given what it last returned and a greater size, it returns the same bytes followed by zeros."""
Allocate = Callable[[], Space]
"""Gives each column a space of its own."""


def in_memory() -> Space:
    return enlarged


def enlarged(old: Bytes, size: int) -> Bytes:
    new = np.zeros(size, np.uint8)
    new[: len(old)] = old
    return new


class Column:
    def __init__(self, dtype: DTypeLike, allocate: Allocate) -> None:
        self._space, self._bytes = allocate(), np.zeros(0, np.uint8)
        self.values: NDArray[Any] = self._bytes.view(dtype)
        """A view, which is good until the column grows."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Ints | slice) -> Ints:
        return self.values[index].astype(np.int64)

    def grow_to(self, length: int) -> None:
        """With zeros."""
        size = length * self.values.itemsize
        if size > len(self._bytes):
            self._bytes = self._space(self._bytes, size + size // 4)
        self.values = self._bytes[:size].view(self.values.dtype)

    def extend(self, values: ArrayLike) -> None:
        start = len(self)
        self.grow_to(start + np.size(values))
        self.values[start:] = values

    def add_at(self, index: Ints, amounts: ArrayLike) -> None:
        """An index may come several times."""
        np.add.at(self.values, index, np.asarray(amounts, self.values.dtype))


class Lists:
    """Numbered lists, end to end."""

    def __init__(self, dtype: DTypeLike, allocate: Allocate) -> None:
        self.items = Column(dtype, allocate)
        self._bounds = Column(np.int64, allocate)
        self._bounds.grow_to(1)

    def extend(self, items: ArrayLike, lengths: Ints) -> None:
        self._bounds.extend(len(self.items) + lengths.cumsum())
        self.items.extend(items)

    def append(self, items: ArrayLike) -> None:
        self.items.extend(items)
        self._bounds.extend([len(self.items)])

    def places(self, lists: Ints) -> tuple[Ints, Ints]:
        """Where in `items` those of these lists are, and how many each list has."""
        starts = self._bounds.values[lists]
        lengths = self._bounds.values[lists + 1] - starts
        return ranges(starts, lengths), lengths

    def take(self, lists: Ints) -> tuple[Ints, Ints]:
        """Their items, and how many each has."""
        places, lengths = self.places(lists)
        return self.items[places], lengths
