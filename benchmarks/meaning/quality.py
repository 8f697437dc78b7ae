"""How right the meanings are: on model-labelled samples, official names, and planted edges."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from placegraph.concepts.batch import compute_graph
from placegraph.concepts.events import Photo
from placegraph.concepts.graph import Concept, Graph
from placegraph.concepts.method import Method
from speed.generator import Year
from speed.rig import table
from support.events import graph_of, parse_rows, read_rows

from .truth import LEAST_USERS, Verdict, judge, read_labels, words

FILES = {"parks": "parks.jsonl.gz", "world": "world/classified.jsonl", "lyon": "lyon.jsonl.gz"}

KINDS_OF_CLASS = {
    "Arch": {"arch", "bridge"},
    "Area": {"desert", "dune field", "national monument", "national park"},
    "Bay": {"bay", "cove", "national park"},
    "Bench": {"mesa"},
    "Bend": {"national park"},
    "Civil": {"county", "city", "town", "township", "village"},
    "Crater": {"crater", "volcano"},
    "Falls": {"waterfall"},
    "Island": {"island"},
    "Lake": {"lake"},
    "Pillar": {"rock formation"},
    "Populated Place": {"city", "town", "village"},
    "Range": {"mountain range"},
    "Reservoir": {"reservoir", "lake"},
    "Ridge": {"ridge"},
    "Stream": {"creek", "river"},
    "Summit": {"mountain", "volcano", "mesa", "butte", "hill", "rock formation"},
    "Swamp": {"marsh"},
    "Valley": {"valley", "canyon"},
    "Woods": {"forest", "grove"},
}
"""Which of our kinds agree with each class of the US Geological Survey."""


@cache
def _graph(file: Path) -> Graph:
    return graph_of(parse_rows(read_rows(file)))


def run(data: Path, part: str = "final") -> None:
    verdicts = {
        name: [
            v for row in read_labels(name, part) for v in judge(row, _graph(data / file).concepts)
        ]
        for name, file in FILES.items()
    }
    verdicts["all three"] = [verdict for theirs in verdicts.values() for verdict in theirs]
    verdicts["park-features"] = list(_official(data, _graph(data / FILES["parks"]).concepts))
    cells = {name: _cells(theirs) for name, theirs in verdicts.items()}
    table(
        f"Meaning, on the part `{part}`: right when given; given when one exists",
        ["", *cells],
        ([field, *(one.get(field, "") for one in cells.values())] for field in cells["parks"]),
    )
    edges = _graph(data / FILES["world"]).edges
    print(f"\nWorld's {len(edges)} edges: {', '.join(f'{a} → {b}' for a, b in edges)}")


run_tuning = partial(run, part="tune")


def _official(data: Path, concepts: Mapping[str, Concept]) -> Iterator[Verdict]:
    for line in (data / "park-features.jsonl").read_text(encoding="utf-8").splitlines():
        feature = json.loads(line)
        tag, concept = feature["tag"], concepts.get(feature["tag"])
        if concept and concept.users >= LEAST_USERS:
            is_right = words(concept.label) == words(feature["name"])
            yield Verdict("label", tag, concept.label, is_right, True)
            yield Verdict("role", tag, concept.role, concept.role == "name", True)
            is_right = concept.kind in KINDS_OF_CLASS[feature["class"]]
            yield Verdict("kind", tag, concept.kind, is_right, True)


def _cells(verdicts: Iterable[Verdict]) -> dict[str, str]:
    by_field = defaultdict(list)
    for verdict in verdicts:
        by_field[verdict.field].append(verdict)
    return {
        field: _share([v.is_right for v in theirs if v.given])
        + "; "
        + _share([bool(v.given) for v in theirs if v.is_owed])
        for field, theirs in by_field.items()
    }


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.2f} of {len(outcomes)}" if outcomes else "none"


def run_planted(_: Path) -> None:
    year = Year()
    photos = [
        (
            u["user"],
            Photo(
                *(round(u[n] * 1e6) for n in ("lat", "lon")),
                tuple(sorted(u["tags"])),
                tuple(u["categories"]),
            ),
        )
        for u in year.uploads()
    ]
    concepts = compute_graph(photos, Method()).concepts
    planted = {
        tag: themed
        for tag, themed in year.themes_of_spots().items()
        if tag in concepts and concepts[tag].geospatial and concepts[tag].visual
    }
    edges = [(tag, other) for tag in planted for other in concepts[tag].representatives]
    found = [themed[0] in concepts[tag].representatives for tag, themed in planted.items()]
    rows = {
        "spots that have an edge to the main word of their theme": found,
        "their edges that lead to some word of their theme": [b in planted[a] for a, b in edges],
    }
    table(
        "Planted edges on the year", ["", ""], ([name, _share(one)] for name, one in rows.items())
    )
