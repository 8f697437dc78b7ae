"""The graph as tables of pandas, and for networkx. Neither is imported until it is asked for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, get_args

from msgspec.structs import asdict

from ..concepts.errors import PlacegraphError
from ..concepts.graph import Place
from ..concepts.recognition.recognizer import Answer
from ..concepts.time.bursts import Burst

if TYPE_CHECKING:
    from networkx import DiGraph
    from pandas import DataFrame

    from .answers import Concept

Relation = Literal["representative", "within", "related"]

_MEANING = ("tag", "label", "role", "kind", "within")
_CONCEPT: tuple[str, ...] = (
    *_MEANING,
    "lat",
    "lon",
    "users",
    "photos",
    "months",
    "same_as",
    "aliases",
)
_CONCEPT += ("representatives", "geospatial", "locality", "visual", "uniformity", "classified")
_CONCEPT += ("categories", "description")
_PLACE = (*_MEANING, "lat", "lon", "spread_m", "users")
_ANSWER = ("tag", "label", "probability", "lat", "lon", "distance_m", "representative")
_MEASURES = {"representative": "similarity", "related": "users"}
_NUMBERS = ("lat", "lon", "distance_m")
"""These may be None throughout."""


def concepts(some: Iterable["Concept"]) -> "DataFrame":
    return _frame((asdict(one) | _position(*one.places[:1]) for one in some), _CONCEPT)


def places(some: Iterable["Concept"]) -> "DataFrame":
    rows = (
        asdict(concept) | asdict(place) | {"spread_m": round(place.spread_m)}
        for concept in some
        for place in concept.places
    )
    return _frame(sorted(rows, key=lambda row: -row["users"]), _PLACE)


def bursts(some: Iterable[Burst]) -> "DataFrame":
    frame = _frame(map(asdict, some), Burst.__struct_fields__)
    return frame.astype(dict.fromkeys(["start", "end"], "datetime64[ns]"))


def answers(some: Iterable[Answer]) -> "DataFrame":
    return _frame((asdict(one) | _position(one.place) for one in some), _ANSWER)


def edges(nodes: Mapping[str, "Concept"], relation: Relation) -> "DataFrame":
    rows = ({"source": a, "target": b, **data} for a, b, data in _edges(nodes, relation))
    return _frame(rows, ["source", "target", *filter(None, [_MEASURES.get(relation)])])


def network(nodes: Mapping[str, "Concept"], relation: Relation) -> "DiGraph[str]":
    from ..web.exports import node_values  # it brings shapely, which is slow to import

    graph: DiGraph[str] = _library("networkx").DiGraph()
    graph.add_nodes_from((tag, node_values(concept)) for tag, concept in nodes.items())
    graph.add_edges_from(_edges(nodes, relation))
    return graph


def _edges(
    nodes: Mapping[str, "Concept"], relation: Relation
) -> Iterator[tuple[str, str, dict[str, float]]]:
    if relation not in get_args(Relation):
        raise PlacegraphError(f"The relation is one of {get_args(Relation)}, not {relation!r}.")
    for tag, concept in nodes.items():
        for other, measure in _targets(concept, relation):
            if other in nodes:
                yield tag, other, {_MEASURES[relation]: measure} if relation in _MEASURES else {}


def _targets(concept: "Concept", relation: Relation) -> Iterable[tuple[str, float]]:
    match relation:
        case "representative":
            return zip(concept.representatives, concept.similarities, strict=True)
        case "related":
            return ((other.tag, other.users) for other in concept.related)
        case "within":
            return ((other, 1) for other in concept.within)


def _position(place: Place | None = None) -> dict[str, float]:
    return {"lat": place.lat, "lon": place.lon} if place else {}


def _frame(rows: Iterable[dict[str, Any]], columns: Sequence[str]) -> "DataFrame":
    frame: DataFrame = _library("pandas").DataFrame(list(rows), columns=list(columns))
    return frame.astype({name: float for name in _NUMBERS if name in columns})


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        raise ModuleNotFoundError(f"This needs {name}: pip install {name}", name=name) from None
