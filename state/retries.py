"""The queue of photos whose image could not be had."""

from collections.abc import Iterator

from msgspec import Struct

from .connection import as_dict
from .keys import member_photo
from .order import Retry
from .records import PHOTO_FIELD_PREFIX, Live, Unclassified, decode
from .shard import Shard

RETRY_DELAYS = (60, 600, 3600, 6 * 3600, 24 * 3600)
"""Seconds to wait after the first failure, the second, and so on. Then the photo is given up."""

NEVER = "inf"


class Waiting(Struct, frozen=True):
    id: str
    record: Live
    why: Unclassified
    due: float

    @property
    def retry(self) -> Retry:
        return Retry(self.why.user, self.id, self.record.stamp, self.why.attempts)


def next_due(why: Unclassified, now: float) -> str:
    if why.lasting or why.attempts > len(RETRY_DELAYS):
        return NEVER
    return str(round(now + RETRY_DELAYS[why.attempts - 1]))


def waiting(shard: Shard, due_by: float = float("inf"), page: int = 256) -> Iterator[Waiting]:
    """Unclassified photos, the soonest due first."""
    start = 0
    while True:
        _, (flat,) = shard.read(
            [("ZRANGE", shard.keys.retries, start, start + page - 1, "WITHSCORES")]
        )
        queued = [
            (user, photo_id, float(due))
            for member, due in as_dict(flat).items()
            for user, photo_id in [member_photo(member)]
            if float(due) <= due_by
        ]
        _, stored = shard.read(
            [
                ("HGET", shard.keys.user_prefix + user, PHOTO_FIELD_PREFIX + photo_id)
                for user, photo_id, _ in queued
            ]
        )
        for (_, photo_id, due), packed in zip(queued, stored, strict=True):
            record = decode(packed) if packed else None
            if isinstance(record, Live) and record.unclassified:
                yield Waiting(photo_id, record, record.unclassified, due)
        if len(queued) < page:
            return
        start += page
