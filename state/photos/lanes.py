"""How the image queue names its members: `LANE HOST USER ID`.

Sorted as text, a lane's members lie together by host, and a host's by user. So claim.lua can give
each a turn with one look-up, and a photo's member follows from its record.
"""

from enum import StrEnum

from ...concepts.events import FILE_PARTITION, host_of
from ..keys import PhotoKey, UserKey, photo_member
from .records import Uploaded


class Lane(StrEnum):
    STREAM = "stream"
    FILE = "file"
    """From `ingest`, which has first call on them, as it may reach what the workers cannot."""
    RETRY = "retry"
    """Those whose first attempt has failed."""

    @property
    def count_field(self) -> str:
        """Where the shard's `meta` counts its members."""
        return f"queued-{self}"


def lane_of(record: Uploaded) -> Lane:
    if record.unclassified and record.unclassified.attempts:
        return Lane.RETRY
    return Lane.FILE if record.stamp.partition == FILE_PARTITION else Lane.STREAM


def source_name(lane: Lane, host: str) -> str:
    return f"{lane} {host}"


def source_of(record: Uploaded) -> str:
    return source_name(lane_of(record), host_of(record.image))


def queue_member(photo: PhotoKey, record: Uploaded) -> str:
    return f"{source_of(record)} {photo_member(*photo)}"


def queued_photo(member: bytes) -> PhotoKey:
    *_, user, photo_id = member.decode().split(" ", 3)
    return UserKey(user), photo_id
