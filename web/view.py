"""One version of the graph, and what the routes derive from it."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import Any, Generic, TypeVar, cast

from ..concepts.atlas import Atlas
from ..concepts.descriptions import describe, label_of
from ..concepts.errors import PlacegraphError
from ..concepts.recognition.model import Model
from ..concepts.recognition.recognizer import Recognizer
from ..concepts.search import Search
from ..state.graph.public import Snapshot

_NEWEST = 4
_IN_USE_SECONDS = 30

T = TypeVar("T")


class _Derived(Generic[T]):
    """A cached property that notes when it was last asked for."""

    def __init__(self, derive: Callable[["View"], T]) -> None:
        self._derive, self._lock = derive, Lock()

    def __get__(self, view: "View", _: type) -> T:
        view.asked_at[self] = time.monotonic()
        return self.of(view)

    def of(self, view: "View") -> T:
        if self not in view.derived:
            with self._lock:  # requests come in bunches
                if self not in view.derived:
                    view.derived[self] = self._derive(view)
        return cast(T, view.derived[self])


class View:
    def __init__(self, snapshot: Snapshot, model: Model | PlacegraphError) -> None:
        self.model = model
        self.version = snapshot.version
        self.concepts = snapshot.concepts
        self.totals = snapshot.totals
        self.newest: list[str] = []
        """The last listed concepts to appear while this server watched, the latest first."""
        self.derived: dict[_Derived[Any], object] = {}
        self.asked_at: dict[_Derived[Any], float] = {}

    def derive_like(self, other: "View", now: float) -> None:
        """Have ready what is in use, so that few requests wait for the whole graph."""
        tags = [*sorted(self.concepts.keys() - other.concepts.keys()), *other.newest]
        kept = (tag for tag in tags if tag in self.concepts and self.concepts[tag].is_listed)
        self.newest = list(islice(kept, _NEWEST))
        for part, asked_at in other.asked_at.copy().items():
            if now - asked_at < _IN_USE_SECONDS:
                with suppress(PlacegraphError):  # the request is told
                    part.of(self)
        self.asked_at = other.asked_at

    @_Derived
    def recognizer(self) -> Recognizer:
        if isinstance(self.model, PlacegraphError):
            raise PlacegraphError(str(self.model))
        return Recognizer(self.concepts, self.version.method, self.model)

    @_Derived
    def by_users(self) -> list[str]:
        return sorted(sorted(self.concepts), key=lambda tag: -self.concepts[tag].users)

    @_Derived
    def listed(self) -> list[str]:
        return [tag for tag in self.by_users if self.concepts[tag].is_listed]

    @_Derived
    def search(self) -> Search:
        return Search(self.concepts)

    @_Derived
    def atlas(self) -> Atlas:
        return Atlas(self.concepts)

    @_Derived
    def inside(self) -> dict[str, list[str]]:
        """For each container, the listed concepts that lie in it, the most used first."""
        inside: dict[str, list[str]] = {}
        for tag in self.listed:
            for around in self.concepts[tag].within:
                inside.setdefault(around, []).append(tag)
        return inside

    def named(self, tag: str) -> dict[str, str]:
        label, description = label_of(tag, self.concepts), describe(tag, self.concepts)
        return {"tag": tag, "label": label, "description": description}
