"""Related concepts and the paper's step 3, kept current for the cost of what changed.

representatives.py states the rules. A concept's representatives depend only on the features and
parents of itself and its ancestors, so a change to either is passed down to the descendants.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from msgspec.structs import replace

from ..graph import Concept, Related
from ..method import Method
from .partners import Partners
from .representatives import Rank, rank, reachable, topmost_alike


class Links:
    def __init__(self, partners: Partners, method: Method) -> None:
        self._partners, self._method = partners, method
        self._related: dict[str, tuple[Related, ...]] = {}
        self._features: dict[str, int] = {}
        """Of the visual concepts, with a bit for each category."""
        self._ranks: dict[str, Rank] = {}
        self._parents: dict[str, set[str]] = defaultdict(set)
        self._children: dict[str, set[str]] = defaultdict(set)
        self._representatives: dict[str, tuple[str, ...]] = {}
        """Of every concept that is geospatial and visual."""
        self._represents: dict[str, set[str]] = defaultdict(set)

        # Work for the next call of `relink`.
        self._to_compare: dict[str, set[str]] = defaultdict(set)
        self._disturbed: set[str] = set()

    def set_concept(self, tag: str, concept: Concept | None) -> None:
        """Take in a new verdict on a tag that `partners` follows. None retires it."""
        self._partners.set_concept(tag, concept is not None)
        has_edges = concept and concept.visual and self._method.edges == "paper"
        features = sum(1 << c for c in concept.categories) if concept and has_edges else 0
        if features != self._features.get(tag, 0):
            self._features[tag] = features
            others = self._partners.of(tag), self._parents[tag], self._children[tag]
            self._to_compare[tag].update(*others)
            self._disturbed.add(tag)
        if concept and features and rank(tag, concept) != self._ranks.get(tag):
            self._ranks[tag] = rank(tag, concept)
            self._to_compare[tag].update(self._parents[tag], self._children[tag])
        is_candidate = bool(concept and features and concept.geospatial)
        if is_candidate != (tag in self._representatives):
            self._disturbed.add(tag)

    def relink(self, concepts: Mapping[str, Concept]) -> set[str]:
        """Work through what was taken in. Returns the tags whose links may have changed."""
        partners, changed = self._partners, set()
        while partners.to_rank:
            tag = partners.tags[slot := partners.to_rank.pop()]
            if (related := partners.rank(slot) if tag in concepts else ()) != self._related.get(
                tag
            ):
                self._related[tag] = related
                changed.add(tag)
        for first, second in partners.crossed if self._method.edges == "paper" else ():
            for a, b in zip(first.tolist(), second.tolist(), strict=True):
                self._to_compare[partners.tags[a]].add(partners.tags[b])
        partners.crossed.clear()
        while self._to_compare:
            self._orient(*self._to_compare.popitem())
        for tag in self._disturbed | reachable(self._disturbed, self._children):
            concept = concepts.get(tag)
            changed |= self._represent(tag, bool(concept and concept.geospatial and concept.visual))
        self._disturbed.clear()
        return changed

    def linked(self, tag: str, concept: Concept) -> Concept:
        representatives = self._representatives.get(tag, ())
        return replace(
            concept,
            representatives=representatives,
            similarities=tuple(self._similarity(tag, other) for other in representatives),
            represents=tuple(sorted(self._represents.get(tag, ()))),
            related=self._related.get(tag, ()),
        )

    def _orient(self, tag: str, others: set[str]) -> None:
        partners = self._partners.of(tag)
        for other in others:
            is_linked = other in partners and self._is_similar(tag, other)
            if is_linked or other in self._parents[tag] or other in self._children[tag]:
                is_lower = self._ranks[tag] < self._ranks[other]
                self._set_parent(tag, other, is_linked and is_lower)
                self._set_parent(other, tag, is_linked and not is_lower)

    def _set_parent(self, child: str, parent: str, wanted: bool) -> None:
        if wanted != (parent in self._parents[child]):
            self._parents[child] ^= {parent}
            self._children[parent] ^= {child}
            self._disturbed.add(child)

    def _represent(self, tag: str, is_candidate: bool) -> set[str]:
        before = set(self._representatives.pop(tag, ()))
        if is_candidate:
            found = topmost_alike(tag, self._parents, partial(self._is_similar, tag))
            self._representatives[tag] = found
        changed = before.symmetric_difference(self._representatives.get(tag, ()))
        for representative in changed:
            self._represents[representative] ^= {tag}
        return changed | {tag}

    def _similarity(self, a: str, b: str) -> float:
        shared = self._features.get(a, 0) & self._features.get(b, 0)
        return shared.bit_count() / self._method.top_categories

    def _is_similar(self, a: str, b: str) -> bool:
        return self._similarity(a, b) >= self._method.min_similarity
