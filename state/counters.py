"""The counters: how their fields are named, changed and read back.

Each user lives in one shard, so a count of distinct users is the plain sum over the shards.
A counter that reaches zero is deleted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable

from msgspec import Struct, field

from ..concepts.graph import Counts

# Fields of a tag's hash. A category's field is its index, and an area's is "a" and its number.
USERS = "users"
PHOTOS = "photos"
CLASSIFIED = "classified"

Field = str | int


def area_field(area: int) -> str:
    return f"a{area}"


class Deltas(Struct):
    """What to add to one shard's counters."""

    photos: int = 0
    tags: dict[str, Counter[Field]] = field(default_factory=lambda: defaultdict(Counter))
    pairs: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Users of a pair, under the lesser tag."""


def sum_counts(hashes: Iterable[dict[bytes, bytes]], areas: int) -> Counts:
    """Add up one tag's hashes from all the shards."""
    total: Counter[str] = Counter()
    for fields in hashes:
        for name, value in fields.items():
            total[name.decode()] += int(value)
    return Counts(
        users=total[USERS],
        photos=total[PHOTOS],
        area_users=tuple(total[area_field(area)] for area in range(areas)),
        classified=total[CLASSIFIED],
        categories={int(name): photos for name, photos in total.items() if name.isdigit()},
    )
