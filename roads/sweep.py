"""Bringing the findings in line with the scope, from what is in the store."""

import time

from ..state.store import Store
from .backlog import Backlog
from .findings import RETRY_SECONDS, Findings
from .terms import Terms

# Between two reads, in multiples of the time that the last one took.
_RESTS_A_TIDYING, _RESTS_AN_URGENT_SWEEP, _RESTS_A_SWEEP = 20, 5, 100


class Sweeper:
    def __init__(self, store: Store, backlog: Backlog) -> None:
        self._store, self._backlog, self._findings = store, backlog, Findings(store)
        self._tidy_at = self._swept_at = self._took = 0.0
        self._terms: object = None
        self._state: object = None

    def do_what_is_due(self, terms: Terms, now: float) -> None:
        """New terms make a sweep urgent. One for other writes is only a safeguard."""
        if (began := time.monotonic()) >= self._tidy_at:
            self.drop_stale(terms, now)
            self._tidy_at = began + _RESTS_A_TIDYING * (time.monotonic() - began)
        if terms.scope.is_empty:
            self._terms = None
            return
        given = terms.scope.extent, terms.basis
        state = [status.head for status in self._store.statuses()], now // RETRY_SECONDS
        rests = _RESTS_AN_URGENT_SWEEP if given != self._terms else _RESTS_A_SWEEP
        is_rested = (began := time.monotonic()) >= self._swept_at + rests * self._took
        if is_rested and (given, state) != (self._terms, self._state):
            self.find_unjudged(terms, now)
            self._terms, self._state, self._swept_at = given, state, time.monotonic()
            self._took = self._swept_at - began

    def drop_stale(self, terms: Terms, now: float) -> None:
        """Those that have expired, or whose photo or burst has gone elsewhere."""
        kept = self._findings.kept.keys()
        photos = self._findings.photos(kept)
        self._findings.kept.drop(
            kept - {p.key for p in photos if terms.scope.covers(p.record, now)}
        )

    def find_unjudged(self, terms: Terms, now: float) -> None:
        """It reads every record."""
        judged = {key for key, one in self._findings.all().items() if one.stands(terms.basis, now)}
        for shard in self._store.shards:
            for _, user, stored in shard.scan_users():
                for photo_id, record in stored.records():
                    if terms.scope.covers(record, now) and (user, photo_id) not in judged:
                        self._backlog.add((user, photo_id))
