"""Step 3: which general concept stands for a local one?

q is a parent of p if both are visual, enough users put both on one photo, they are similar, and
q outranks p. Rank is a strict order, so parents never form a cycle.

r represents p if it is reached from p by parent steps, is similar to p, and has no parent that is
similar to p. The path to r may lead through concepts that are not similar to p.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from .graph import Concept, Pair
from .method import Method
from .visual import similarity


def with_representatives(
    concepts: Mapping[str, Concept], pairs: Iterable[Pair], method: Method
) -> dict[str, Concept]:
    """Fill in the edges. `pairs` are those that at least `min_pair_users` users have used."""
    parents = find_parents(concepts, pairs, method)
    linked, represented = dict(concepts), defaultdict(list)
    for tag, concept in concepts.items():
        if concept.geospatial and tag in parents:
            alike = {r for r in _ancestors(tag, parents) if _similar(concept, concepts[r], method)}
            topmost = sorted(r for r in alike if alike.isdisjoint(parents.get(r, ())))
            scores = (
                similarity(concept.categories, concepts[r].categories, method) for r in topmost
            )
            linked[tag] = replace(
                concept, representatives=tuple(topmost), similarities=tuple(scores)
            )
            for representative in topmost:
                represented[representative].append(tag)
    for tag, theirs in represented.items():
        linked[tag] = replace(linked[tag], represents=tuple(sorted(theirs)))
    return linked


def find_parents(
    concepts: Mapping[str, Concept], pairs: Iterable[Pair], method: Method
) -> dict[str, set[str]]:
    ranks = {tag: (sum(c.area_users), c.photos, tag) for tag, c in concepts.items() if c.visual}
    parents = defaultdict(set)
    for a, b in pairs:
        if a in ranks and b in ranks and _similar(concepts[a], concepts[b], method):
            child, parent = (a, b) if ranks[a] < ranks[b] else (b, a)
            parents[child].add(parent)
    return dict(parents)


def _similar(p: Concept, q: Concept, method: Method) -> bool:
    return similarity(p.categories, q.categories, method) >= method.min_similarity


def _ancestors(tag: str, parents: Mapping[str, set[str]]) -> set[str]:
    found: set[str] = set()
    frontier = parents[tag]
    while frontier:
        found |= frontier
        frontier = set().union(*(parents.get(child, ()) for child in frontier)) - found
    return found
