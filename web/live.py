"""The server's copy of the graph, and the clients that wait for it to change."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import TypeVar

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.recognition.model import Model
from ..concepts.time.bursts import Burst
from ..state.graph.public import Snapshot
from ..state.reader import GraphReader, Update
from .view import View

_POLL_SECONDS = 0.25
_UPDATES_KEPT = 20
_SECONDS_FOR_REDIS, _SECONDS_FOR_WORKERS = 5, 60
_RESTS_A_VERSION = 4  # so a large graph is taken in less often, for a fifth of a core

T = TypeVar("T")

log = logging.getLogger(__name__)


class LiveGraph:
    def __init__(self, reader: GraphReader) -> None:
        self.view: View | None = None
        self.bursts: list[Burst] = []
        self.current_at: float | None = None
        self.problem: str | None = None
        """Why Redis cannot be read. The last version is served meanwhile."""
        self._reader = reader
        self._busy = 0.0
        self._asked_at: float | None = None
        self._clients: set[asyncio.Queue[Update]] = set()

    @property
    def reaches_redis(self) -> bool:
        """One that hangs gives no error for half a minute."""
        waited = time.monotonic() - self._asked_at if self._asked_at else 0
        return not self.problem and waited < _SECONDS_FOR_REDIS

    def is_stale(self, now: float) -> bool:
        """A graph that was made from files alone needs no worker to keep it current."""
        if not (self.view and self.current_at and self.reaches_redis):
            return True
        return bool(self.view.version.offsets) and now - self.current_at > _SECONDS_FOR_WORKERS

    async def follow(self) -> None:
        while True:
            self._busy = 0.0
            await self.poll()
            await asyncio.sleep(max(_POLL_SECONDS, _RESTS_A_VERSION * self._busy))

    async def poll(self) -> None:
        try:
            update = await self._ask(self._reader.poll)
            try:
                self.bursts = await self._ask(self._reader.bursts)
            finally:
                if update:
                    self._announce(update, await asyncio.to_thread(self._view_of, update))
            self.current_at = await self._ask(self._reader.known_current_at)
        except (Outage, PlacegraphError) as error:
            if self.problem is None:
                log.warning("%s", error)
            self.problem = str(error)
        else:
            if self.problem:
                log.info("Redis can be read again")
            self.problem = None

    def entropy(self, tag: str) -> float | None:
        with suppress(Outage, PlacegraphError):  # the rest of the concept is still worth serving
            return self._reader.entropy(tag) if self.reaches_redis else None
        return None

    async def updates(self) -> AsyncIterator[Update]:
        """First the version that there is. A client that falls behind gets such a start again."""
        queue: asyncio.Queue[Update] = asyncio.Queue(_UPDATES_KEPT)
        if self.view:
            queue.put_nowait(Update(Snapshot(self.view.version, self.view.concepts), None))
        self._clients.add(queue)
        try:
            while True:
                yield await queue.get()
        finally:
            self._clients.discard(queue)

    async def _ask(self, read: Callable[[], T]) -> T:
        self._asked_at = time.monotonic()
        try:
            return await asyncio.to_thread(read)
        finally:
            self._asked_at = None

    def _view_of(self, update: Update) -> View:
        began, view = time.thread_time(), View(update.snapshot, self._model())
        if self.view:
            view.derive_like(self.view, time.monotonic())
        self._busy = time.thread_time() - began
        return view

    def _model(self) -> Model | PlacegraphError:
        """Without it, all but recognition is still worth serving."""
        try:
            return self._reader.recognition_model()
        except Outage as error:
            return self.view.model if self.view else PlacegraphError(str(error))
        except PlacegraphError as error:
            return error

    def _announce(self, update: Update, view: View) -> None:
        self.view = view
        for queue in self._clients:
            if queue.full():
                while not queue.empty():
                    queue.get_nowait()
                queue.put_nowait(Update(update.snapshot, None))
            else:
                queue.put_nowait(update)
