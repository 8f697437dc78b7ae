"""Short ways to make events, and to ask what the graph should be."""

import gzip
import itertools
import json
import time

import msgspec

from placegraph.concepts import batch
from placegraph.concepts.events import Delete, Erase, Photo, Stamp, Upload
from placegraph.concepts.method import Method
from placegraph.streams.events import parse_event

_clock = itertools.count(1_000_000)


def stamp(at=None):
    return Stamp(next(_clock) if at is None else at, 0, 0, 0)


def upload(user, id, tags="bridge", lat=1, lon=1, categories=(), at=None, image=None):
    photo = Photo(lat, lon, tuple(sorted(tags.split())), tuple(categories)) if tags else None
    return Upload(str(user), str(id), stamp(at), photo, image)


def delete(user, id, at=None):
    return Delete(str(user), str(id), stamp(at))


def erase(user, at=None):
    return Erase(str(user), stamp(at))


def row(user, id=1, tags=("bridge",), **fields):
    """An upload as a producer writes it."""
    return {"user": user, "id": id, "lat": 37.8, "lon": -122.4, "tags": list(tags), **fields}


def read_rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def parse_rows(rows):
    now = time.time_ns() // 1000
    return [
        parse_event(json.dumps(r).encode(), Stamp(now, 0, n, 0), 10) for n, r in enumerate(rows)
    ]


def graph_of(events, method=None):
    return batch.compute_graph(batch.live_photos(events), method or Method())


def assert_export_equals_batch(export, rows):
    expected = json.loads(msgspec.json.encode(graph_of(parse_rows(rows))))
    assert {name: export[name] for name in expected} == expected
