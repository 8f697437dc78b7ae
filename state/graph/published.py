"""The published graph from the inside: writing a version, and checking on the last one."""

import time
from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
from msgspec import Struct

from ...concepts.graph import Concept, Place
from ...concepts.recognition.model import Model, encode
from ...concepts.time.bursts import Burst
from ..client import as_dict
from ..reader import GraphReader, decoded
from ..store import Store
from .public import (
    CHANGED_FIELD,
    CURRENT_FIELD,
    FEED_LENGTH,
    GEO_LATITUDE_LIMIT,
    VERSION_FIELD,
    BurstChange,
    Change,
    Snapshot,
    Version,
)

T = TypeVar("T")


class Fenced(Exception):
    """The lease or the last version is no longer this refresher's, so nothing was published."""


class Publication(Struct, kw_only=True):
    """The argument of publish.lua."""

    token: str
    number: int
    id: str
    predecessor: str
    offsets: dict[str, str]
    """They become the high-water mark. As text, which Lua cannot round."""
    fields: dict[str, str | bool]
    """For the graph's hash. False deletes."""
    old_places: list[str] | None
    """None clears them all."""
    places: dict[str, tuple[float, float]]
    bursts: dict[str, str | bool]
    changes: str
    burst_changes: str
    feed_length: int


def publish(
    store: Store,
    token: str,
    new: Snapshot,
    changes: Sequence[Change],
    before: Mapping[str, Concept] | None,
    model: Model | None = None,
    bursts: Sequence[tuple[BurstChange, Burst | None]] = (),
) -> None:
    """Write what has changed. Without the concepts `before`, the index of places is made anew."""
    version, tags = new.version, [change.tag for change in changes]
    fields: dict[str, str | bool] = {
        tag: tag in new.concepts and _json(new.concepts[tag]) for tag in tags
    }
    if before is not None:
        tags = [tag for tag in tags if _places(before, tag) != _places(new.concepts, tag)]
    publication = Publication(
        token=token,
        number=version.number,
        id=version.id,
        predecessor=version.predecessor,
        offsets={partition: str(offset) for partition, offset in version.offsets.items()},
        fields=fields | {VERSION_FIELD: _json(version), CURRENT_FIELD: _json(version.published_at)},
        old_places=None if before is None else list(place_index(before, tags)),
        places=place_index(new.concepts, list(new.concepts) if before is None else tags),
        bursts={change.id: _json(burst) if burst else False for change, burst in bursts}
        | ({CHANGED_FIELD: version.id} if bursts else {}),
        changes=_json(changes),
        burst_changes=_json([change for change, _ in bursts]),
        feed_length=FEED_LENGTH,
    )
    names = store.keys
    keys = [names.lease, names.graph, names.places, names.changes, names.entropy]
    keys += [names.high_water, names.recognition, names.bursts, names.absent]
    # The client copies bytes twice, and a view not at all.
    graph = memoryview(msgspec.msgpack.encode(publication))
    packed = memoryview(encode(model) if model else b"")
    if not store.connection.run("publish", keys, graph, packed):
        raise Fenced


def publish_entropies(store: Store, entropies: Mapping[str, float]) -> None:
    """Replace them all. publish.lua removes that of a concept which retires."""
    texts = msgspec.msgpack.encode({tag: f"{bits:.3f}" for tag, bits in entropies.items()})
    keys = [store.keys.graph, store.keys.entropy, store.keys.absent]
    store.connection.run("entropy", keys, texts)


def place_index(
    concepts: Mapping[str, Concept], tags: Sequence[str]
) -> dict[str, tuple[float, float]]:
    """Members of the GEO set, which takes no latitude near a pole."""
    return {
        f"{tag}#{number}": (max(-GEO_LATITUDE_LIMIT, min(GEO_LATITUDE_LIMIT, place.lat)), place.lon)
        for tag in tags
        for number, place in enumerate(_places(concepts, tag))
    }


def _places(concepts: Mapping[str, Concept], tag: str) -> tuple[Place, ...]:
    return concepts[tag].places if tag in concepts else ()


def note_current(store: Store) -> None:
    store.connection.call("hset", store.keys.graph, CURRENT_FIELD, _json(time.time()))


def has_model(store: Store) -> bool:
    return bool(store.connection.call("hexists", store.keys.recognition, "model"))


def read_version(store: Store) -> Version | None:
    stored = store.connection.call("hget", store.keys.graph, VERSION_FIELD)
    return msgspec.json.decode(stored, type=Version) if stored else None


class Published(Struct, frozen=True):
    """All that is published, from one instant, however damaged it may be."""

    version: Version | None
    concepts: dict[str, Concept | None]
    """None for one that cannot be decoded."""
    places: set[str]
    model: bytes | None
    bursts: dict[str, Burst | None]


def read_published(store: Store) -> Published:
    keys = store.keys
    flat, members, model, bursts = store.connection.read(
        [
            ("HGETALL", keys.graph),
            ("ZRANGE", keys.places, 0, -1),
            ("HGET", keys.recognition, "model"),
            ("HGETALL", keys.bursts),
        ]
    )
    fields = {name.decode(): value for name, value in sorted(as_dict(flat).items())}
    version = fields.pop(VERSION_FIELD, None)
    fields.pop(CURRENT_FIELD, None)
    return Published(
        msgspec.json.decode(version, type=Version) if version else None,
        {tag: or_none(text, Concept) for tag, text in fields.items()},
        {member.decode() for member in members},
        model,
        {
            key.decode(): or_none(text, Burst)
            for key, text in as_dict(bursts).items()
            if key != CHANGED_FIELD.encode()
        },
    )


def read_snapshot(store: Store) -> Snapshot | None:
    return GraphReader(store.connection.client, store.prefix).snapshot()


def read_described(store: Store, tag: str) -> dict[str, Concept]:
    """The concept, if it is published, with those that describing it takes, from one version."""
    tags = [tag]
    while True:
        texts = store.connection.call("hmget", store.keys.graph, tags)
        found = {t: decoded(text, Concept) for t, text in zip(tags, texts, strict=True) if text}
        around = list(found[tag].within if tag in found else ())
        around += [alias for one in around if one in found for alias in found[one].aliases]
        if not (more := set(around).difference(tags)):
            return found
        tags += more


def read_tags(store: Store) -> list[str]:
    """Those of all the concepts, in order."""
    fields = {name.decode() for name in store.connection.call("hkeys", store.keys.graph)}
    return sorted(fields - {VERSION_FIELD, CURRENT_FIELD})


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def or_none(text: bytes, kind: type[T]) -> T | None:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.DecodeError:
        return None
