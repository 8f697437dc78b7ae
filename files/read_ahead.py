"""Taking batches from a blocking iterator without blocking the event loop."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

_MAX_BYTES = 32 << 20
_LINGER_SECONDS = 0.2
_POLL_SECONDS = 0.005


class ReadAhead(Generic[T]):
    """The thread is a daemon, since nothing can interrupt its read of a silent pipe."""

    def __init__(self, items: Iterable[T], count: int, size_of: Callable[[T], int]) -> None:
        self._count = count
        self._batch: list[T] = []
        self._bytes = 0
        self._room = threading.Condition()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._fill, args=[items, size_of], daemon=True)
        self._thread.start()

    async def take(self) -> list[T]:
        """A full batch, or what came within a moment. Empty at the end."""
        lingered = 0.0
        while self._thread.is_alive() and not self._is_full() and lingered < _LINGER_SECONDS:
            await asyncio.sleep(_POLL_SECONDS)
            lingered += _POLL_SECONDS if self._batch else 0
        with self._room:
            batch, self._batch, self._bytes = self._batch, [], 0
            self._room.notify()
        if not batch and self._error:
            raise self._error
        return batch

    def _is_full(self) -> bool:
        return len(self._batch) >= self._count or self._bytes >= _MAX_BYTES

    def _fill(self, items: Iterable[T], size_of: Callable[[T], int]) -> None:
        try:
            for item in items:
                with self._room:
                    while self._is_full():
                        self._room.wait()
                    self._batch.append(item)
                    self._bytes += size_of(item)
        except Exception as error:
            self._error = error
