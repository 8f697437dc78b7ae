"""Applying a batch of events to the shards, exactly once in effect.

A step is computed from cached counts and sent with the revisions that it assumed. If any is stale
nothing is written, and the step is computed again. That one check covers redelivery, a lost reply,
two owners of a partition, and a Redis that forgot its last second.

A big batch or erasure takes several steps. Every step names all the batch's users, and only the
last advances the offsets, so they never cover a write that Redis has since lost.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack

from ...concepts.events import Event, Stamp
from ...concepts.steps.areas import empty_cuts
from ..counters.folding import fold
from ..keys import UserKey, shard_number, user_key
from ..lease import Lease
from ..shard import Reply, cuts_from_text
from ..store import Store
from .answers import SendAnswers, owed_by_a_step
from .horizon import Horizon
from .ingested import Run
from .order import Input, Outcome, Resolution, Terms
from .plan import Span
from .precedence import Marker
from .step import STEP_BYTES, Step, Sweep
from .users import CACHE_BYTES, UserCache

_RACES_BEFORE_HOLDING = 2


class OffsetGap(Exception):
    """Redis lacks events that come before this batch. Read again from its offsets."""


class Batch:
    """Events on their way in. It remembers its progress, so `write` can be called again."""

    def __init__(
        self,
        events: Iterable[Event] = (),
        spans: Mapping[str, Span] | None = None,
        run: Run | None = None,
    ) -> None:
        """Events from Kafka come with their `spans`, and any others with their `run`."""
        by_user = defaultdict(list)
        for event in events:
            by_user[event.user].append(event)
        self.events: dict[UserKey, Sequence[Input]] = {
            user_key(user): theirs for user, theirs in by_user.items()
        }
        self.run = run
        self.on_step: Callable[[], None] = lambda: None
        """Called between the pieces of its work."""
        self.answers_topic = ""
        self.sweep = Sweep.MARKED
        self.send_answers: SendAnswers = lambda owed: None
        self.spans = dict(spans or {})
        self.outcomes: dict[int, Counter[Outcome]] = {}
        """By shard, as found by its first step."""
        self.unapplied: list[Stamp] = []
        self.finished: set[int] = set()

    def total_outcomes(self) -> Counter[Outcome]:
        return sum(self.outcomes.values(), Counter())


class Writer:
    def __init__(
        self,
        store: Store,
        cache_bytes: int = CACHE_BYTES,
        step_budget: int = STEP_BYTES,
        keeps_text: bool = False,
    ) -> None:
        self._store = store
        self._cache = UserCache(cache_bytes)
        self._cuts = [empty_cuts(store.method.splits)] * len(store.shards)
        self._horizons = [Horizon()] * len(store.shards)
        self._step_budget, self._keeps_text = step_budget, keeps_text
        self._lock = threading.Lock()

    def write(self, batch: Batch) -> None:
        users = defaultdict(list)
        for key in batch.events:
            users[shard_number(key, len(self._store.shards))].append(key)
        with self._lock:
            try:
                for number in range(len(self._store.shards)):
                    if number not in batch.finished and (users[number] or batch.spans):
                        self._write_shard(number, users[number], batch)
            finally:
                self._cache.release()
        if batch.run:
            batch.run.note()

    def mark(self, markers: Mapping[UserKey, Sequence[Marker]]) -> None:
        """Erase all that the markers cover, and apply their bans."""
        batch = Batch()
        batch.events, batch.sweep = dict(markers), Sweep.ALL
        self.write(batch)

    def sweep(self, users: Iterable[UserKey], on_step: Callable[[], None] = lambda: None) -> None:
        """Remove what lies beyond the horizon, or what their markers cover."""
        batch = Batch()
        batch.events, batch.sweep = dict.fromkeys(users, ()), Sweep.ALL
        batch.on_step = on_step
        self.write(batch)

    def finish_erasures(self, on_step: Callable[[], None] = lambda: None) -> None:
        """Those that were too large for the stream to wait for, or whose process ended."""
        for key in [key for shard in self._store.shards for key in shard.erasing()]:
            self.sweep([key], on_step)

    def _write_shard(self, number: int, keys: list[UserKey], batch: Batch) -> None:
        shard = self._store.shards[number]
        races, holder = 0, None
        if not self._horizons[number].today:  # a stale one would cost a batch its work, or answers
            self._horizons[number] = shard.status().horizon
        with ExitStack() as held:
            while number not in batch.finished:
                reply = self._try_step(number, keys, batch, holder)
                match reply.verdict:
                    case "done":
                        held.close()
                        races, holder = 0, None
                    case "gap":
                        raise OffsetGap(reply.details[0])
                    case "held":
                        shard.wait_while_held()
                    case "cuts":
                        self._cuts[number] = cuts_from_text(reply.details[0])
                    case "horizon":
                        self._horizons[number] = Horizon.from_text(reply.details[0])
                        if self._horizons[number].retention_days:
                            self._cache.clear()  # a user who never returns would stay in it
                    case "stale":
                        races += 1
                        if races == _RACES_BEFORE_HOLDING:
                            # Another writer keeps winning these users. Stop it for a moment.
                            hold = Lease(self._store.connection, [shard.keys.hold])
                            holder = held.enter_context(hold).token

    def _try_step(
        self, number: int, keys: list[UserKey], batch: Batch, holder: str | None
    ) -> Reply:
        shard, topic = self._store.shards[number], batch.answers_topic
        users = self._cache.fetch(shard, {key: batch.events[key] for key in keys})
        terms = Terms(self._horizons[number], topic, self._keeps_text)
        resolved = {key: Resolution(users[key].stored, batch.events[key], terms) for key in keys}
        step = Step(self._cuts[number], terms.horizon, self._step_budget)
        step.plan.spans, step.plan.holder = batch.spans, holder
        try:
            for key, resolution in resolved.items():
                step.stage(key, users[key], resolution, batch.sweep)
            if batch.run:
                step.plan.ingested = {str(batch.run.id): step.records}
            if topic:
                batch.send_answers([*owed_by_a_step(topic, step.written, batch.events, resolved)])
            reply = step.send(shard, batch.on_step)
        except BaseException:
            self._cache.forget(keys)
            raise
        if reply.verdict != "done":
            self._cache.put_back(keys)
            return reply
        self._cache.forget(step.unswept)
        if step.plan.token:
            batch.on_step()
        if batch.run:
            batch.run.records += step.records
        if number not in batch.outcomes:
            batch.outcomes[number] = sum((one.outcomes for one in resolved.values()), Counter())
            batch.unapplied += (stamp for one in resolved.values() for stamp in one.unapplied)
        if step.is_last:
            batch.finished.add(number)
        fold(shard, reply.details)
        return reply
