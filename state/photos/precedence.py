"""Which of two events is the later one, and what an erasure covers.

1. An undated row of a backfill comes before every other event. Among such rows, the run and then
   the line decide.
2. On one partition, an event without `updated` comes after all that stand before it.
3. Otherwise the time decides.

Rule 2 can contradict the clocks. So an event that wins by it is stored with a time past the one
that it beat, and whatever lost to that one loses to it too.
"""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ...concepts.events import Basis, Stamp

_MOST_DIGESTS = 50_000  # keeps a marker within one Kafka record


def supersedes(new: Stamp, old: Stamp) -> bool:
    """False for a duplicate."""
    if new.basis is Basis.UNDATED or old.basis is Basis.UNDATED:
        return _backfill_rank(new) > _backfill_rank(old)
    if new.source == old.source:
        is_later = new.position > old.position
        if (new if is_later else old).basis is not Basis.DATED:
            return is_later
    return new > old


def _backfill_rank(stamp: Stamp) -> tuple[bool, tuple[int, int]]:
    return stamp.basis is not Basis.UNDATED, stamp.position


def carried_past(stamp: Stamp, others: Iterable[Stamp]) -> Stamp:
    """The stamp, with its time past each of the others that it beats by rule 2."""
    if stamp.basis in (Basis.STREAM, Basis.SENT):
        for other in others:
            if (
                other.micros > stamp.micros
                and other.basis is not Basis.UNDATED
                and other.source == stamp.source
                and other.position < stamp.position
            ):
                stamp = stamp._replace(micros=other.micros + 1)
    return stamp


class Marker(Struct, frozen=True, array_like=True, gc=False):
    """All that stays of a user's erasures, and whether they are banned."""

    stamps: tuple[Stamp, ...] = ()
    """The last dated erasure, the last undated one, and the last by offset on each partition."""
    digests: tuple[int, ...] | None = ()
    """Of the photos that undated erasures removed, sorted. None if those were too many to list."""
    ban: tuple[int, bool] = (0, False)
    """When a ban was last set or lifted, and which. The later counts."""

    @property
    def is_banned(self) -> bool:
        return self.ban[1]

    def covers(self, stamp: Stamp) -> bool:
        return any(_erases(erasure, stamp) for erasure in self.stamps)

    def lists(self, photo_id: str) -> bool:
        if self.digests is None:
            return True
        at = bisect_left(self.digests, digest := _digest(photo_id))
        return self.digests[at : at + 1] == (digest,)

    def with_erasure(self, stamp: Stamp) -> Self:
        last = {_slot(one): one for one in self.stamps}
        before = last.get(_slot(stamp))
        if before and not supersedes(stamp, before):
            return self
        last[_slot(stamp)] = carried_past(stamp, self.stamps)
        return replace(self, stamps=tuple(sorted(last.values())))

    def with_photos(self, photo_ids: Iterable[str]) -> Self:
        return self._with_digests(map(_digest, photo_ids))

    def merged(self, other: Self) -> Self:
        marker = replace(self._with_digests(other.digests), ban=max(self.ban, other.ban))
        for stamp in other.stamps:
            marker = marker.with_erasure(stamp)
        return marker

    def _with_digests(self, more: Iterable[int] | None) -> Self:
        if more is None or self.digests is None:
            return replace(self, digests=None)
        digests = tuple(sorted({*self.digests, *more}))
        return replace(self, digests=digests if len(digests) <= _MOST_DIGESTS else None)


def _erases(erasure: Stamp, stamp: Stamp) -> bool:
    if erasure.basis is Basis.UNDATED:
        # It may be years old, so it leaves the stream alone. Only its own file's later rows follow.
        follows = stamp.offset == erasure.offset and stamp.line > erasure.line
        return stamp.basis is Basis.UNDATED and not follows
    return stamp.basis is Basis.SENT or not supersedes(stamp, erasure)


def _slot(stamp: Stamp) -> object:
    return stamp.source if stamp.basis is Basis.STREAM else stamp.basis


def _digest(photo_id: str) -> int:
    return int.from_bytes(hashlib.blake2b(photo_id.encode(), digest_size=4).digest())
