"""The graph's values, and the verdict that turns a tag's counts into a concept."""

import heapq
import math
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from .method import Method
from .steps.areas import Cuts
from .steps.cells import cell_centre
from .steps.locality import is_local, locality, locality_threshold
from .steps.visual import features, uniformity

MOST_RELATED = 10

Role = Literal["name", "thing", "noise"]

Pair = tuple[str, str]
"""Two tags on one photo, the lesser first."""


class Counts(Struct, frozen=True):
    """Everything that is counted for one tag."""

    users: int
    photos: int
    area_users: tuple[int, ...]
    classified: int
    categories: Mapping[int, int]


class Place(Struct, frozen=True, gc=False):
    """A bivariate normal: its mean in degrees, and its covariance along (east, north)."""

    lat: float
    lon: float
    covariance_m2: tuple[tuple[float, float], tuple[float, float]]
    users: int

    @property
    def spread_m(self) -> float:
        """One standard deviation, were it round."""
        (east, _), (_, north) = self.covariance_m2
        return math.sqrt((east + north) / 2)


class Related(Struct, frozen=True, gc=False):
    """Another concept, and the users who put the two on one photo."""

    tag: str
    users: int


class Concept(Struct, frozen=True, gc=False):
    users: int
    photos: int
    area_users: tuple[int, ...]
    locality: float
    geospatial: bool
    classified: int
    uniformity: float
    visual: bool
    categories: tuple[int, ...]
    representatives: tuple[str, ...] = ()
    similarities: tuple[float, ...] = ()
    """To each representative, in the same order."""
    represents: tuple[str, ...] = ()
    related: tuple[Related, ...] = ()
    places: tuple[Place, ...] = ()
    label: str = ""
    role: Role = "name"
    same_as: str | None = None
    aliases: tuple[str, ...] = ()
    kind: str | None = None
    within: tuple[str, ...] = ()
    months: tuple[int, ...] = ()
    """When it is in season, 1 to 12. Empty if that is all year, or unknown."""
    evidence: dict[str, str] = {}
    """For each of the fields above that has a value, the reason, in words."""

    @property
    def is_a_happening(self) -> bool:
        return self.kind in ("festival", "event")

    @property
    def is_listed(self) -> bool:
        """Lists for people have one entry a thing, and no noise."""
        return self.same_as is None and self.role != "noise"

    def worth_in(self, month: int | None) -> float:
        """A season holds all its users in a few months. Out of season, a place is still there."""
        if not (month and self.months):
            return 1
        if month in self.months:
            return 12 / len(self.months)
        return float(self.role == "name" and not self.is_a_happening)


def published_cuts(cuts: Cuts) -> Cuts:
    """A cut is a coordinate of one photo, so only the middle of its cell is told."""
    return tuple(
        cell_centre(cut, cut)[0 if (node + 1).bit_length() % 2 else 1]
        for node, cut in enumerate(cuts)
    )


class Graph(Struct, frozen=True):
    """Every tag that is geospatial or visual."""

    photos: int
    cuts: Cuts
    concepts: dict[str, Concept]

    @property
    def edges(self) -> list[tuple[str, str]]:
        """(concept, representative), sorted."""
        return sorted(
            (tag, representative)
            for tag, concept in self.concepts.items()
            for representative in concept.representatives
        )


class Requirement(Struct, frozen=True):
    """One threshold that a tag must reach to be a concept of some kind."""

    measure: str
    value: float
    needed: float
    met: bool


def judge(counts: Counts, method: Method) -> Concept:
    """Apply steps 1 and 2, places aside. The tag is published if it is geospatial or visual."""
    needs = requirements(counts, method)
    return Concept(
        users=counts.users,
        photos=counts.photos,
        area_users=counts.area_users,
        locality=locality(counts.area_users),
        geospatial=all(need.met for need in needs["geospatial"]),
        classified=counts.classified,
        uniformity=uniformity(counts.categories, counts.classified),
        visual=all(need.met for need in needs["visual"]),
        categories=features(counts.categories, method),
    )


def requirements(counts: Counts, method: Method) -> dict[str, list[Requirement]]:
    """What each kind of concept takes, and how the tag measures up."""

    def at_least(measure: str, value: float, needed: float) -> Requirement:
        return Requirement(measure, value, needed, value >= needed)

    users = at_least("users", counts.users, method.min_users)
    score = locality(counts.area_users)
    share = uniformity(counts.categories, counts.classified)
    return {
        "geospatial": [
            users,
            at_least("users in its busiest area", max(counts.area_users), method.peak_users),
            Requirement("locality", score, locality_threshold(method), is_local(score, method)),
        ],
        "visual": [
            users,
            at_least("classified photos", counts.classified, method.min_classified),
            at_least("uniformity", share, method.min_uniformity),
        ],
    }


def most_related(partners: Mapping[str, int]) -> tuple[Related, ...]:
    """The partners with the most users. Ties go to the lesser tag."""
    ranked = heapq.nsmallest(MOST_RELATED, ((-users, tag) for tag, users in partners.items()))
    return tuple(Related(tag, -users) for users, tag in ranked)
