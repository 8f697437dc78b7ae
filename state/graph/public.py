"""The published graph's public layout, version 1: its keys and values. See docs/reading.md.

Nothing under these keys is any one user's, so a read-only ACL may grant them all.
"""

from typing import Literal

from msgspec import Struct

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
    def graph(self) -> Graph:
        return Graph(self.version.photos, self.version.cuts, self.concepts)
