"""From a key to all the values that were added under it, in eight bytes for each.

Entries lie in sorted runs. A new run is merged with those before it that are not much longer, up
to a length that bounds the time of a merge, so a search asks a few dozen runs at most.
"""

from itertools import pairwise

import numpy as np

from ..grouping import ranges
from ..steps.areas import Ints
from .columns import Allocate, Column

_LONGEST_RUN, _MUCH_LONGER = 1 << 23, 4
_VALUE = (1 << 32) - 1


class Index:
    """Keys are int32s, and values are from 0 to 2^32 - 2."""

    def __init__(self, allocate: Allocate) -> None:
        self._entries = Column(np.int64, allocate)
        self._bounds = [0]
        self._spans = np.zeros((2, 0), np.int64)
        """The least key of each run, and one more than its greatest."""

    def add(self, keys: Ints, values: Ints) -> None:
        if len(keys) == 0:
            return
        self._entries.extend(np.sort(keys << 32 | values))
        entries, bounds = self._entries.values, self._bounds
        while len(bounds) > 1 and len(entries) - bounds[-2] <= min(
            _LONGEST_RUN, (1 + _MUCH_LONGER) * (len(entries) - bounds[-1])
        ):
            bounds.pop()
        entries[bounds[-1] :].sort(kind="stable")  # which merges what is sorted already
        bounds.append(len(entries))
        edges = np.array(bounds)
        self._spans = np.stack([entries[edges[:-1]] >> 32, (entries[edges[1:] - 1] >> 32) + 1])

    def find(self, keys: Ints) -> Ints:
        """The values under these keys, which are distinct and sorted."""
        return self._entries[ranges(*self._places(keys))] & _VALUE

    def under(self, key: int) -> Ints:
        """The values of one key. They are sorted if each was greater than those added before."""
        edges, entries = np.array([key << 32, key << 32 | _VALUE]), self._entries.values
        parts = [edges[:0]]
        for start, end in pairwise(self._bounds):
            low, high = entries[start:end].searchsorted(edges).tolist()
            if low < high:
                parts.append(entries[start + low : start + high])
        values: Ints = np.concatenate(parts) & _VALUE
        return values

    def items(self, keys: Ints) -> tuple[Ints, Ints]:
        """The same, and before them the key of each."""
        entries = self._entries.values[ranges(*self._places(keys))]
        return entries >> 32, entries & _VALUE

    def _places(self, keys: Ints) -> tuple[Ints, Ints]:
        edges = np.repeat(keys << 32, 2)
        edges[1::2] |= _VALUE
        entries, parts = self._entries.values, [edges[:0]]
        lows, highs = keys.searchsorted(self._spans).tolist()
        for start, end, low, high in zip(self._bounds, self._bounds[1:], lows, highs, strict=False):
            if low < high:
                parts.append(start + entries[start:end].searchsorted(edges[2 * low : 2 * high]))
        found = np.concatenate(parts)
        return found[::2], found[1::2] - found[::2]
