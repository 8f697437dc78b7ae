from itertools import combinations
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from placegraph.concepts.arrays.columns import in_memory
from placegraph.concepts.graph import Concept, most_related
from placegraph.concepts.method import Method
from placegraph.concepts.steps.links import Links
from placegraph.concepts.steps.partners import Partners
from placegraph.concepts.steps.representatives import with_representatives

METHOD = Method(top_categories=4, edges="paper")
TAGS = [f"t{number:02}" for number in range(24)]


def verdict(random):
    if random.random() < 0.1:
        return None
    users, first = random.randrange(9), random.randrange(6)
    is_local, is_visual = random.random() < 0.6, random.random() < 0.85
    return Concept(users, 1, (users,), 0, is_local, 5, 1, is_visual, tuple(range(first, first + 4)))


def from_scratch(concepts, users):
    pairs = {pair: count for pair, count in users.items() if count >= 2 and {*pair} <= {*concepts}}
    related = {
        tag: most_related({a if b == tag else b: n for (a, b), n in pairs.items() if tag in (a, b)})
        for tag in concepts
    }
    concepts = {tag: replace(concept, related=related[tag]) for tag, concept in concepts.items()}
    return with_representatives(concepts, pairs, METHOD)


@pytest.mark.parametrize("seed", range(5))
def test_links_kept_current_equal_links_made_from_scratch(seed):
    random, partners = Random(seed), Partners(METHOD.min_pair_users, in_memory)
    partners.follow(TAGS, np.arange(len(TAGS)))
    links = Links(partners, METHOD)
    concepts, linked, users, edges = {}, {}, {}, 0
    for _ in range(200):
        judged = random.sample(TAGS, random.choice([0, 1, 3]))
        for tag in judged:
            concepts[tag] = verdict(random)
            links.set_concept(tag, concepts[tag])
        concepts = {tag: concept for tag, concept in concepts.items() if concept}
        for a, b in combinations(TAGS, 2):
            if random.random() < 0.05:
                before, users[a, b] = users.get((a, b), 0), random.randrange(7)
                partners.add(*np.array([[TAGS.index(b)], [TAGS.index(a)], [users[a, b] - before]]))
        changed = links.relink(concepts).union(judged)
        linked = {t: links.linked(t, c) if t in changed else linked[t] for t, c in concepts.items()}
        assert linked == from_scratch(concepts, users)
        edges += sum(len(concept.representatives) for concept in linked.values())
    assert edges > 500
