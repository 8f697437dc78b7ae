"""A mapping of a few dozen items, in a quarter of a dict's memory. Every concept has several."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

K = TypeVar("K", int, str)
V = TypeVar("V", int, float)


class SmallMap(Mapping[K, V]):
    """It keeps its order. A look-up goes through the keys."""

    __slots__ = ("_keys", "_values")

    def __init__(self, keys: Sequence[K], values: Iterable[V], typecode: str = "i") -> None:
        self._keys: Sequence[K] = keys
        self._values: array[V] = array(typecode, list(values))

    def __getitem__(self, key: K) -> V:
        try:
            return self._values[self._keys.index(key)]
        except ValueError:
            raise KeyError(key) from None

    def __iter__(self) -> Iterator[K]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def items(self) -> Any:
        return list(zip(self._keys, self._values, strict=True))
