"""Room for a cache's arrays in a temporary file, which the system keeps in memory if it can.

The file has no name, and goes with the process.
"""

import mmap
import os
import tempfile
import weakref
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

_SEGMENT_BYTES = 1 << 30


class Arena:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(prefix="placegraph-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._segments: list[mmap.mmap] = []
        self._end = 0
        self._free: dict[int, list[int]] = defaultdict(list)
        """Where the unused slots of each size begin."""

    def keep(self, data: bytes) -> NDArray[np.uint8]:
        """A copy, whose slot is used again once nothing refers to it. It may raise OSError."""
        step = 1 << max(6, len(data).bit_length() - 3)
        size = -(-len(data) // step) * step
        start = self._free[size].pop() if self._free[size] else self._new_slot(size)
        segment, offset = divmod(start, _SEGMENT_BYTES)
        copy = np.frombuffer(self._segments[segment], np.uint8, len(data), offset)
        weakref.finalize(copy, self._free[size].append, start).atexit = False
        # Not through the map, where a full disk would kill the process.
        if os.pwrite(self._file.fileno(), data, start) < len(data):
            raise OSError("the disk is full")
        return copy

    def _new_slot(self, size: int) -> int:
        if size > _SEGMENT_BYTES:
            raise OSError("it is too large")
        if self._end + size > (limit := len(self._segments) * _SEGMENT_BYTES):
            self._file.truncate(limit + _SEGMENT_BYTES)
            self._segments.append(
                mmap.mmap(self._file.fileno(), _SEGMENT_BYTES, prot=mmap.PROT_READ, offset=limit)
            )
            self._end = limit
        self._end += size
        return self._end - size
