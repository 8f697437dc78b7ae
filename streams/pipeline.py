"""Events into Redis, with their images classified. The agents and `ingest` both go through here."""

import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import islice

from ..concepts.events import Event, Upload
from ..state.order import Outcome
from ..state.retries import waiting
from ..state.store import Store
from ..state.writer import Batch, Writer
from . import metrics
from .images import Looker
from .patience import Patience

BATCH_WEIGHT = 5000
"""A batch is closed at this weight, so that progress shows every few seconds even on a CPU."""

_IMAGE_WEIGHT = 25
_RETRIES_AT_ONCE = 128


def weight(event: Event) -> int:
    has_work = (
        isinstance(event, Upload) and event.image and event.photo and not event.photo.categories
    )
    return _IMAGE_WEIGHT if has_work else 1


def in_batches(events: Iterable[Event]) -> Iterator[list[Event]]:
    batch, total = [], 0
    for event in events:
        batch.append(event)
        total += weight(event)
        if total >= BATCH_WEIGHT:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


class Pipeline:
    def __init__(self, store: Store, looker: Looker, patience: Patience) -> None:
        self.store = store
        self.looker = looker
        self.on_written: Callable[[Batch], Awaitable[None]] | None = None
        self._patience = patience
        self._writer = Writer(store)

    async def apply(self, batch: Batch) -> Counter[Outcome]:
        """Return once the batch is in Redis. Raises Hole if it must be read again instead."""
        while True:
            with metrics.STAGE_SECONDS.labels("write").time():
                wanted = await self._patience.in_thread(self._writer.write, batch)
            if not wanted:
                break
            batch.looks |= await self.looker.look(wanted)
        if self.on_written:
            await self.on_written(batch)
        outcomes = batch.total_outcomes()
        for outcome, events in outcomes.items():
            metrics.EVENTS.labels(outcome).inc(events)
        return outcomes

    async def finish_erasures(self) -> None:
        await self._patience.in_thread(self._writer.finish_erasures)

    async def retry_images(self, due_by: float | None = None) -> int:
        """Look again at some of the images that are due. Returns how many."""
        now = time.time() if due_by is None else due_by
        due = await self._patience.in_thread(
            lambda: list(
                islice(
                    (photo.retry for shard in self.store.shards for photo in waiting(shard, now)),
                    _RETRIES_AT_ONCE,
                )
            )
        )
        await self.apply(Batch(due))
        return len(due)
