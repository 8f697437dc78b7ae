"""A copy on disk of what is published, taken a page at a time just after the moment."""

import time
from collections.abc import Iterator

import msgspec

from ...concepts.graph import Concept
from ...concepts.time.bursts import Burst
from ...machine.spill import Spill
from ...state.connection import FIELDS_A_READ
from ...state.graph.public import CHANGED_FIELD, VERSION_FIELD, Version
from ...state.graph.published import or_none, read_tags, read_version
from ...state.graph.standing import Differs, Standing, compare
from ...state.shard import Head, ShardStatus
from ...state.store import Store
from .moment import Moment

_SECONDS_FOR_A_VERSION = 10.0


def is_exact(version: Version | None, store: Store, statuses: list[ShardStatus]) -> bool:
    """Is it the whole graph of these shards' photos?"""
    ways = Differs.WRITES | Differs.RULES | Differs.CUTS | Differs.CONCEPTS
    return not compare(version, Standing.of_store(store, statuses)) & ways


class Copy:
    def __init__(self, store: Store, moment: Moment, before: Version | None) -> None:
        """`before` was read before the moment, so no later write can have got into it."""
        self._store, self._moment, self.settings = store, moment, store.settings
        self._statuses = [trail.status for trail in moment.trails]
        self._pages: Spill[dict[str, bytes]] = Spill()
        self._places: Spill[list[bytes]] = Spill()
        self._bursts: Spill[dict[bytes, bytes]] = Spill()
        self._model: Spill[bytes] = Spill()
        self.has_exact_places = True
        self.has_concepts = self._wait_for_a_version() and self._copy_concepts()
        self.is_of_the_moment = self.has_concepts and is_exact(before, store, self._statuses)
        if self.is_of_the_moment:
            self._copy_the_rest()
        self.version = read_version(store)
        self.is_of_the_moment &= self.version == before
        moment.drain()
        self.written_tags: set[str] = set()
        for write in (write for trail in moment.trails for write in trail.writes):
            self.written_tags.update(write.tags, write.amounts.tags)

    def concepts(self) -> Iterator[tuple[str, Concept | None]]:
        """None for one that cannot be decoded."""
        return ((tag, or_none(text, Concept)) for page in self._pages for tag, text in page.items())

    def places(self) -> set[str]:
        return {member.decode() for members in self._places for member in members}

    def bursts(self) -> dict[str, Burst | None]:
        (texts,) = self._bursts
        texts.pop(CHANGED_FIELD.encode(), None)
        return {key.decode(): or_none(text, Burst) for key, text in texts.items()}

    def model(self) -> bytes:
        return b"".join(self._model)

    def _has_the_moment(self, version: Version | None) -> bool:
        if version is None or version.rules != self.settings.rules:
            return False
        pairs = zip(version.heads, self._statuses, strict=False)
        return all(Head(*head) == at.head or head[0] > at.head.sequence for head, at in pairs)

    def _wait_for_a_version(self) -> bool:
        deadline = time.monotonic() + _SECONDS_FOR_A_VERSION
        while not self._has_the_moment(read_version(self._store)):
            if time.monotonic() > deadline or not self._store.has_refresher():
                return False
            self._moment.keep_up()
            time.sleep(0.05)
        return True

    def _copy_concepts(self) -> bool:
        """False if a page came from a version that says nothing of the moment."""
        call, key = self._store.connection.call, self._store.keys.graph
        tags = read_tags(self._store)
        for start in self._moment.paced(range(0, len(tags), FIELDS_A_READ)):
            some = tags[start : start + FIELDS_A_READ]
            stored, *texts = call("hmget", key, [VERSION_FIELD, *some])
            version = msgspec.json.decode(stored, type=Version) if stored else None
            if not (version and self._has_the_moment(version)):
                return False
            self.has_exact_places &= version.exact_places
            self._pages.append({t: x for t, x in zip(some, texts, strict=True) if x is not None})
        return True

    def _copy_the_rest(self) -> None:
        call, keys = self._store.connection.call, self._store.keys
        self._places.append(call("zrange", keys.places, 0, -1))
        self._bursts.append(call("hgetall", keys.bursts))
        self._model.append(call("hget", keys.recognition, "model") or b"")
