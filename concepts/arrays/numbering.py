"""Numbers from 0 for keys and for texts, with no Python object for any of them."""

from collections.abc import Sequence

import numpy as np

from ..grouping import unique
from ..steps.areas import Ints
from .columns import Allocate, Column, Lists
from .index import Index

_SCATTER = np.int64(0x9E3779B97F4A7C15 - 2**64)


class Numbering:
    """Keys are any int64s."""

    def __init__(self, allocate: Allocate) -> None:
        self.keys = Column(np.int64, allocate)
        """By number."""
        self._index = Index(allocate)

    def __len__(self) -> int:
        return len(self.keys)

    def find(self, keys: Ints) -> Ints:
        """-1 for a key that has no number."""
        distinct, which = np.unique(keys, return_inverse=True)
        return self._find(distinct)[which]

    def number(self, key: int) -> int:
        """The same for one key."""
        near = self._index.under(int(_buckets(np.array([key]))[0])).tolist()
        return next((number for number in near if self.keys.values[number] == key), -1)

    def add(self, keys: Ints) -> tuple[Ints, Ints]:
        """Their numbers, and for each new number in turn a place in `keys` that has it."""
        distinct, which = np.unique(keys, return_inverse=True)
        numbers, places = self._find(distinct), np.empty(len(distinct), np.int64)
        places[which] = np.arange(len(keys))
        new = np.sort(places[numbers < 0])
        numbers[which[new]] = fresh = len(self) + np.arange(len(new))
        self.keys.extend(keys[new])
        self._index.add(_buckets(keys[new]), fresh)
        return numbers[which], new

    def _find(self, distinct: Ints) -> Ints:
        near = self._index.find(unique(_buckets(distinct)))
        theirs = self.keys.values[near]
        places = distinct.searchsorted(theirs) % max(1, len(distinct))
        numbers, is_same = np.full(len(distinct), -1), distinct[places] == theirs
        numbers[places[is_same]] = near[is_same]
        return numbers


def _buckets(keys: Ints) -> Ints:
    return keys * _SCATTER >> 32


def hashes(texts: Sequence[object]) -> Ints:
    """They differ from process to process, so nobody can choose texts that share one.

    Among ten million texts, the chance that any two do is three in a million.
    """
    return np.fromiter(map(hash, texts), np.int64, len(texts))


class Names:
    """Texts that hold no line break."""

    def __init__(self, allocate: Allocate) -> None:
        self._numbering = Numbering(allocate)
        self._lines = Lists(np.uint8, allocate)
        self._last = "", -1

    def __len__(self) -> int:
        return len(self._numbering)

    def number(self, text: str) -> int:
        """As `find`. Work on one tag asks for it again and again."""
        if text != self._last[0] or self._last[1] < 0:
            self._last = text, self._numbering.number(hash(text))
        return self._last[1]

    def of(self, numbers: Ints) -> list[str]:
        places, _ = self._lines.places(numbers)
        return self._lines.items.values[places].tobytes().decode().split("\n")[:-1]

    def find(self, texts: Sequence[str]) -> Ints:
        """-1 for a text that has no number."""
        return self._numbering.find(hashes(texts))

    def add(self, texts: Sequence[str]) -> Ints:
        numbers, new = self._numbering.add(hashes(texts))
        lines = "\n".join([*map(texts.__getitem__, new.tolist()), ""])
        letters = np.frombuffer(lines.encode(), np.uint8)
        self._lines.extend(letters, np.diff(np.flatnonzero(letters == ord("\n")), prepend=-1))
        return numbers
