"""A version of the graph as a file."""

import csv
import io
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

import antimeridian
import msgspec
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


def as_json(snapshot: Snapshot) -> bytes:
    version = {k: v for k, v in asdict(snapshot.version).items() if k not in ("heads", "rules")}
    fields = {"version": version.pop("number"), **version, "concepts": snapshot.concepts}
    return msgspec.json.encode(fields) + b"\n"


def as_geojson(snapshot: Snapshot) -> bytes:
    """A feature for each place. A concept that has none gets one without a geometry."""
    features = [
        {
            "type": "Feature",
            "geometry": place and _ellipse(place),
            "properties": {"tag": tag, **_columns(concept), **_place_columns(place)},
        }
        for tag, concept in snapshot.concepts.items()
        for place in concept.places or (None,)
    ]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features}) + b"\n"


def as_graphml(snapshot: Snapshot) -> bytes:
    add = ElementTree.SubElement
    root = ElementTree.Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    types = _MEASURES | {"lat": "double", "lon": "double"} | dict.fromkeys(_MEANINGS, "string")
    keys = [("node", *item) for item in types.items()]
    for owner, name, kind in [*keys, ("edge", "similarity", "double")]:
        add(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})
    graph = add(root, "graph", edgedefault="directed")
    for tag, concept in snapshot.concepts.items():
        node = add(graph, "node", id=tag)
        values = {name: getattr(concept, name) for name in _MEASURES}
        for place in concept.places[:1]:
            values |= {"lat": place.lat, "lon": place.lon}
        for name, value in values.items():
            add(node, "data", key=name).text = str(value).lower()
        for name, text in _meanings(concept).items():
            if text:
                add(node, "data", key=name).text = text
    for tag, concept in snapshot.concepts.items():
        for other, similarity in zip(concept.representatives, concept.similarities, strict=True):
            edge = add(graph, "edge", source=tag, target=other)
            add(edge, "data", key="similarity").text = str(similarity)
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def as_csv(snapshot: Snapshot) -> bytes:
    """A row for each concept, with its most used place.

    A tag or label begins with a letter or number, so no cell can be a formula. The mark at the
    start is what makes a spreadsheet read the file as UTF-8.
    """
    text = io.StringIO()
    names = ["tag", *_MEASURES, "representatives", "categories", "lat", "lon", "place_users"]
    names += _MEANINGS
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    for tag, concept in snapshot.concepts.items():
        writer.writerow(
            {"tag": tag, **_columns(concept), **_place_columns(next(iter(concept.places), None))}
        )
    return text.getvalue().encode("utf-8-sig")


FORMATS: dict[str, Callable[[Snapshot], bytes]] = {
    "json": as_json,
    "geojson": as_geojson,
    "graphml": as_graphml,
    "csv": as_csv,
}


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
    ring = [
        (round((lon + 180) % 360 - 180, 7), round(lat, 7)) for lat, lon in outline(place).tolist()
    ]
    polygon = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}
    return dict(antimeridian.fix_shape(polygon, fix_winding=False, great_circle=False))
