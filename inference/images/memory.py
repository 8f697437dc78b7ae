"""A bound on the bytes of encoded images that a process holds."""

import asyncio
from collections import deque
from typing import Self

MEMORY_BYTES = 160 << 20
FREE_BYTES = 512 << 10
"""A download may hold so much before it has a share, so a link that hangs holds nobody up."""


class Memory:
    """Shares are given whole and in order, so no two holders can each wait for the other."""

    def __init__(self, capacity: int = MEMORY_BYTES) -> None:
        self.used = 0
        self._capacity = capacity
        self._waiting: deque[tuple[Share, int, asyncio.Future[None]]] = deque()

    def share(self) -> "Share":
        return Share(self)

    async def give(self, share: "Share", size: int) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((share, size, turn))
        self.take_back(0)
        await turn

    def take_back(self, size: int) -> None:
        self.used -= size
        while self._waiting:
            share, wanted, turn = self._waiting[0]
            if not turn.cancelled():
                if self.used and self.used + wanted > self._capacity:
                    return
                self.used += wanted
                share.size = wanted
                turn.set_result(None)
            self._waiting.popleft()


class Share:
    """One image's. It is given back when its block ends."""

    def __init__(self, memory: Memory) -> None:
        self.size = 0
        self._memory = memory

    async def resize(self, size: int) -> None:
        """Only growing waits, and it holds nothing meanwhile."""
        kept = size if size <= self.size else 0
        freed, self.size = self.size - kept, kept
        self._memory.take_back(freed)
        if size > kept:
            await self._memory.give(self, size)

    def release(self) -> None:
        freed, self.size = self.size, 0
        self._memory.take_back(freed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
