"""The published graph's public layout, version 1: its keys and values. See docs/reading.md.

Nothing under these keys is any one user's, so a read-only ACL may grant them all.
"""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from ...concepts.graph import Concept, Graph
from ...concepts.method import Edges, Thresholds
from ...concepts.steps.areas import Cuts

# Fields of the graph's hash. No tag holds a "#", and one command reads them with any concepts.
VERSION_FIELD = "#version"
CURRENT_FIELD = "#current"

CHANGED_FIELD = "#changed"
"""Of the bursts' hash: the id of the last version that changed any."""

FEED_LENGTH = 1000
GEO_LATITUDE_LIMIT = 85.05


class Totals(Struct, frozen=True):
    """How many concepts there are, of each kind, and their edges."""

    concepts: int = 0
    geospatial: int = 0
    visual: int = 0
    both: int = 0
    edges: int = 0

    def after(self, gained: Iterable[Concept], lost: Iterable[Concept] = ()) -> "Totals":
        concepts, geospatial, visual, both, edges = astuple(self)
        for sign, some in ((1, gained), (-1, lost)):
            for concept in some:
                concepts += sign
                geospatial += sign * concept.geospatial
                visual += sign * concept.visual
                both += sign * (concept.geospatial and concept.visual)
                edges += sign * len(concept.representatives)
        return Totals(concepts, geospatial, visual, both, edges)


class Version(Struct, frozen=True, kw_only=True):
    number: int
    id: str
    predecessor: str
    """The id of the version before, or "". A break in this chain means that Redis was restored."""
    published_at: float
    method: Thresholds
    edges: Edges = "paper"
    model: str | None
    photos: int
    totals: Totals | None = None
    """None in a version of an earlier release."""
    cuts: Cuts
    offsets: dict[str, int]
    """For each "topic:partition", every event before this offset is in the version."""
    exact_cuts: bool
    exact_places: bool
    exact_meanings: bool = False
    """With bursts and recognition.

    These three may trail while events flow. Everything else is exact for the cuts."""
    heads: list[tuple[int, str]]
    rules: str
    """These two identify the shards' states and the settings that it was computed from."""


class Change(Struct, frozen=True):
    tag: str
    change: Literal["added", "changed", "retired"]
    reason: str


class BurstChange(Struct, frozen=True):
    id: str
    change: Literal["added", "changed", "retired"]


class Snapshot(Struct, frozen=True):
    version: Version
    concepts: dict[str, Concept]

    @property
    def totals(self) -> Totals:
        return self.version.totals or Totals().after(self.concepts.values())

    @property
    def graph(self) -> Graph:
        return Graph(self.version.photos, self.version.cuts, self.concepts)
