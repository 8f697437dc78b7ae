"""Related concepts and the paper's step 3, kept current for the cost of what changed.

representatives.py states the rules. A concept's representatives depend only on the features and
parents of itself and its ancestors, so a change to either is passed down to the descendants.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from ..graph import Concept, Related, most_related
from ..method import Method
from .representatives import Rank, rank, reachable, topmost_alike


class Links:
    def __init__(self, method: Method) -> None:
        self._method = method
        self._partners: dict[str, dict[str, int]] = defaultdict(dict)
        """For each concept, the users it shares with each other one, where they are enough."""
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
        self._recounted: dict[str, set[str]] = defaultdict(set)
        self._to_compare: dict[str, set[str]] = defaultdict(set)
        self._disturbed: set[str] = set()

    def set_pairs(self, tag: str, others: Iterable[str], users: Iterable[int]) -> None:
        """Take in how many users a concept now shares with each of some others."""
        partners, least = self._partners[tag], self._method.min_pair_users
        for other, count in zip(others, users, strict=True):
            if count >= least:
                if partners.get(other) == count:
                    continue
                if other not in partners:
                    self._to_compare[tag].add(other)
                partners[other] = self._partners[other][tag] = count
            elif partners.pop(other, None):
                del self._partners[other][tag]
                self._to_compare[tag].add(other)
            else:
                continue
            self._recounted[tag].add(other)
            self._recounted[other].add(tag)

    def set_concept(self, tag: str, concept: Concept | None) -> None:
        """Take in a new verdict on a tag. None retires it, with its pairs."""
        if concept is None:
            others = list(self._partners.get(tag, ()))
            self.set_pairs(tag, others, [0] * len(others))
        has_edges = concept and concept.visual and self._method.edges == "paper"
        features = sum(1 << c for c in concept.categories) if concept and has_edges else 0
        if features != self._features.get(tag, 0):
            self._features[tag] = features
            self._to_compare[tag].update(self._partners[tag])
            self._disturbed.add(tag)
        if concept and features and rank(tag, concept) != self._ranks.get(tag):
            self._ranks[tag] = rank(tag, concept)
            self._to_compare[tag].update(self._parents[tag], self._children[tag])
        is_candidate = bool(concept and features and concept.geospatial)
        if is_candidate != (tag in self._representatives):
            self._disturbed.add(tag)

    def relink(self, concepts: Mapping[str, Concept]) -> set[str]:
        """Work through what was taken in. Returns the tags whose links may have changed."""
        changed = set(self._recounted)
        while self._recounted:
            self._rank_partners(*self._recounted.popitem())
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

    def _rank_partners(self, tag: str, recounted: set[str]) -> None:
        partners, best = self._partners[tag], self._related.get(tag, ())
        if all(partners.get(one.tag, 0) >= one.users for one in best):  # so no other can move up
            contenders = recounted.union(one.tag for one in best)
            partners = {other: partners[other] for other in contenders if other in partners}
        self._related[tag] = most_related(partners)

    def _orient(self, tag: str, others: set[str]) -> None:
        for other in others:
            is_linked = other in self._partners[tag] and self._is_similar(tag, other)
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
