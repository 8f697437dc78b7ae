"""What a write does to a shard, as it is sent to Redis and as the log tells it."""

from typing import NamedTuple, Self

import msgspec
import numpy as np

from ...concepts.rows import PhotoRows
from ..counters.entries import TagAmounts
from ..counters.pairs import Pairs
from .plan import Plan

_LISTS = 4  # the fields of PhotoRows that come before its arrays
_LENGTH_BYTES = 4

NO_PHOTOS = PhotoRows.of([], [])


class Change(NamedTuple):
    photos: PhotoRows = NO_PHOTOS
    amounts: TagAmounts = TagAmounts()
    pairs: Pairs = Pairs()

    def encode(self, plan: Plan) -> tuple[bytes, bytes, bytes]:
        """Three arguments of write.lua, which end to end are the log's. It fills in the plan."""
        plan.tags, plan.entry_lengths, entries = self.amounts.entries()
        plan.pages, rows = self.pairs.chunks()
        losing = (f" {page}" for page, _, loses in plan.pages if loses)
        plan.unfolded = [*self.amounts.losing_a_user(), *losing]
        columns = [np.asarray(column, "<i4").tobytes() for column in self.photos[_LISTS:]]
        header = msgspec.msgpack.encode(
            (self.photos[:_LISTS], columns, plan.tags, plan.entry_lengths)
        )
        return len(header).to_bytes(_LENGTH_BYTES) + header, entries, rows

    @classmethod
    def decode(cls, data: bytes) -> Self:
        start = _LENGTH_BYTES + int.from_bytes(data[:_LENGTH_BYTES])
        lists, columns, tags, lengths = msgspec.msgpack.decode(data[_LENGTH_BYTES:start])
        stop = start + sum(lengths)
        return cls(
            PhotoRows._make([*lists, *(np.frombuffer(column, "<i4") for column in columns)]),
            TagAmounts.from_entries(tags, lengths, data[start:stop]),
            Pairs.from_rows(data[stop:]),
        )
