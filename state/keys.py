"""The name of every key. docs/architecture.md says what each one holds.

The part in braces is a Redis Cluster hash tag: one slot for the graph, and one for each shard.
"""

import re
from typing import NewType

from ..concepts.errors import PlacegraphError
from ..concepts.events import pseudonym

DEFAULT_PREFIX = "placegraph"

UserKey = NewType("UserKey", str)
"""A hash of a user's id, which stands for it in Redis."""


def user_key(user: str) -> UserKey:
    return UserKey(pseudonym(user))


def shard_number(user: UserKey, shards: int) -> int:
    return int(user[:8], 16) % shards


PhotoKey = tuple[UserKey, str]
"""A photo's user key and id."""


def photo_member(user: str, photo_id: str) -> str:
    """How a photo is named among those of a whole shard."""
    return f"{user} {photo_id}"


def member_photo(member: bytes) -> PhotoKey:
    """The inverse of `photo_member`."""
    user, photo_id = member.decode().split(" ", 1)
    return UserKey(user), photo_id


class SlotKeys:
    """What the graph and each shard have alike."""

    def __init__(self, base: str) -> None:
        self.facts = base + "facts"
        self.ledger = base + "ledger"
        self.absent = base + "absent"
        """Never written. A Cluster turns away a script that names it while the slot is moving,
        where the script could otherwise fail half way, on a key that it had just emptied."""


class GraphKeys(SlotKeys):
    def __init__(self, prefix: str) -> None:
        if not re.fullmatch(r"[\w.:-]+", prefix, re.ASCII):
            raise PlacegraphError(
                f"The key prefix {prefix!r} may hold only letters, digits and the marks _ . : -"
            )
        base = f"{prefix}:{{graph}}:"
        super().__init__(base)
        self.settings = base + "settings"
        self.model = base + "model"
        self.lease = base + "lease"
        self.standby = base + "standby"
        self.high_water = base + "floor"
        self.settings_lock = base + "settings-lock"
        self.repair_lock = base + "repair-lock"
        # The public layout.
        self.graph = base + "v1:graph"
        self.places = base + "v1:places"
        self.changes = base + "v1:changes"
        self.bursts = base + "v1:bursts"
        self.entropy = base + "v1:entropy"
        self.recognition = base + "v1:recognition"


class ShardKeys(SlotKeys):
    def __init__(self, prefix: str, number: int) -> None:
        base = f"{prefix}:{{{number}}}:"
        super().__init__(base)
        self.meta = base + "meta"
        self.offsets = base + "offsets"
        self.hold = base + "held"
        self.log = base + "write-log"
        self.followers = base + "followers"
        self.users = base + "user-index"
        self.ingested = base + "ingested"
        self.erasing = base + "erasing"
        self.images_due = base + "images-due"
        self.images_later = base + "images-later"
        self.ingesting = base + "ingesting"
        self.attachments = base + "attachments"
        self.unpacked = base + "unpacked"
        self.entries = base + "tag-entries"
        self.folded = base + "tag-sums"
        self.page_room = base + "page-room"
        self.unfolded = base + "unfolded"
        # Families of keys: add a kind of attachment, a user key, or a page's number.
        self.attached_prefix = base + "attached:"
        self.user_prefix = base + "user:"
        self.page_prefix = base + "page:"

    def page(self, number: int) -> str:
        return f"{self.page_prefix}{number}"
