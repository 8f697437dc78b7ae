"""Where a store or a version stands, and how the two differ. Nothing else decides "current"."""

from collections.abc import Sequence
from enum import Flag, auto
from typing import Self

from msgspec import Struct

from ..shard import Head, ShardStatus
from ..store import Store, common_offsets
from .public import Version


class Standing(Struct, frozen=True):
    heads: list[Head]
    """Each shard's last write."""
    offsets: dict[str, int]
    rules: str
    model: str | None
    exact_cuts: bool = True
    exact_concepts: bool = True
    """Their places and their meanings."""
    is_erasing: bool = False
    """Or expiring."""

    @classmethod
    def of_version(cls, version: Version) -> Self:
        heads = [Head(*head) for head in version.heads]
        exactness = version.exact_cuts, version.exact_places and version.exact_meanings
        return cls(heads, version.offsets, version.rules, version.model, *exactness)

    @classmethod
    def of_store(cls, store: Store, statuses: Sequence[ShardStatus]) -> Self:
        """What its exact version would have."""
        return cls(
            [status.head for status in statuses],
            common_offsets(statuses),
            store.settings.rules,
            store.model(),
            is_erasing=any(status.erasing or _is_expiring(status, store) for status in statuses),
        )


def _is_expiring(status: ShardStatus, store: Store) -> bool:
    horizon = status.horizon
    return not horizon.is_swept or horizon.retention_days != store.method.retention_days


class Differs(Flag):
    """The ways in which a version is not the one that is wanted."""

    NOTHING = 0
    BEHIND = auto()
    """It lacks some of the writes."""
    WRITES = auto()
    """It lacks some, or has others."""
    OFFSETS = auto()
    RULES = auto()
    MODEL = auto()
    CUTS = auto()
    CONCEPTS = auto()
    ERASURE = auto()
    """One has begun, and is not finished."""


def compare(version: Version | None, wanted: Standing) -> Differs:
    if version is None:
        return ~Differs.NOTHING
    has = Standing.of_version(version)
    heads = zip(has.heads, wanted.heads, strict=False)  # a store may have been made anew
    ways = {
        Differs.BEHIND: any(ours.sequence < theirs.sequence for ours, theirs in heads),
        Differs.WRITES: has.heads != wanted.heads,
        Differs.OFFSETS: has.offsets != wanted.offsets,
        Differs.RULES: has.rules != wanted.rules,
        Differs.MODEL: has.model != wanted.model,
        Differs.CUTS: has.exact_cuts != wanted.exact_cuts,
        Differs.CONCEPTS: has.exact_concepts != wanted.exact_concepts,
        Differs.ERASURE: has.is_erasing != wanted.is_erasing,
    }
    return Differs(sum(way.value for way, applies in ways.items() if applies))


def is_current(version: Version | None, store: Store, statuses: Sequence[ShardStatus]) -> bool:
    """Is the version exactly the graph of what the shards hold?"""
    return not compare(version, Standing.of_store(store, statuses))
