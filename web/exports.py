"""A version of the graph as a file, a piece at a time."""

import codecs
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from xml.etree import ElementTree

import antimeridian
import msgspec
import numpy as np
from msgspec.structs import asdict

from ..concepts.graph import Concept, Place
from ..concepts.steps.places import outline
from ..state.graph.public import Snapshot

_MEASURES = {
    "geospatial": "boolean",
    "visual": "boolean",
    "users": "long",
    "photos": "long",
    "locality": "double",
    "uniformity": "double",
}
_MEANINGS = ("label", "role", "same_as", "aliases", "kind", "within", "months")

_json = msgspec.json.encode


def as_json(snapshot: Snapshot) -> Iterator[bytes]:
    version = {k: v for k, v in asdict(snapshot.version).items() if k not in ("heads", "rules")}
    yield _json({"version": version.pop("number"), **version})[:-1] + b',"concepts":{'
    yield from _with_commas(_json(tag) + b":" + _json(c) for tag, c in snapshot.concepts.items())
    yield b"}}\n"


def as_geojson(snapshot: Snapshot) -> Iterator[bytes]:
    """A feature for each place. A concept that has none gets one without a geometry."""
    features = (
        {
            "type": "Feature",
            "geometry": place and _ellipse(place),
            "properties": {"tag": tag, **_columns(concept), **_place_columns(place)},
        }
        for tag, concept in snapshot.concepts.items()
        for place in concept.places or (None,)
    )
    yield b'{"type":"FeatureCollection","features":['
    yield from _with_commas(map(_json, features))
    yield b"]}\n"


def as_graphml(snapshot: Snapshot) -> Iterator[bytes]:
    yield b"<?xml version='1.0' encoding='utf-8'?>\n"
    yield b'<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    types = _MEASURES | {"lat": "double", "lon": "double"} | dict.fromkeys(_MEANINGS, "string")
    keys = [("node", *item) for item in types.items()]
    for owner, name, kind in [*keys, ("edge", "similarity", "double")]:
        yield _xml("key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind}, {}, 1)
    yield b'  <graph edgedefault="directed">\n'
    for tag, concept in snapshot.concepts.items():
        values = node_values(concept).items()
        texts = {name: v if isinstance(v, str) else str(v).lower() for name, v in values}
        yield _xml("node", {"id": tag}, texts)
    for tag, concept in snapshot.concepts.items():
        for other, similarity in zip(concept.representatives, concept.similarities, strict=True):
            yield _xml("edge", {"source": tag, "target": other}, {"similarity": str(similarity)})
    yield b"  </graph>\n</graphml>\n"


def node_values(concept: Concept) -> dict[str, str | float]:
    """Graph formats have no lists and no nulls."""
    values = {name: getattr(concept, name) for name in _MEASURES}
    for place in concept.places[:1]:
        values |= {"lat": place.lat, "lon": place.lon}
    return values | {name: text for name, text in _meanings(concept).items() if text}


def as_csv(snapshot: Snapshot) -> Iterator[bytes]:
    """A row for each concept, with its most used place.

    A tag or label begins with a letter or number, so no cell can be a formula. The mark at the
    start is what makes a spreadsheet read the file as UTF-8.
    """
    names = ["tag", *_MEASURES, "representatives", "categories", "lat", "lon", "place_users"]
    names += _MEANINGS
    yield codecs.BOM_UTF8 + _csv(names)
    for tag, concept in snapshot.concepts.items():
        row = {"tag": tag, **_columns(concept), **_place_columns(next(iter(concept.places), None))}
        yield _csv(map(row.get, names))


FORMATS: dict[str, Callable[[Snapshot], Iterator[bytes]]] = {
    "json": as_json,
    "geojson": as_geojson,
    "graphml": as_graphml,
    "csv": as_csv,
}


def _with_commas(items: Iterable[bytes]) -> Iterator[bytes]:
    return (b"," * bool(number) + item for number, item in enumerate(items))


def _xml(name: str, attributes: dict[str, str], data: Mapping[str, str], level: int = 2) -> bytes:
    element = ElementTree.Element(name, attributes)
    for key, text in data.items():
        ElementTree.SubElement(element, "data", key=key).text = text
    ElementTree.indent(element, level=level)
    return f"{'  ' * level}{ElementTree.tostring(element, 'unicode')}\n".encode()


def _csv(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode()


def _columns(concept: Concept) -> dict[str, Any]:
    return {name: getattr(concept, name) for name in _MEASURES} | {
        "representatives": " ".join(concept.representatives),
        "categories": " ".join(map(str, concept.categories)),
        **_meanings(concept),
    }


def _meanings(concept: Concept) -> dict[str, str | None]:
    values = ((name, getattr(concept, name)) for name in _MEANINGS)
    return {name: " ".join(map(str, v)) if isinstance(v, tuple) else v for name, v in values}


def _place_columns(place: Place | None) -> dict[str, Any]:
    return {"lat": place.lat, "lon": place.lon, "place_users": place.users} if place else {}


def _ellipse(place: Place) -> dict[str, Any]:
    """As RFC 7946 asks: anticlockwise, and cut at the antimeridian."""
    lat, lon = outline(place).T
    ring = np.column_stack([(lon + 180) % 360 - 180, lat]).round(7)
    polygon = {"type": "Polygon", "coordinates": [[*ring.tolist(), ring[0].tolist()]]}
    if np.ptp(ring[:, 0]) < 180:  # it crosses nothing, and asking the library is most of the cost
        return polygon
    return dict(antimeridian.fix_shape(polygon, fix_winding=False, great_circle=False))
