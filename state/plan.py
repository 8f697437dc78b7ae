"""One call of write.lua: what it must find, and what it then writes."""

import secrets

from msgspec import Struct

from .keys import UserKey

Span = tuple[int, int]
"""Offsets [start, end) of a partition."""


class Edit(Struct):
    """Changes to one user's hash."""

    user: UserKey
    put: list[str] = []
    drop: list[str] = []
    erasing: bool = False


class Plan(Struct, kw_only=True):
    # Checked first. None checks nothing.
    holder: str | None = None
    spans: dict[str, Span] = {}
    expected_head: str | None = None
    expected_cuts: str | None = None
    revisions: dict[UserKey, str] = {}

    advance: bool = False
    """Move the offsets to the ends of the spans."""
    swept: list[UserKey] = []
    """Erased users who have nothing left to remove after this call."""
    token: str | None = None
    """The shard's new head and the edited users' new revision. With None, nothing below is written.

    It is random, never a count: a Redis that lost its last second would count the same numbers
    again for other writes, and fool every cache.
    """
    edits: list[Edit] = []
    """In the order of the values that go with the call: msgpack in Lua cannot carry binary."""
    retries: dict[str, str | bool] = {}
    """When each photo is next due, or False to take it off the queue."""
    unshelve: list[str] = []
    """Photos whose example and thumbnail, if they have any, no longer stand for them."""
    photos: int = 0
    pairs: dict[str, dict[str, int]] = {}
    """These two are added to the counters, as are the entries that go with the call."""
    folds: list[str] = []
    """Tags that lose a user. Folding at once leaves no trace of that user, nor an unused key."""
    wipes: list[str] = []
    """Damaged keys of this shard, which go before anything is added."""
    new_cuts: str | None = None

    # Filled in by the shard.
    tags: list[tuple[str, int]] = []
    """Each tag that has entries, and their length."""
    empty_cuts: str = ""
    user_prefix: str = ""
    tag_prefix: str = ""
    pairs_prefix: str = ""
    log_length: int = 0


def new_token() -> str:
    return secrets.token_hex(8)
