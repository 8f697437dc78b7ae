"""One concept while its meaning is being worked out."""

from dataclasses import dataclass, field

from ..graph import Concept, Role
from ..words.terms import Kind
from .usage import Usage
from .wording import Wording


@dataclass(slots=True, eq=False)
class Entry:
    tag: str
    concept: Concept
    usage: Usage
    wording: Wording
    role: Role = "name"
    leader: "Entry | None" = None
    aliases: "list[Entry]" = field(default_factory=list)
    kind: Kind | None = None
    within: "list[Entry]" = field(default_factory=list)
    months: tuple[int, ...] = ()
    representatives: dict[str, float] = field(default_factory=dict)
    represents: list[str] = field(default_factory=list)
    evidence: dict[str, str] = field(default_factory=dict)
    """It is published, so it names no tag that is not a concept: that may be blocked, or rare."""

    @property
    def head(self) -> "Entry":
        """The leader of its spellings, which may be itself."""
        return self.leader or self

    @property
    def group(self) -> "list[Entry]":
        return [self, *self.aliases]

    @property
    def users(self) -> int:
        """Roughly, of all its spellings. Most who use an alias use the leader too."""
        return self.usage.users + sum(alias.usage.users for alias in self.aliases) // 3

    @property
    def spread_km(self) -> float:
        return self.usage.footprint.spread_km

    def is_a(self, *nouns: str) -> bool:
        return self.kind is not None and self.kind.noun in nouns

    def of_its_users(self, users: float) -> str:
        asked = self.usage.asked
        return f"{round(users)} of {asked} users" + " asked" * (asked < self.usage.users)


Entries = dict[str, Entry]
"""Those with the most users come first."""


def leading_names(entries: Entries) -> list[Entry]:
    return [entry for entry in entries.values() if entry.role == "name" and not entry.leader]
