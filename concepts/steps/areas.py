"""Areas: the globe cut into parts that hold equally many photos.

The cuts form a binary tree, stored level by level: the part cut at node i is cut again at nodes
2i + 1 (below the cut) and 2i + 2. Even levels cut latitude and odd levels longitude.
"""

from functools import lru_cache
from math import inf

import numpy as np
from numpy.typing import NDArray

from ..events import MICRODEGREES

Cuts = tuple[int, ...]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Box = tuple[float, float, float, float]
"""An area's (south, west, north, east). It holds the first two edges, and may have no extent."""


def empty_cuts(splits: int) -> Cuts:
    """The cuts of a world without photos."""
    return (0,) * ((1 << splits) - 1)


def area_of(cuts: Cuts, lat: int, lon: int) -> int:
    node, inner = 0, len(cuts)
    while node < inner:
        node = 2 * node + (1 if lat < cuts[node] else 2)
        lat, lon = lon, lat
    return node - inner


def areas_of(cuts: Cuts, lat: Ints, lon: Ints) -> Ints:
    """`area_of` for whole arrays."""
    tree = np.array(cuts)
    node = np.zeros(len(lat), np.int64)
    for level in range(len(cuts).bit_length()):
        node = 2 * node + 1 + ((lon if level % 2 else lat) >= tree[node])
    return node - len(cuts)


@lru_cache(maxsize=8)
def area_boxes(cuts: Cuts) -> tuple[Box, ...]:
    boxes: list[Box] = [(-inf, -inf, inf, inf)]
    for node, cut in enumerate(cuts):
        south, west, north, east = boxes[node]
        if (node + 1).bit_length() % 2:
            lat = min(max(float(cut), south), north)
            boxes += [(south, west, lat, east), (lat, west, north, east)]
        else:
            lon = min(max(float(cut), west), east)
            boxes += [(south, west, north, lon), (south, lon, north, east)]
    return tuple(boxes[len(cuts) :])


def area_bounds(cuts: Cuts) -> list[Box]:
    """The boxes in degrees, ending at the edges of the map."""
    edges = np.array([90, 180, 90, 180])
    return list(
        map(tuple, (np.array(area_boxes(cuts)) / MICRODEGREES).clip(-edges, edges).tolist())
    )
