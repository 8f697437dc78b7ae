"""Which photos are kept as examples. It is a function of the photos and the graph, not of time.

A hash of its user and id gives each photo a random rank, and the lowest win. So each sample is a
fair one, concepts share their photos, and a new upload seldom displaces one.
"""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from ..concepts.graph import Concept
from ..concepts.method import Thresholds
from ..concepts.steps.visual import similarity
from ..state.keys import PhotoKey

MOST_CONCEPTS = 1000
EXAMPLES_A_CONCEPT = 40
EXAMPLES_A_USER = 20
_OF_ONE_USER_IN_A_CONCEPT = 2
LEAST_RELEVANCE = 0.2


class Candidate(NamedTuple):
    key: PhotoKey
    tags: tuple[str, ...]
    categories: tuple[int, ...]


def random_rank(key: PhotoKey) -> bytes:
    return hashlib.blake2b(repr(key).encode(), digest_size=8).digest()


def own_choice(photos: Iterable[Candidate], tags: Collection[str]) -> list[Candidate]:
    """One user's photos that may be examples of these tags."""
    useful = (photo for photo in photos if any(tag in tags for tag in photo.tags))
    return heapq.nsmallest(EXAMPLES_A_USER, useful, key=lambda photo: random_rank(photo.key))


def studied(concepts: Mapping[str, Concept]) -> dict[str, Concept]:
    """The concepts that get examples: those with the most users."""
    most_used = heapq.nsmallest(MOST_CONCEPTS, concepts, key=lambda t: (-concepts[t].users, t))
    return {tag: concepts[tag] for tag in most_used}


def samples(photos: Iterable[Candidate], tags: Collection[str]) -> dict[str, list[Candidate]]:
    """For each tag, its examples. Choosing again among all those chosen gives the same."""
    chosen: dict[str, list[Candidate]] = defaultdict(list)
    given: Counter[tuple[str, str]] = Counter()
    for photo in sorted(photos, key=lambda photo: random_rank(photo.key)):
        user, _ = photo.key
        for tag in photo.tags:
            has_room = tag in tags and len(chosen[tag]) < EXAMPLES_A_CONCEPT
            if has_room and given[tag, user] < _OF_ONE_USER_IN_A_CONCEPT:
                given[tag, user] += 1
                chosen[tag].append(photo)
    return dict(chosen)


def classes(
    chosen: Mapping[str, list[Candidate]], concepts: Mapping[str, Concept], method: Thresholds
) -> tuple[list[Candidate], dict[str, list[int]]]:
    """Each example once, and for each visual concept the numbers of those that are relevant."""
    photos = sorted({photo for theirs in chosen.values() for photo in theirs})
    numbers = {photo: number for number, photo in enumerate(photos)}
    relevant = {
        tag: [
            numbers[photo]
            for photo in chosen.get(tag, ())
            if similarity(photo.categories, concept.categories, method) >= LEAST_RELEVANCE
        ]
        for tag, concept in concepts.items()
        if concept.visual
    }
    return photos, {tag: members for tag, members in relevant.items() if members}
