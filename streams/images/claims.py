"""The queued photos that one process has taken on, and how many more it may take of whom."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from ...concepts.errors import Outage
from ...monitor.outages import OutageWaiter
from ...state.photos.image_queue import CLAIM_SECONDS, ImageQueue, Room
from ...state.photos.lanes import Lane, source_of
from ...state.photos.records import StoredPhoto

_MOST_CLAIMED, _MOST_UNFETCHED = 2048, 512
_UNFETCHED_A_HOST, _UNFETCHED_A_USER = 8, 2
"""In multiples of the requests that one host may have in flight."""
_USERS_SHARE_OF_A_HOST = 0.75


class Claims:
    """Photos are kept by identity: one that was sent again may be claimed twice."""

    def __init__(self, queue: ImageQueue, waiter: OutageWaiter, fetches_per_host: int) -> None:
        self._queue, self._waiter, self._per_host = queue, waiter, fetches_per_host
        self._photos: dict[int, StoredPhoto] = {}
        self._unfetched: dict[int, tuple[str, str]] = {}
        """The source and user of each."""
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._photos)

    def room(self, images: int, lanes: Collection[Lane], skipped: Iterable[str]) -> Room:
        """No host gets more than half of what is free, so slow ones never take it all."""
        half = (_MOST_UNFETCHED - len(self._unfetched)) // 2
        return Room(
            images=min(images, half, _MOST_CLAIMED - len(self)),
            lanes=list(lanes),
            a_source=min(_UNFETCHED_A_HOST * self._per_host, half),
            a_user=_UNFETCHED_A_USER * self._per_host,
            held_by_source=Counter(source for source, _ in self._unfetched.values()),
            held_by_user=Counter(user for _, user in self._unfetched.values()),
            skipped=dict.fromkeys(skipped, True),
        )

    def add(self, photo: StoredPhoto) -> None:
        self._photos[id(photo)] = photo
        self._unfetched[id(photo)] = source_of(photo.record), photo.key[0]

    @asynccontextmanager
    async def fetching(self, photo: StoredPhoto) -> AsyncIterator[None]:
        """One user's slow links leave some of a host's turns to the others."""
        most = max(1, int(_USERS_SHARE_OF_A_HOST * self._per_host))
        async with self._turns.setdefault(photo.key[0], asyncio.Semaphore(most)):
            yield
        self._unfetched.pop(id(photo), None)

    def remove(self, photo: StoredPhoto) -> None:
        self._photos.pop(id(photo), None)

    async def keep_renewing(self) -> None:
        while True:
            await asyncio.sleep(CLAIM_SECONDS / 4)
            await self._waiter.in_thread(self._queue.hold, list(self._photos.values()))

    async def give_up(self) -> None:
        """So that other processes need not wait for the claims to run out."""
        photos, self._photos, self._unfetched = list(self._photos.values()), {}, {}
        if photos:
            with suppress(Outage, TimeoutError):
                async with asyncio.timeout(2):
                    await asyncio.to_thread(self._queue.hold, photos, 0)
