"""What a process now judges, and with what. It follows the bursts and `roads learn`."""

import hashlib
from typing import NamedTuple

from ..state.reader import GraphReader
from ..state.store import Store
from .learnt import Learnt, read_learnt
from .scope import Scope


class Terms(NamedTuple):
    scope: Scope
    learnt: Learnt | None = None
    basis: str = ""
    """It changes whenever an upload's finding may."""


class TermsReader:
    def __init__(self, store: Store, scope: Scope) -> None:
        self.current = Terms(scope)
        """Replaced whole, so other threads may read it."""
        self._store = store
        self._reader = GraphReader(store.connection.client, store.prefix)

    def refresh(self, now: float) -> None:
        scope = self.current.scope.with_bursts(self._reader.bursts(), now)
        learnt = None if scope.is_empty else read_learnt(self._store.facts)
        given = repr((learnt, sorted(scope.flood_tags), scope.seconds))
        self.current = Terms(scope, learnt, hashlib.sha256(given.encode()).hexdigest()[:8])
