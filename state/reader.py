"""A local copy of the published graph that follows the change feed.

    reader = GraphReader.connect("redis://localhost:6379")
    for update in reader.follow():
        print(update.snapshot.concepts["bridge"].represents)

It uses the public keys only, so a read-only ACL is enough.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self, TypeVar

import msgspec
from msgspec import Struct

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.graph import Concept
from ..concepts.recognition.model import Model, decode
from ..concepts.recognition.recognizer import Recognizer
from ..concepts.time.bursts import Burst, strongest_first
from .client import make_client, translated_errors
from .graph.public import (
    CHANGED_FIELD,
    CURRENT_FIELD,
    VERSION_FIELD,
    BurstChange,
    Change,
    Snapshot,
    Version,
)
from .keys import DEFAULT_PREFIX, GraphKeys

T = TypeVar("T")


class Update(Struct, frozen=True):
    snapshot: Snapshot
    changes: list[Change] | None
    """Since the last update, oldest first. None if it had to start again from a snapshot."""
    bursts: tuple[BurstChange, ...] = ()


class GraphReader:
    def __init__(self, client: Any, prefix: str = DEFAULT_PREFIX) -> None:
        """`client` is a redis-py client that returns bytes."""
        self.current: Snapshot | None = None
        """Replaced whole by each update, and never changed, so other threads may read it."""
        self._client = client
        self._model: tuple[bytes | None, Model | None] = None, None
        self._bursts: tuple[bytes | None, list[Burst]] = None, []
        self._keys = GraphKeys(prefix)

    @classmethod
    def connect(cls, url: str, prefix: str = DEFAULT_PREFIX) -> Self:
        return cls(make_client(url), prefix)

    def snapshot(self) -> Snapshot | None:
        """The whole graph as it is now, or None if nothing is published."""
        with translated_errors():
            fields = self._client.hgetall(self._keys.graph)
        version = fields.pop(VERSION_FIELD.encode(), None)
        fields.pop(CURRENT_FIELD.encode(), None)
        concepts = {tag.decode(): decoded(fields.pop(tag), Concept) for tag in sorted(fields)}
        return Snapshot(msgspec.json.decode(version, type=Version), concepts) if version else None

    def version(self) -> Version | None:
        """The newest, without its concepts."""
        with translated_errors():
            return self._fetch([])[0]

    def known_current_at(self) -> float | None:
        """When the graph was last known to cover everything in the store, in Unix seconds."""
        with translated_errors():
            seconds = self._client.hget(self._keys.graph, CURRENT_FIELD)
        return float(seconds) if seconds else None

    def entropy(self, tag: str) -> float | None:
        """The concept's image-region entropy in bits, if it is measured. It is in no version."""
        with translated_errors():
            bits = self._client.hget(self._keys.entropy, tag)
        return float(bits) if bits else None

    def bursts(self) -> list[Burst]:
        """The newest version's, the strongest first. They are fetched only when some changed."""
        with translated_errors():
            if self._client.hget(self._keys.bursts, CHANGED_FIELD) != self._bursts[0]:
                fields = self._client.hgetall(self._keys.bursts)
                changed = fields.pop(CHANGED_FIELD.encode(), None)
                bursts = (decoded(text, Burst) for text in fields.values())
                self._bursts = changed, strongest_first(bursts)
        return self._bursts[1]

    def recognition_model(self) -> Model:
        """The newest. It is fetched only when it has changed, and goes with any version near it."""
        known_id, model = self._model
        with translated_errors():
            if model is None or self._client.hget(self._keys.recognition, "id") not in (
                known_id,
                None,
            ):
                model_id, packed = self._client.hmget(self._keys.recognition, ["id", "model"])
                self._model = _, model = model_id, decode(packed) if packed else None
        if model is None:
            raise PlacegraphError(
                "This graph was published by an earlier release, and has no recognition model. "
                "Start a worker, or run `placegraph verify`."
            )
        return model

    def recognizer(self, snapshot: Snapshot) -> Recognizer:
        return Recognizer(snapshot.concepts, snapshot.version.method, self.recognition_model())

    def poll(self) -> Update | None:
        """Bring `current` up to date. None if there is nothing new.

        While Redis has no graph at all, as after it lost its data, the last one is kept.
        """
        with translated_errors():
            version, _ = self._fetch([])
            if version is None or (self.current and self.current.version.id == version.id):
                return None
            update = self._follow_feed(self.current, version) if self.current else None
        if update is None and (snapshot := self.snapshot()):
            update = Update(snapshot, None)
        self.current = update.snapshot if update else self.current
        return update

    def follow(self, interval: float = 0.25) -> Iterator[Update]:
        """Each update as it comes, for ever. It waits out outages."""
        while True:
            with suppress(Outage):
                if update := self.poll():
                    yield update
            time.sleep(interval)

    def _follow_feed(self, start: Snapshot, target: Version) -> Update | None:
        """None if the feed does not lead there: it was trimmed, or Redis was restored."""
        concepts, changes, reached = dict(start.concepts), [], start.version
        fetched: list[str] = []
        bursts: list[BurstChange] = []
        while reached.id != target.id:
            if (entries := self._entries_between(reached, target)) is None:
                return None
            changes += (more := _listed(entries, b"changes", list[Change]))
            bursts += _listed(entries, b"bursts", list[BurstChange])
            reached = target
            # What was fetched along with `target` is already of that version.
            if not (tags := list({change.tag for change in more}.difference(fetched))):
                break
            newest, texts = self._fetch(fetched := tags)
            if newest is None:
                return None
            target = newest
            for tag, text in zip(tags, texts, strict=True):
                if text:
                    concepts[tag] = decoded(text, Concept)
                else:
                    concepts.pop(tag, None)
        return Update(Snapshot(reached, concepts), changes, tuple(bursts))

    def _entries_between(self, old: Version, new: Version) -> list[dict[bytes, bytes]] | None:
        entries, last = [], old.id
        for _, entry in self._client.xrange(self._keys.changes, old.number + 1, new.number):
            if entry[b"predecessor"].decode() != last:
                return None
            last = entry[b"id"].decode()
            entries.append(entry)
        return entries if last == new.id else None

    def _fetch(self, tags: list[str]) -> tuple[Version | None, list[bytes | None]]:
        version, *texts = self._client.hmget(self._keys.graph, [VERSION_FIELD, *tags])
        return msgspec.json.decode(version, type=Version) if version else None, texts


def _listed(entries: list[dict[bytes, bytes]], field: bytes, kind: type[list[T]]) -> list[T]:
    lists = (msgspec.json.decode(entry.get(field, b"[]"), type=kind) for entry in entries)
    return [change for changes in lists for change in changes]


def decoded(text: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError as error:
        raise PlacegraphError(
            f"A {kind.__name__.lower()} is damaged ({error}). Run `placegraph verify --repair`."
        ) from None
