"""How far back a shard's records go. It moves once a day, and every write checks it."""

import time
from typing import Self

import msgspec
from msgspec import Struct

from ...concepts.events import Basis, Stamp
from ...concepts.time.days import DAY_SECONDS, utc_day
from .records import ANY_RUN, NO_RUN, Live, Passing, Record, Tombstone, unhidden

IDLE_DAYS = 30
"""For how long an upload that never counted keeps out older events of its photo."""

_DAY_MICROS = DAY_SECONDS * 1_000_000


class Horizon(Struct, frozen=True, array_like=True, gc=False):
    today: int = 0
    retention_days: int = 0
    is_swept: bool = True
    """No record from beyond it is left."""
    has_forgotten: bool = False
    """A removal's tombstone has gone, so a row with no time at all may be what it removed."""

    @classmethod
    def from_text(cls, text: str | bytes | None) -> Self:
        return msgspec.json.decode(text, type=cls) if text else cls()

    @property
    def text(self) -> str:
        return "" if self == Horizon() else msgspec.json.encode(self).decode()

    def is_past(self, stamp: Stamp, day: int = 0) -> bool:
        """A photo with no time is at least as old as its event."""
        first = self.today - self.retention_days
        return bool(self.retention_days) and (
            0 < day < first or stamp.micros // _DAY_MICROS < first
        )

    def idle_tombstone(self, stamp: Stamp, yields_to: int) -> Tombstone:
        return Tombstone(stamp, yields_to, self.today or utc_day(time.time()))

    def left_of(self, record: Record) -> Record | None:
        """An expired photo leaves a tombstone while events older than its own could still count."""
        shown = unhidden(record)
        if isinstance(shown, Passing):
            return record
        if self.is_past(record.stamp):
            return None
        if isinstance(shown, Live):
            if not self.is_past(shown.stamp, shown.day):
                return record
            is_undated = shown.stamp.basis is Basis.UNDATED
            return None if is_undated else self.idle_tombstone(shown.stamp, NO_RUN)
        return None if 0 < idle_since(shown) < self.today - IDLE_DAYS else record


def idle_since(tombstone: Tombstone) -> int:
    """Format 1 kept no day for those that it knew to be idle."""
    is_known = tombstone.yields_to == ANY_RUN
    return tombstone.idle_since or is_known * max(1, tombstone.stamp.micros // _DAY_MICROS)
