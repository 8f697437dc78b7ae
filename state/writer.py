"""Applying a batch of events to the shards, exactly once in effect.

A step is computed from cached tallies and sent with the revisions that it assumed. If any is stale
nothing is written, and the step is computed again. That one check covers redelivery, a lost reply,
two owners of a partition, and a Redis that forgot its last second.

A big batch or erasure takes several steps. Every step names all the batch's users, and only the
last advances the offsets, so they never cover a write that Redis has since lost.
"""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack

from ..concepts.areas import empty_cuts
from ..concepts.errors import Outage
from ..concepts.events import Event, Image, Look
from .keys import UserKey, shard_number, user_key
from .lease import Lease
from .order import Outcome, Resolution, Retry
from .plan import Span
from .records import Live
from .shard import Reply, Shard, cuts_from_text
from .step import STEP_BUDGET, Step
from .store import Store
from .users import CACHE_BYTES, UserCache

_RACES_BEFORE_HOLDING = 2
_HELD_PATIENCE_SECONDS = 5.0


class Hole(Exception):
    """Redis lacks events that come before this batch. Read again from its offsets."""


class Batch:
    """Events on their way in. It remembers its progress, so `write` can be called again."""

    def __init__(
        self, events: Iterable[Event | Retry] = (), spans: Mapping[str, Span] | None = None
    ) -> None:
        by_user = defaultdict(list)
        for event in events:
            by_user[event.user].append(event)
        self.events = {user_key(user): theirs for user, theirs in by_user.items()}
        self.spans = dict(spans or {})
        self.looks: dict[Image, Look] = {}
        self.outcomes: dict[int, Counter[Outcome]] = {}
        """By shard, as found by its first step."""
        self.new_photos: list[Live] = []
        self.finished: set[int] = set()

    def total_outcomes(self) -> Counter[Outcome]:
        return sum(self.outcomes.values(), Counter())


class Writer:
    def __init__(
        self,
        store: Store,
        cache_bytes: int = CACHE_BYTES,
        step_budget: int = STEP_BUDGET,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store = store
        self._cache = UserCache(cache_bytes)
        self._cuts = [empty_cuts(store.method.splits)] * len(store.shards)
        self._step_budget = step_budget
        self._clock = clock
        self._lock = threading.Lock()

    def write(self, batch: Batch) -> set[Image]:
        """Write the batch, or return the images that `batch.looks` must cover first."""
        users = defaultdict(list)
        for key in batch.events:
            users[shard_number(key, len(self._store.shards))].append(key)
        wanted: set[Image] = set()
        with self._lock:
            try:
                for number in range(len(self._store.shards)):
                    if number not in batch.finished and (users[number] or batch.spans):
                        wanted |= self._write_shard(number, users[number], batch)
            finally:
                self._cache.release()
        return wanted

    def finish_erasures(self) -> None:
        """Carry on with erasures whose process ended half way."""
        batch = Batch()
        batch.events = {key: [] for shard in self._store.shards for key in shard.erasing()}
        self.write(batch)

    def _write_shard(self, number: int, keys: list[UserKey], batch: Batch) -> set[Image]:
        shard = self._store.shards[number]
        races, holder = 0, None
        with ExitStack() as held:
            while number not in batch.finished:
                reply = self._try_step(number, keys, batch, holder)
                if isinstance(reply, set):
                    return reply
                match reply.verdict:
                    case "hole":
                        raise Hole(reply.details[0])
                    case "held":
                        _wait_while_held(shard)
                    case "cuts":
                        self._cuts[number] = cuts_from_text(reply.details[0])
                    case "stale":
                        self._cache.forget(map(UserKey, reply.details))
                        races += 1
                        if races == _RACES_BEFORE_HOLDING:
                            # Another writer keeps winning these users. Stop it for a moment.
                            hold = Lease(self._store.connection, [shard.keys.hold])
                            holder = held.enter_context(hold).token
        return set()

    def _try_step(
        self, number: int, keys: list[UserKey], batch: Batch, holder: str | None
    ) -> Reply | set[Image]:
        shard = self._store.shards[number]
        users = self._cache.fetch(shard, {key: batch.events[key] for key in keys})
        resolved = {
            key: Resolution(users[key].album, batch.events[key], batch.looks) for key in keys
        }
        if wanted := {image for resolution in resolved.values() for image in resolution.wanted}:
            return wanted

        step = Step(self._cuts[number], self._clock(), self._step_budget)
        step.plan.spans, step.plan.holder = batch.spans, holder
        try:
            for key, resolution in resolved.items():
                step.stage(key, users[key], resolution)
            reply = step.send(shard)
        except BaseException:
            self._cache.forget(keys)
            raise
        if reply.verdict != "done":
            step.undo()
            return reply
        step.commit()
        if number not in batch.outcomes:
            batch.outcomes[number] = sum((one.outcomes for one in resolved.values()), Counter())
            batch.new_photos += (photo for one in resolved.values() for photo in one.new_photos())
        if step.is_last:
            batch.finished.add(number)
        return reply


def _wait_while_held(shard: Shard) -> None:
    deadline = time.monotonic() + _HELD_PATIENCE_SECONDS
    while shard.is_held():
        if time.monotonic() > deadline:
            raise Outage("Redis", "writes are being held back by a re-cut or by `verify`")
        time.sleep(0.01)
