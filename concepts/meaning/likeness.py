"""Representatives that make sense: general things that a concept looks like and is tagged with.

Likeness is the cosine of two concepts' categories, each weighted by how few concepts have it.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice
from math import hypot, log

from ..method import Method
from .entry import Entries, Entry

_TAGGED_SHARE = 0.15
_OF_MIN_SIMILARITY = 0.8
_OF_THE_BEST, _MOST = 0.8, 2
_WIDER_BY = 4
_CACHED_DIRECTIONS = 2000
_IMAGINED_CONCEPTS = 20
"""They keep a category from counting as common in a small graph."""


def assign_representatives(entries: Entries, method: Method) -> Iterator[None]:
    looked = [entry.usage.looks for entry in entries.values() if entry.usage.looks]
    having: Counter[int] = Counter()
    for looks in looked:
        having.update(islice(looks, method.top_categories))
        yield

    @cache
    def rarity(category: int) -> float:
        return log((len(looked) + _IMAGINED_CONCEPTS) / (1 + having[category]))

    @lru_cache(maxsize=_CACHED_DIRECTIONS)
    def direction(entry: Entry) -> dict[int, float]:
        weights = {c: share * rarity(c) for c, share in entry.usage.looks.items()}
        length = hypot(*weights.values())
        return {category: weight / length for category, weight in weights.items()}

    for entry in entries.values():
        if entry.concept.geospatial and entry.concept.visual and entry.role != "noise":
            ours, found = direction(entry), []
            for thing, users in _general_things(entry, entries, method).items():
                theirs = direction(thing)
                likeness = round(sum(x * theirs.get(c, 0) for c, x in ours.items()), 2)
                if likeness >= _OF_MIN_SIMILARITY * method.min_similarity:
                    found.append((likeness * users, thing, likeness, users))
                yield
            _choose(entry, found)


def _general_things(entry: Entry, entries: Entries, method: Method) -> dict[Entry, int]:
    """With the users who write them with it. Among things, the more used is the more general."""
    things: dict[Entry, int] = {}
    for tag in entry.usage.commonest(_TAGGED_SHARE):
        users, other = entry.usage.companions[tag], entries.get(tag)
        if other and other.role == "thing" and users >= method.min_pair_users:
            thing = other.head
            is_wider = entry.role == "name" and thing.spread_km >= _WIDER_BY * entry.spread_km
            if thing.concept.visual and (
                is_wider or thing.usage.users >= 1.5 * entry.head.usage.users
            ):
                things.setdefault(thing, users)
    return things


def _choose(entry: Entry, found: list[tuple[float, Entry, float, int]]) -> None:
    found.sort(key=lambda one: (-one[0], one[1].tag))
    reasons = []
    for score, thing, likeness, users in found[:_MOST]:
        if score >= _OF_THE_BEST * found[0][0]:
            entry.representatives[thing.tag] = likeness
            thing.represents.append(entry.tag)
            reasons.append(f"{entry.of_its_users(users)} tag it {thing.tag}, and it looks alike")
    if reasons:
        entry.evidence["representatives"] = "; ".join(reasons)
