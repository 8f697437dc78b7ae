"""Step 3: which general concept stands for a local one?

q is a parent of p if both are visual, enough users put both on one photo, they are similar, and
q outranks p. Rank is a strict order, so parents never form a cycle.

r represents p if it is reached from p by parent steps, is similar to p, and has no parent that is
similar to p. The path to r may lead through concepts that are not similar to p.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from msgspec.structs import replace

from ..graph import Concept, Pair
from ..method import Method
from .visual import similarity

Rank = tuple[int, int, str]


def with_representatives(
    concepts: Mapping[str, Concept], pairs: Iterable[Pair], method: Method
) -> dict[str, Concept]:
    """Fill in the edges. `pairs` are those that at least `min_pair_users` users have used."""
    parents = find_parents(concepts, pairs, method)

    def is_similar(p: str, q: str) -> bool:
        return _similar(concepts[p], concepts[q], method)

    linked, represented = dict(concepts), defaultdict(list)
    for tag, concept in concepts.items():
        if concept.geospatial and tag in parents:
            topmost = topmost_alike(tag, parents, partial(is_similar, tag))
            scores = (
                similarity(concept.categories, concepts[r].categories, method) for r in topmost
            )
            linked[tag] = replace(concept, representatives=topmost, similarities=tuple(scores))
            for representative in topmost:
                represented[representative].append(tag)
    for tag, theirs in represented.items():
        linked[tag] = replace(linked[tag], represents=tuple(sorted(theirs)))
    return linked


def find_parents(
    concepts: Mapping[str, Concept], pairs: Iterable[Pair], method: Method
) -> dict[str, set[str]]:
    ranks = {tag: rank(tag, c) for tag, c in concepts.items() if c.visual}
    parents = defaultdict(set)
    for a, b in pairs:
        if a in ranks and b in ranks and _similar(concepts[a], concepts[b], method):
            child, parent = (a, b) if ranks[a] < ranks[b] else (b, a)
            parents[child].add(parent)
    return dict(parents)


def _similar(p: Concept, q: Concept, method: Method) -> bool:
    return similarity(p.categories, q.categories, method) >= method.min_similarity


def rank(tag: str, concept: Concept) -> Rank:
    return sum(concept.area_users), concept.photos, tag


def topmost_alike(
    tag: str, parents: Mapping[str, set[str]], is_similar: Callable[[str], bool]
) -> tuple[str, ...]:
    alike = set(filter(is_similar, reachable([tag], parents)))
    return tuple(sorted(r for r in alike if alike.isdisjoint(parents.get(r, ()))))


def reachable(starts: Iterable[str], steps: Mapping[str, set[str]]) -> set[str]:
    """By one or more steps."""
    found: set[str] = set()
    frontier = set(starts)
    while frontier:
        frontier = set().union(*(steps.get(tag, ()) for tag in frontier)) - found
        found |= frontier
    return found
