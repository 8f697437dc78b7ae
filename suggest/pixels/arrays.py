"""The arrays that the methods pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""RGB, shape (height, width, 3)."""
Vectors = NDArray[np.floating[Any]]
"""One vector, or one in each row."""


def unit(vectors: Vectors) -> Vectors:
    """Each at length one. A zero stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled: Vectors = vectors / np.where(lengths > 0, lengths, 1)
    return scaled
