"""One call of write.lua: what it must find, and what it then writes."""

import hashlib
import secrets
from collections.abc import Mapping

from msgspec import Struct

from ..keys import PhotoKey, UserKey
from .lanes import lane_of, queue_member
from .records import PHOTO_FIELD_PREFIX, Uploaded

Span = tuple[int, int]
"""Offsets [start, end) of a partition."""


class Edit(Struct):
    """Changes to one user's hash."""

    user: UserKey
    put: list[str] = []
    drop: list[str] = []
    revision: str | None = None
    """None if only categories are filled in, which leaves every cache of the user good."""
    is_new: bool = False
    """It may be missing from the index of users."""
    erasing: bool = False
    unpacked_at: int | None = None
    """The time, if it leaves records that belong in a block."""


class Plan(Struct, kw_only=True):
    # Checked first. None checks nothing.
    holder: str | None = None
    spans: dict[str, Span] = {}
    expected_head: str | None = None
    expected_cuts: str | None = None
    expected_horizon: str | None = None
    revisions: dict[UserKey, str] = {}
    records: list[tuple[UserKey, str, str]] = []
    """A user, a field and its SHA-1. An unclassified photo can change within one revision."""

    advance: bool = False
    """Move the offsets to the ends of the spans."""
    new_horizon: str | None = None
    swept: list[UserKey] = []
    """Erased or banned users who have nothing left to change after this call."""
    edits: list[Edit] = []
    """In the order of the values that go with the call: msgpack in Lua cannot carry binary."""
    token: str | None = None
    """The shard's new head. With None, nothing below is written.

    It is random, never a count: a Redis that lost its last second would count the same numbers
    again for other writes, and fool every cache. So is a user's revision.
    """
    is_repair: bool = False
    """It is not logged, so every follower starts again."""
    notes: dict[str, str] = {}
    """Fields to set in the shard's `meta`."""
    facts: list[str] = []
    """The markers that change, for the ledger."""
    erases: bool = False
    """It removes something that is erased or expired, which Redis's files then still hold."""
    ingested: dict[str, int] = {}
    """For a run that does not pass through Kafka, the records that it writes here."""
    queue: dict[str, str | bool] = {}
    """For members of the image queue: True for now, a later time, or False to take it off."""
    queued: dict[str, int] = {}
    """What to add to the count of each of its lanes."""
    detach: list[str] = []
    """Photos whose attachments, if they have any, no longer stand for them."""
    photos: int = 0
    wiped_tags: list[str] = []
    wiped_pages: list[int] = []
    """These two are garbled, and go before anything is added."""
    new_cuts: str | None = None

    # Filled in by the change and the shard.
    tags: list[str] = []
    entry_lengths: list[int] = []
    pages: list[tuple[int, int, bool]] = []
    unfolded: list[str] = []
    """Tags and pages that lose a user, of whom they bear a trace until they are folded."""
    fold_bytes: int = 0
    empty_cuts: str = ""
    attachment_kinds: list[str] = []
    attached_prefix: str = ""
    user_prefix: str = ""
    page_prefix: str = ""
    log_length: int = 0

    def edit(self, edit: Edit, fields: Mapping[str, bytes | None]) -> list[bytes]:
        """None deletes a field. Returns the values that must go with the call."""
        edit.put = [field for field, value in fields.items() if value]
        edit.drop = [field for field, value in fields.items() if not value]
        self.edits.append(edit)
        return list(filter(None, fields.values()))

    def expect(self, photo: PhotoKey, packed: bytes) -> None:
        user, photo_id = photo
        digest = hashlib.sha1(packed, usedforsecurity=False).hexdigest()
        self.records.append((user, PHOTO_FIELD_PREFIX + photo_id, digest))

    def enqueue(self, photo: PhotoKey, record: Uploaded, due: str | bool = True) -> None:
        self.queue[queue_member(photo, record)] = due
        self._count(record, 1)

    def dequeue(self, photo: PhotoKey, record: Uploaded) -> None:
        self.queue[queue_member(photo, record)] = False
        self._count(record, -1)

    def _count(self, record: Uploaded, by: int) -> None:
        field = lane_of(record).count_field
        self.queued[field] = self.queued.get(field, 0) + by


def new_token() -> str:
    return secrets.token_hex(8)
