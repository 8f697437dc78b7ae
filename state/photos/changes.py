"""What a write does to a shard, as it is sent to Redis and as the log tells it."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from ...concepts.rows import PhotoRows
from ..counters.entries import TagAmounts
from ..counters.pairs import Pairs
from .plan import Plan

_LISTS = 4  # the fields of PhotoRows that come before its arrays

NO_PHOTOS = PhotoRows.of([], [])


class Change(NamedTuple):
    photos: PhotoRows = NO_PHOTOS
    amounts: TagAmounts = TagAmounts()
    pairs: Pairs = Pairs()

    def encode(self, plan: Plan) -> tuple[bytes, bytes, bytes]:
        """A header, the tags' entries and the pairs' rows. It fills in the plan."""
        plan.tags, plan.entry_lengths, entries = self.amounts.entries()
        plan.pages, rows = self.pairs.chunks()
        losing = (f" {page}" for page, _, loses in plan.pages if loses)
        plan.unfolded = [*self.amounts.losing_a_user(), *losing]
        columns = [np.asarray(column, "<i4").tobytes() for column in self.photos[_LISTS:]]
        header = msgspec.msgpack.encode(
            (self.photos[:_LISTS], columns, plan.tags, plan.entry_lengths)
        )
        return header, entries, rows

    @classmethod
    def decode(cls, header: bytes, entries: bytes, rows: bytes) -> Self:
        lists, columns, tags, lengths = msgspec.msgpack.decode(header)
        return cls(
            PhotoRows._make([*lists, *(np.frombuffer(column, "<i4") for column in columns)]),
            TagAmounts.from_entries(tags, lengths, entries),
            Pairs.from_rows(rows),
        )
