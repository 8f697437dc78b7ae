"""Space for big columns in temporary files, so that they are not part of the process's own memory.

The files have no names, and go when the process does. The system keeps in memory as much of them
as it has room for.
"""

import logging
import mmap
import os
import tempfile
import time
import weakref
from pathlib import Path

import numpy as np

from ..concepts.arrays.columns import Bytes, Space, enlarged

log = logging.getLogger(__name__)

_LEAST_FILE_BYTES = 1 << 20
_SECONDS_BETWEEN_CHECKS, _MOST_MAPPED_BYTES = 0.02, 256 << 20
_RESTS_A_RELEASE = 30
"""Pages that are in use come straight back. Without rests, that would be most of the work."""


class Scratch:
    """Give it to `Tables`. Where no file can be had, columns stay in memory."""

    def __init__(self) -> None:
        self._maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self._has_files = True
        self._next_check, self._others = 0.0, 0

    def __call__(self) -> Space:
        file = _File()

        def resize(old: Bytes, size: int) -> Bytes:
            if size >= _LEAST_FILE_BYTES and self._has_files:
                try:
                    self._maps.add(mapped := file.mapped(old, size))
                    return np.frombuffer(mapped, np.uint8)
                except OSError as error:
                    self._has_files = False
                    log.warning(
                        "Tables stay in memory, as a temporary file cannot be written: %s. "
                        "Set TMPDIR to a folder on a disk with room.",
                        error,
                    )
            return enlarged(old, size)

        return resize

    def release(self) -> None:
        """Hand the pages back to the system's cache, if they have piled up. Call it often."""
        now = time.monotonic()
        if self._maps and now >= self._next_check:
            self._next_check, mapped = now + _SECONDS_BETWEEN_CHECKS, _mapped_bytes()
            if mapped is not None and mapped - self._others >= _MOST_MAPPED_BYTES:
                for one in list(self._maps):
                    one.madvise(mmap.MADV_DONTNEED)
                self._others = _mapped_bytes() or 0
                self._next_check += _RESTS_A_RELEASE * (time.monotonic() - now)


def _mapped_bytes() -> int | None:
    """Of all the files that are resident in this process. None where there is no /proc."""
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[2]) * mmap.PAGESIZE
    except OSError:
        return None


class _File:
    def __init__(self) -> None:
        self._descriptor: int | None = None

    def mapped(self, old: Bytes, size: int) -> mmap.mmap:
        if self._descriptor is None:
            with tempfile.TemporaryFile() as file:
                file.write(old.data)
                file.flush()
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        # Writing to a mapped page that the disk has no room for would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(self._descriptor, 0, size)
        else:
            os.ftruncate(self._descriptor, size)
        mapped = mmap.mmap(self._descriptor, size)
        mapped.madvise(mmap.MADV_RANDOM)  # or reading one row makes thousands resident
        return mapped
