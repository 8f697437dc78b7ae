"""A photo's signature: the network's embedding of it, in 258 bytes.

Two bytes mark the model, since only one model's embeddings can be compared. The rest are 1,024
random projections of the embedding, in two bits each. Signatures are stored, so the projection is
part of the store's format.
"""

import hashlib
from functools import cache

import numpy as np
from numpy.typing import NDArray

MARK_BYTES, DIMENSIONS = 2, 1024
SIGNATURE_BYTES = MARK_BYTES + DIMENSIONS // 4

_POWER = 0.75  # keeps a few strong channels from drowning the others
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_LEVELS = (2 * (np.arange(256)[:, None] >> _SHIFTS & 3) - 3).astype(np.float32)


def model_mark(model: str) -> bytes:
    return hashlib.blake2b(model.encode(), digest_size=MARK_BYTES).digest()


def condense(embeddings: NDArray[np.floating]) -> list[bytes]:
    """Rows of any length, to signatures without their mark."""
    rows = np.nan_to_num(embeddings.astype(np.float32), posinf=0, neginf=0)
    rows[:] = np.sign(rows) * np.abs(rows) ** _POWER
    rows -= rows.mean(1, keepdims=True)
    # For one row BLAS is no faster, and its threads would fight the network's for the cores.
    projected = np.einsum("nc,dc->nd", rows, _projection(rows.shape[1]), optimize=len(rows) > 1)
    scaled = projected / np.maximum(projected.std(1, keepdims=True), 1e-12)
    levels = (np.floor(scaled).clip(-2, 1) + 2).astype(np.uint8).reshape(-1, DIMENSIONS // 4, 4)
    return [row.tobytes() for row in (levels << _SHIFTS).sum(axis=2, dtype=np.uint8)]


def as_vectors(signatures: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Rows of SIGNATURE_BYTES, to rows of DIMENSIONS odd numbers from -3 to 3."""
    vectors: NDArray[np.float32] = _LEVELS[signatures[:, MARK_BYTES:]].reshape(-1, DIMENSIONS)
    return vectors


@cache
def _projection(channels: int) -> NDArray[np.float32]:
    noise = hashlib.shake_128(b"placegraph").digest(DIMENSIONS * channels // 8)
    bits = np.unpackbits(np.frombuffer(noise, np.uint8)).reshape(DIMENSIONS, channels)
    return 2 * bits.astype(np.float32) - 1
