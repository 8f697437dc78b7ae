"""A list that is kept on disk."""

import os
import pickle
import weakref
from array import array
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, Any, Generic, TypeVar

from ..concepts.errors import PlacegraphError

T = TypeVar("T")

_BYTES_IN_MEMORY = 1 << 20


class Spill(Generic[T]):
    """Its file has no name, so nobody else can open it, and it goes however the process ends."""

    def __init__(self, beside: "Spill[Any] | None" = None) -> None:
        """Many can share one file, which lasts as long as any of them."""
        self._beside, self._starts = beside, array("q")
        self._file: IO[bytes] = beside._file if beside else SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        if not beside:
            weakref.finalize(self, self._file.close)

    def append(self, item: T) -> None:
        try:
            self._starts.append(self._file.seek(0, os.SEEK_END))
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise PlacegraphError(
                f"A temporary file cannot be written ({error.strerror}). "
                "Set TMPDIR to a folder on a disk with more room."
            ) from None

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
