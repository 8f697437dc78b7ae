"""The published graph: writing a version, and reading a whole one."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from ..concepts.areas import Cuts
from ..concepts.graph import Concept, Graph
from ..concepts.method import Method
from .connection import as_dict
from .shard import Head, ShardStatus
from .store import Store, common_offsets


class Version(Struct, frozen=True, kw_only=True):
    number: int
    id: str
    predecessor: str
    """The id of the version before, or "". A break in this chain means that Redis was restored."""
    published_at: float
    method: Method
    photos: int
    cuts: Cuts
    offsets: dict[str, int]
    """For each "topic:partition", every event before this offset is in the version."""
    heads: list[Head]
    """The state of each shard that the version was computed from."""
    exact_cuts: bool
    exact_places: bool
    """Cuts and places may trail while events flow. Everything else is exact for the cuts."""


class Snapshot(Struct, frozen=True):
    version: Version
    concepts: dict[str, Concept]

    @property
    def graph(self) -> Graph:
        return Graph(self.version.photos, self.version.cuts, self.concepts)


class Fenced(Exception):
    """The lease or the last version is no longer this refresher's, so nothing was published."""


def publish(store: Store, token: str, version: Version, changes: dict[str, bytes | None]) -> None:
    """Publish a version as its difference from its predecessor: a concept's JSON, or None."""
    encoded = {tag: concept.decode() if concept else False for tag, concept in changes.items()}
    keys = [store.keys.lease, store.keys.version, store.keys.concepts]
    arguments = (msgspec.json.encode(version), msgspec.msgpack.encode(encoded))
    if not store.connection.run("publish", keys, token, version.predecessor, *arguments):
        raise Fenced


def read_version(store: Store) -> Version | None:
    stored = store.connection.call("get", store.keys.version)
    return msgspec.json.decode(stored, type=Version) if stored else None


def read_concept(store: Store, tag: str) -> Concept | None:
    stored = store.connection.call("hget", store.keys.concepts, tag)
    return msgspec.json.decode(stored, type=Concept) if stored else None


def read_encoded(store: Store) -> tuple[Version | None, dict[str, bytes]]:
    """The version and each of its concepts as JSON, from one instant."""
    version, concepts = store.connection.read(
        [("GET", store.keys.version), ("HGETALL", store.keys.concepts)]
    )
    return (
        msgspec.json.decode(version, type=Version) if version else None,
        {tag.decode(): concept for tag, concept in sorted(as_dict(concepts).items())},
    )


def read_snapshot(store: Store) -> Snapshot | None:
    version, encoded = read_encoded(store)
    concepts = {tag: msgspec.json.decode(text, type=Concept) for tag, text in encoded.items()}
    return Snapshot(version, concepts) if version else None


def is_current(version: Version, method: Method, statuses: Sequence[ShardStatus]) -> bool:
    """Is the version exactly the graph of what the shards hold?"""
    return (
        version.exact_cuts
        and version.exact_places
        and version.method == method
        and version.heads == [status.head for status in statuses]
        and version.offsets == common_offsets(statuses)
        and not any(status.erasing for status in statuses)
    )
