"""One user's photos of each tag, each tag in each area, and each pair.

The user counts for one of those while that number is above zero. Each has a 64-bit key, and the
numbers lie in a few sorted layers that add up. A change looks up its own keys and adds a layer,
and layers of like size are merged. So it costs the logarithm of the user's photos.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...concepts.steps.areas import Cuts
from .arena import Arena
from .pairs import Numbers

Int32s = NDArray[np.int32]

_GROWTH, _LEAST_KEYS = 5, 300
_LAYER_BYTES = 700
_LEAST_ARENA_BYTES = 2048
_ARENA_BYTES_A_BYTE = 32  # how much less the file counts than memory does


class Layer(NamedTuple):
    keys: Numbers
    tags: Numbers
    """Those of the spots' tag sets, end to end."""
    photos: Int32s
    """For each key. Negative where they take back an earlier layer's."""
    spots: Int32s
    """What a re-cut needs: rows of lat, lon, photos, the number of tags, and that again unless the
    row before has the same ones."""


class UserCounts:
    __slots__ = ("areas", "cuts", "layers", "photos")

    def __init__(self, cuts: Cuts) -> None:
        self.layers: list[Layer] = []
        self.cuts = cuts
        self.areas = b""
        """Of each spot, under those cuts."""
        self.photos = 0

    @property
    def size(self) -> int:
        """Roughly its bytes of memory."""
        return len(self.areas) + sum(
            _LAYER_BYTES + _bytes(one) // (1 if _is_in_memory(one) else _ARENA_BYTES_A_BYTE)
            for one in self.layers
        )

    @property
    def is_cluttered(self) -> bool:
        """Most of its spots have been taken back."""
        return len(self.areas) > 4 * self.photos + 100 * bool(self.photos)

    def photos_of(self, keys: Numbers) -> Int32s | int:
        total: Int32s | int = 0
        for layer in self.layers:
            if len(layer.keys):
                at = layer.keys.searchsorted(keys)
                total += layer.photos.take(at, mode="clip") * (
                    layer.keys.take(at, mode="clip") == keys
                )
        return total

    def add(self, layer: Layer) -> None:
        """It may be views of a batch's arrays, which are not kept."""
        merging, keys = [layer], len(layer.keys)
        while self.layers and len(self.layers[-1].keys) < max(_LEAST_KEYS, _GROWTH * keys):
            merging.insert(0, self.layers.pop())
            keys += len(merging[0].keys)
        joined = Layer._make(map(np.concatenate, zip(*merging, strict=True)))
        self.layers.append(_summed(joined) if len(merging) > 1 else joined)

    def move_to(self, arena: Arena) -> None:
        for number, layer in enumerate(self.layers):
            if _is_in_memory(layer) and _bytes(layer) >= _LEAST_ARENA_BYTES:
                with suppress(OSError):  # then it stays, and the cache holds fewer users
                    data = arena.keep(b"".join(part.tobytes() for part in layer))
                    self.layers[number] = _laid_out_in(data, layer)


def _summed(layer: Layer) -> Layer:
    if not len(layer.keys):
        return layer
    order = layer.keys.argsort(kind="stable")  # which merges what is sorted already
    keys, sums = layer.keys[order], layer.photos[order].cumsum(dtype=np.int32)
    is_last = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_last[:-1])
    keys, sums = keys[is_last], sums[is_last]
    sums[1:] -= sums[:-1]
    if not sums.all():
        keys, sums = keys[sums != 0], sums[sums != 0]
    return Layer(keys, layer.tags, sums, layer.spots)


def _laid_out_in(data: NDArray[np.uint8], like: Layer) -> Layer:
    parts, start = [], 0
    for part in like:
        parts.append(data[start : start + part.nbytes].view(part.dtype).reshape(part.shape))
        start += part.nbytes
    return Layer._make(parts)


def _bytes(layer: Layer) -> int:
    return 12 * len(layer.keys) + layer.tags.nbytes + layer.spots.nbytes


def _is_in_memory(layer: Layer) -> bool:
    return layer.keys.flags.writeable
