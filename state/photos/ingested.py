"""Noticing the loss of records that Kafka cannot give again: those of `ingest` and `replay`.

Each shard counts a run's records in the step that writes them, so it loses both together. The run
also states its total as a fact, which outlasts the shards.
"""

import time
from collections import Counter

from ...concepts.errors import PlacegraphError
from ..facts import Forgone, Ingested
from ..store import Store


class Run:
    """One command's writes. A later run has a greater id, whatever its machine's clock says."""

    def __init__(self, store: Store) -> None:
        earlier = (fact.run + 1 for fact in store.facts.all() if isinstance(fact, Ingested))
        self.id = max([time.time_ns() // 1000, *earlier])
        self.records = 0
        self._facts = store.facts
        self._noted = Ingested(self.id, 0)

    def note(self) -> None:
        if (fact := Ingested(self.id, self.records)) != self._noted:
            self._facts.add([fact])
            self._facts.remove(self._noted)
            self._noted = fact


def lost_rows(store: Store) -> int:
    """Those that are gone, and whose loss the operator has not accepted."""
    missing, forgone = _losses(store)
    return (missing - forgone).total()


def require_all_rows(store: Store) -> None:
    if lost := lost_rows(store):
        raise PlacegraphError(describe_lost_rows(lost))


def describe_lost_rows(rows: int) -> str:
    return (
        f"Redis has lost {rows:,} ingested or replayed rows, which Kafka cannot give again. "
        "Restore a backup, or repeat those commands and then run `placegraph skip-missing`."
    )


def forgo_lost_rows(store: Store) -> None:
    missing, _ = _losses(store)
    store.facts.add(Forgone(run, records) for run, records in missing.items())


def _losses(store: Store) -> tuple[Counter[int], Counter[int]]:
    """By run: the records that are missing, and those that may be."""
    written: Counter[int] = Counter()
    forgone: Counter[int] = Counter()
    for fact in store.facts.all():  # first, since the totals follow the shards up
        if isinstance(fact, Ingested | Forgone):
            counts = written if isinstance(fact, Ingested) else forgone
            counts[fact.run] = max(counts[fact.run], fact.records)
    for shard in store.shards:
        found = store.connection.call("hgetall", shard.keys.ingested)
        written.subtract({int(run): int(records) for run, records in found.items()})
    return +written, forgone
