"""A tag's counters: how they are laid out, changed and read back.

Each user lives in one shard, so a count of distinct users is the plain sum over the shards.

A write appends entries to the tag's field of one hash: two bytes for each counter that it changes.
That is all that most tags ever have. Once the entries grow long, a writer folds them into a
compressed row of sums in a second hash, and leaves the field empty. A reader adds the two.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...concepts.graph import Counts
from ...concepts.method import CATEGORY_COUNT
from ...concepts.steps.areas import Ints
from ..compression import ZstdError, compress, decompress
from ..connection import FIELDS_A_READ
from .pairs import tag_numbers

if TYPE_CHECKING:
    from ..shard import Head, Shard

# A category's field is its index, and area j's is FIRST_AREA + j.
PHOTOS, CLASSIFIED, USERS, FIRST_AREA = range(CATEGORY_COUNT, CATEGORY_COUNT + 4)

FOLD_BYTES = 768

_ENTRY = np.dtype("<u2")  # the field, and in the low five bits the amount plus 16
_MOST_AN_ENTRY = 15

Matrix = NDArray[np.int32]
"""A row for each tag, and a column for each field."""
Stored = tuple[list[bytes], list[bytes]]
"""The entries of some tags, and their folded rows. What a tag lacks is empty."""

_NONE = np.zeros(0, np.int64)


class TagAmounts(NamedTuple):
    """What to add to the counters. The last three are columns, and `tag` indexes `tags`."""

    tags: Sequence[str] = ()
    tag: Ints = _NONE
    field: Ints = _NONE
    amount: Ints = _NONE

    @classmethod
    def from_entries(cls, tags: Sequence[str], lengths: Sequence[int], entries: bytes) -> Self:
        """A field may come several times."""
        words = np.frombuffer(entries, _ENTRY).astype(np.int64)
        tag = np.repeat(np.arange(len(tags)), np.array(lengths, np.int64) // _ENTRY.itemsize)
        return cls(tags, tag, words >> 5, (words & 31) - 16)

    def entries(self) -> tuple[list[str], list[int], bytes]:
        """The tags that change, the length of each one's entries, and those end to end."""
        order = np.argsort(self.tag, kind="stable")
        tag, field, amount = (column[order] for column in self[1:])
        repeats = (np.abs(amount) + _MOST_AN_ENTRY - 1) // _MOST_AN_ENTRY
        full = _MOST_AN_ENTRY * np.sign(amount)
        words = np.repeat(field << 5 | (full + 16), repeats)
        words[repeats.cumsum()[repeats > 0] - 1] += (amount - full * repeats)[repeats > 0]
        lengths = np.bincount(tag, repeats).astype(np.int64) * _ENTRY.itemsize
        (used,) = lengths.nonzero()
        names = [self.tags[number] for number in used.tolist()]
        return names, lengths[used].tolist(), words.astype(_ENTRY).tobytes()

    def losing_a_user(self) -> list[str]:
        numbers = self.tag[(self.field == USERS) & (self.amount < 0)]
        return [self.tags[number] for number in numbers.tolist()]


def read_stored(shard: "Shard", tags: Sequence[str]) -> tuple["Head", Stored]:
    parts = [tags[at : at + FIELDS_A_READ] for at in range(0, len(tags), FIELDS_A_READ)]
    keys = shard.keys.entries, shard.keys.folded
    head, replies = shard.read([("HMGET", key, *part) for key in keys for part in parts])
    values = [value or b"" for reply in replies for value in reply]
    return head, (values[: len(tags)], values[len(tags) :])


def read_counts(shard: "Shard", tags: Sequence[str]) -> tuple["Head", Matrix]:
    head, stored = read_stored(shard, tags)
    return head, add_up(stored, shard.fields)[0]


def scan_counts(shard: "Shard") -> Iterator[tuple["Head", list[str], Matrix, list[str]]]:
    """Each tag that is there throughout comes once. The last item names those that are garbled."""
    seen = np.zeros(0, np.uint64)  # a scan may repeat itself
    for key in (shard.keys.entries, shard.keys.folded):  # the second has more only if damaged
        for names in shard.scan_fields(key):
            numbers, firsts = np.unique(tag_numbers(names), return_index=True)
            is_new = seen.searchsorted(numbers) == seen.searchsorted(numbers, "right")
            seen = np.insert(seen, seen.searchsorted(numbers[is_new]), numbers[is_new])
            if tags := [names[at] for at in firsts[is_new].tolist()]:
                head, stored = read_stored(shard, tags)
                matrix, garbled = add_up(stored, shard.fields)
                yield head, tags, matrix, [tags[row] for row in garbled]


def add_up(stored: Stored, fields: int) -> tuple[Matrix, list[int]]:
    """Also the rows that are garbled, of which what can be read is counted."""
    entries, folded = stored
    planes, garbled = np.zeros((len(folded), 4, fields), np.uint8), set()
    for row, packed in enumerate(folded):
        if packed:
            try:
                planes[row] = np.frombuffer(decompress(packed), np.uint8).reshape(4, fields)
            except (ZstdError, ValueError):
                garbled.add(row)
    matrix = np.stack(list(planes.transpose(1, 0, 2)), axis=-1).view("<i4")[..., 0]
    garbled.update(row for row, some in enumerate(entries) if len(some) % 2)
    whole = [some[: len(some) & ~1] for some in entries] if garbled else entries
    _, tag, field, amount = TagAmounts.from_entries(
        [""] * len(whole), list(map(len, whole)), b"".join(whole)
    )
    known = field < fields
    np.add.at(matrix.reshape(-1), (tag * fields + field)[known], amount[known].astype(np.int32))
    return matrix, sorted(garbled.union(tag[~known].tolist()))


def fold(stored: Stored, fields: int) -> list[bytes]:
    """A folded row for each tag, or nothing where all is zero."""
    matrix, _ = add_up(stored, fields)
    # With the bytes of equal weight together, the high ones are long runs of zeros.
    planes = matrix.view(np.uint8).reshape(-1, fields, 4).transpose(0, 2, 1)
    rows = zip(planes, np.count_nonzero(matrix, axis=1).tolist(), strict=True)
    return [compress(row.tobytes()) if used else b"" for row, used in rows]


def as_counts(row: NDArray[np.integer]) -> Counts:
    photos, classified, users, *area_users = row[PHOTOS:].tolist()
    (categories,) = row[:PHOTOS].nonzero()
    by_category = dict(zip(categories.tolist(), row[categories].tolist(), strict=True))
    return Counts(users, photos, tuple(area_users), classified, by_category)


def field_name(field: int) -> str:
    names = {PHOTOS: "photos", CLASSIFIED: "classified", USERS: "users"}
    kind = f"category {field}" if field < PHOTOS else f"users in area {field - FIRST_AREA}"
    return names.get(field, kind)
