"""All of one user at once: reading what is stored of them, erasing it, or banning them."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from ...concepts.events import FILE_PARTITION, Basis, Stamp
from ..keys import user_key
from ..store import Store
from .attachments import attached_to
from .precedence import Marker
from .records import Live, Record, unhidden
from .user_photos import UserPhotos
from .writer import Writer

_LAST_LINE = 2**31 - 1


class Kept(NamedTuple):
    id: str
    record: Record
    attachments: dict[str, bytes]


class End(NamedTuple):
    """Where a partition ends now."""

    topic: int
    partition: int
    offset: int


def read_user(store: Store, user: str) -> tuple[list[Kept], Marker | None]:
    key, stored = user_key(user), photos_of(store, user)
    kept = []
    for photo_id, record in sorted(stored.records(), key=lambda pair: pair[0]):
        attachments = attached_to(store, (key, photo_id)) if isinstance(record, Live) else {}
        kept.append(Kept(photo_id, unhidden(record), attachments))
    return kept, stored.marker


def erase_user(store: Store, user: str, ends: Iterable[End] = ()) -> tuple[int, int]:
    """Erase all that is stored and all before the `ends`, whatever any clock says.

    Returns the erasure's time in microseconds, and the number of photos that were live.
    """
    now, stored = time.time_ns() // 1000, photos_of(store, user)
    marker = Marker((Stamp(now, FILE_PARTITION, now, 0),))
    lasts = [Stamp(0, end.partition, end.offset - 1, 0, end.topic) for end in ends]
    lasts += [record.stamp for _, record in stored.records() if not marker.covers(record.stamp)]
    for last in lasts:
        marker = marker.with_erasure(
            last._replace(micros=now, line=max(last.line, _LAST_LINE), basis=Basis.STREAM)
        )
    Writer(store).mark({user_key(user): [marker]})
    return now, _count(stored)


def ban_user(store: Store, user: str, is_banned: bool) -> int:
    """Set or lift a ban, whatever any clock says. Returns the number of their photos."""
    stored = photos_of(store, user)
    last, _ = (stored.marker or Marker()).ban
    marker = Marker(ban=(max(time.time_ns() // 1000, last + 1), is_banned))
    Writer(store).mark({user_key(user): [marker]})
    return _count(stored)


def _count(stored: UserPhotos) -> int:
    return sum(isinstance(unhidden(record), Live) for _, record in stored.records())


def photos_of(store: Store, user: str) -> UserPhotos:
    key = user_key(user)
    _, (stored,) = store.shard_of(key).stored_photos([key])
    return stored
