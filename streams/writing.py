"""The stage that stores and counts events. The agents, `ingest` and `replay` all use it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ..concepts.events import Event, Upload
from ..monitor import metrics
from ..monitor.outages import OutageWaiter
from ..state.photos.order import Outcome
from ..state.photos.writer import Batch, Writer
from ..state.store import Store
from ..state.upkeep import tidy

BATCH_WEIGHT = 10_000
"""A batch is closed at this weight: so many events, or about 20 MB of inline images."""
_ERASURE_STEP_BYTES = 3 << 20


def weight(event: Event) -> int:
    inline = event.image.base64 if isinstance(event, Upload) and event.image else None
    return 1 + len(inline) // 2048 if inline else 1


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


class WritingStage:
    def __init__(self, store: Store, waiter: OutageWaiter, keeps_text: bool = False) -> None:
        self.store = store
        self._waiter = waiter
        self._writer = Writer(store, keeps_text=keeps_text)

    async def apply(self, batch: Batch) -> Counter[Outcome]:
        """Return once the batch is in Redis. Raises OffsetGap if it must be read again instead."""
        with metrics.STAGE_SECONDS.labels("write").time():
            await self._waiter.in_thread(self._writer.write, batch)
        outcomes = batch.total_outcomes()
        for outcome, events in outcomes.items():
            metrics.EVENTS.labels(outcome).inc(events)
        return outcomes

    async def finish_erasures(self, pause: Callable[[], None]) -> None:
        """With a writer of its own, and in small steps, so that nobody else waits for it."""
        writer = Writer(self.store, step_budget=_ERASURE_STEP_BYTES)
        await self._waiter.in_thread(writer.finish_erasures, pause)
        await self._waiter.in_thread(tidy, self.store)
