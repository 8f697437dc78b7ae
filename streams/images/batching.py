"""Many callers, each with one item, served by calls that take several."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    def __init__(
        self,
        work: Callable[[list[T]], Awaitable[Sequence[R]]],
        is_full: Callable[[list[T]], bool],
        at_once: int,
        linger_seconds: float,
    ) -> None:
        """A batch goes when it is full, or has lingered. What `work` raises, its callers get."""
        self._work, self._is_full = work, is_full
        self._at_once, self._linger_seconds = at_once, linger_seconds
        self._waiting: deque[tuple[list[T], list[asyncio.Future[R]]]] = deque()
        self._running: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    async def submit(self, item: T) -> R:
        if not self._waiting or self._is_full(self._waiting[-1][0]):
            self._waiting.append(([], []))
        items, futures = self._waiting[-1]
        future = asyncio.get_running_loop().create_future()
        items.append(item)
        futures.append(future)
        self._dispatch()
        result: R = await future
        return result

    def close(self) -> None:
        self._waiting.clear()
        for task in self._running:
            task.cancel()

    def _dispatch(self, has_lingered: bool = False) -> None:
        while self._waiting and len(self._running) < self._at_once:
            if not (has_lingered or len(self._waiting) > 1 or self._is_full(self._waiting[0][0])):
                loop = asyncio.get_running_loop()
                self._timer = self._timer or loop.call_later(self._linger_seconds, self._wake)
                return
            task = asyncio.create_task(self._run(*self._waiting.popleft()))
            self._running.add(task)
            task.add_done_callback(self._finished)

    def _wake(self) -> None:
        self._timer = None
        self._dispatch(has_lingered=True)

    def _finished(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        self._dispatch()

    async def _run(self, items: list[T], futures: list[asyncio.Future[R]]) -> None:
        try:
            results = await self._work(items)
        except Exception as error:
            for future in futures:
                if not future.done():
                    future.set_exception(error)
        else:
            for future, result in zip(futures, results, strict=True):
                if not future.done():
                    future.set_result(result)
