"""What is published against the graph of the photos.

All of it can be compared only if an exact version is of the moment itself. Otherwise the version is
a later one, and vouches for the counts, and perhaps the places, of the tags not written since.
"""

import math
from collections.abc import Iterator
from typing import Any

import msgspec

from ...concepts.bulk.counting import median_cuts
from ...concepts.bulk.graph import BulkGraph, Concepts
from ...concepts.errors import PlacegraphError
from ...concepts.graph import Concept, published_cuts
from ...concepts.recognition import model
from ...concepts.steps.areas import Cuts
from ...state.graph.published import place_index
from ...state.store import Store
from ..bursts import Bursts
from ..changes import find_burst_changes
from .findings import Findings
from .published import Copy

Fields = tuple[str, ...]

_COUNTED: Fields = ("users", "photos", "area_users", "locality", "geospatial")
_COUNTED += ("classified", "uniformity", "visual", "categories")


class GraphCheck:
    def __init__(self, store: Store, copy: Copy, graph: BulkGraph, findings: Findings) -> None:
        self._keys, self._settings = store.keys, copy.settings
        self._copy, self._graph, self._findings = copy, graph, findings

    def run(self, cuts: Cuts) -> int:
        """Returns the number of concepts. `cuts` are those that the counters follow."""
        return len(self._compare_all() if self._copy.is_of_the_moment else self._compare_some(cuts))

    def _compare_all(self) -> Concepts:
        graph, version = self._graph, self._copy.version
        cuts = median_cuts(graph, self._settings.method.splits)
        for what, expected in (("photos", graph.photos), ("cuts", published_cuts(cuts))):
            if (found := getattr(version, what)) != expected:
                self._findings.add(self._keys.graph, what, found, expected)
        concepts = graph.concepts(cuts, self._settings.blocklist)
        self._compare_concepts(concepts, Concept.__struct_fields__, set())
        self._compare_places(concepts)
        self._compare_bursts()
        self._compare_model(concepts)
        return concepts

    def _compare_some(self, cuts: Cuts) -> Concepts:
        copy, skip = self._copy, self._findings.skip
        concepts = self._graph.judged(cuts, self._settings.blocklist)
        if not copy.has_concepts:
            skip("the published graph, which no refresher brought up to date in time")
            return concepts
        if copy.has_exact_places:
            self._graph.place(concepts)
        fields = _COUNTED + ("places",) * copy.has_exact_places
        self._compare_concepts(concepts, fields, copy.written_tags)
        if written := len(copy.written_tags & concepts.keys()):
            skip(f"{written:,} of the {len(concepts):,} concepts, which were being written")
        trailing = "related concepts, edges, meanings, bursts, the recognition model"
        skip(f"{'places, ' * (not copy.has_exact_places)}{trailing} and the index of places")
        return concepts

    def _compare_concepts(self, right: Concepts, fields: Fields, skipped: set[str]) -> None:
        missing = right.keys() - skipped
        for tag, concept in self._copy.concepts():
            missing.discard(tag)
            if tag in skipped:
                continue
            if tag not in right:
                self._findings.add(f"concept {tag}", "published", True, False)
            elif concept != right[tag]:
                for difference in _unequal(concept, right[tag], fields):
                    self._findings.add(f"concept {tag}", *difference)
        for tag in sorted(missing):
            self._findings.add(f"concept {tag}", "published", False, True)

    def _compare_places(self, concepts: Concepts) -> None:
        found = self._copy.places()
        for member in sorted(found ^ place_index(concepts, list(concepts)).keys()):
            self._findings.add(self._keys.places, member, member in found, member not in found)

    def _compare_bursts(self) -> None:
        bursts, found = Bursts(self._graph.tables, self._graph.workspace.tidy), self._copy.bursts()
        bursts.update(self._settings.blocklist, math.inf)
        for change, burst in find_burst_changes(found, bursts.by_id):
            self._findings.add(self._keys.bursts, change.id, found.get(change.id), burst)

    def _compare_model(self, concepts: Concepts) -> None:
        right = self._graph.model(concepts)
        try:
            fields = list(model.differences(right, model.decode(self._copy.model())))
        except PlacegraphError:
            fields = ["model"]
        for field in fields:
            self._findings.add(self._keys.recognition, field, "something else", "as learnt")


def _unequal(
    concept: Concept | None, right: Concept, fields: Fields
) -> Iterator[tuple[str, object, object]]:
    found, expected = msgspec.to_builtins(concept) or {}, msgspec.to_builtins(right)
    for field in fields:
        if not _agrees(found.get(field), expected[field]):
            yield field, found.get(field), expected[field]


def _agrees(found: Any, expected: Any) -> bool:
    """Equal, but for the last digits of a float, which another machine may round otherwise."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            _agrees(found[k], expected[k]) for k in found
        )
    if isinstance(found, tuple) and isinstance(expected, tuple):
        return len(found) == len(expected) and all(map(_agrees, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=2e-6)
    return bool(found == expected)
