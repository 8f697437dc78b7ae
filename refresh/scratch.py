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
from contextlib import suppress

import numpy as np

from ..concepts.arrays.columns import Bytes, Space, enlarged

log = logging.getLogger(__name__)

_LEAST_FILE_BYTES = 1 << 20
_SECONDS_BETWEEN_RELEASES = 0.25


class Scratch:
    """Give it to `Tables`. Where no file can be had, columns stay in memory."""

    def __init__(self) -> None:
        self._maps: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()
        self._has_files = True
        self._released = time.monotonic()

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
        """Hand the pages back to the system's cache, unless that was just done. Call it often."""
        if time.monotonic() - self._released >= _SECONDS_BETWEEN_RELEASES:
            for mapped in list(self._maps):
                with suppress(OSError):
                    mapped.madvise(mmap.MADV_DONTNEED)
            self._released = time.monotonic()


class _File:
    def __init__(self) -> None:
        self._descriptor: int | None = None

    def mapped(self, old: Bytes, size: int) -> mmap.mmap:
        if self._descriptor is None:
            with tempfile.TemporaryFile() as file:
                file.write(old.data)
                self._descriptor = os.dup(file.fileno())
            weakref.finalize(self, os.close, self._descriptor)
        # Writing to a mapped page that the disk has no room for would kill the process.
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(self._descriptor, 0, size)
        else:
            os.ftruncate(self._descriptor, size)
        return mmap.mmap(self._descriptor, size)
