"""Short ways to make events, and to ask what the graph should be."""

import gzip
import itertools
import json
import time

import msgspec
from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.events import FILE_PARTITION, Basis, Delete, Erase, Photo, Stamp, Upload
from placegraph.concepts.method import Method
from placegraph.events.parsing import parse_event

_clock = itertools.count(1_000_000)


def stamp(at=None):
    return Stamp(next(_clock) if at is None else at, 0, 0, 0)


def produced(event, offset, partition=0, basis=Basis.STREAM):
    """The event without `updated`, at this place in a topic. Its time is its producer's clock."""
    return replace(event, stamp=Stamp(event.stamp.micros, partition, offset, 1, 7, basis))


def from_file(run, *events):
    """The events as undated rows, read by one run of `ingest`."""
    return [
        replace(event, stamp=Stamp(10**12 + run, FILE_PARTITION, run, line, basis=Basis.UNDATED))
        for line, event in enumerate(events)
    ]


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
    return batch.compute_graph(history.live_photos(events), method or Method())


def assert_export_equals_batch(export, rows, more_events=()):
    graph = graph_of([*parse_rows(rows), *more_events], Method(edges=export["edges"]))
    expected = json.loads(msgspec.json.encode(graph))
    assert {name: export[name] for name in expected} == expected
