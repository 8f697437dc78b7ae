"""The counters: how they are laid out, changed and read back.

Each user lives in one shard, so a count of distinct users is the plain sum over the shards.

A tag's counters are one string of entries, each a field and an amount to add to it. A write appends
its entries with one command, where a hash would take one for each of a hundred categories. A reader
adds them up, and counters.lua folds them into one for each field before the string grows long.
Pairs are read one at a time, so they are the fields of a hash.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ...concepts.graph import Counts
from ...concepts.method import CATEGORY_COUNT
from ...concepts.steps.areas import Ints

ENTRY = np.dtype([("field", "<u2"), ("amount", "<i4")])

# A category's field is its index, and area j's is FIRST_AREA + j.
PHOTOS, CLASSIFIED, USERS, FIRST_AREA = range(CATEGORY_COUNT, CATEGORY_COUNT + 4)

Tags = tuple[str, ...]
Entries = dict[str, bytes]
"""For each tag, what to append to its string."""


class Deltas:
    """What to add to one shard's counters."""

    def __init__(self) -> None:
        self.photos = 0
        self.pairs: dict[str, dict[str, int]] = defaultdict(dict)
        """Users of a pair, under the lesser tag."""
        self.fields: dict[int, dict[Tags, list[int]]] = {
            sign: defaultdict(list) for sign in (1, -1)
        }
        """For each sign, some tags, and the fields that change by that much in each of them."""

    def tags_that_lose_a_user(self) -> list[str]:
        down = self.fields[-1]
        return list({tag for tags in down if USERS in down[tags] for tag in tags})

    def entries(self) -> Entries:
        """The sums, as the product of two sparse matrices: (tags x terms) by (terms x fields)."""
        up, down = self.fields[1], self.fields[-1]
        if not up and not down:
            return {}
        numbers: dict[str, int] = defaultdict(count().__next__)
        names = chain.from_iterable([*up, *down])
        tags = _matrix(map(len, [*up, *down]), map(numbers.__getitem__, names))
        tags.data[tags.indptr[len(up)] :] = -1
        terms = [*up.values(), *down.values()]
        fields = _matrix(map(len, terms), chain.from_iterable(terms))
        return _rows_as_entries(list(numbers), tags.T.tocsr() @ fields)


def _matrix(lengths: Iterable[int], columns: Iterable[int]) -> "scipy.sparse.csr_array":
    """Ones, in the columns that each row names. Those come end to end."""
    starts = np.fromiter(chain([0], lengths), np.int32).cumsum(dtype=np.int32)
    indices = np.fromiter(columns, np.int32)
    return scipy.sparse.csr_array((np.ones_like(indices), indices, starts))


def area_entries(names: list[str], tag: Ints, area: Ints, users: Ints) -> Entries:
    """For a re-cut. The three are columns, and `tag` indexes `names`."""
    shape = (len(names), FIRST_AREA + int(area.max(initial=0)) + 1)
    return _rows_as_entries(names, scipy.sparse.csr_array((users, (tag, FIRST_AREA + area)), shape))


def _rows_as_entries(tags: list[str], amounts: "scipy.sparse.csr_array") -> Entries:
    """`amounts` has a row for each tag and a column for each field."""
    data = _pack(amounts.indices, amounts.data)
    bounds = amounts.indptr.astype(np.int64) * ENTRY.itemsize
    used = np.flatnonzero(np.diff(bounds))
    rows = np.stack([used, bounds[used], bounds[used + 1]]).tolist()
    return {tags[row]: data[start:end] for row, start, end in zip(*rows, strict=True)}


def as_entries(amounts: Mapping[int, int]) -> bytes:
    return _pack(list(amounts), list(amounts.values()))


def _pack(fields: Sequence[int], amounts: Sequence[int]) -> bytes:
    return np.rec.fromarrays([fields, amounts], dtype=ENTRY).tobytes()


def amounts_in(entries: bytes) -> dict[int, int]:
    """The sum of each field, where it is not zero."""
    table = np.frombuffer(entries, ENTRY, len(entries) // ENTRY.itemsize)
    sums = np.bincount(table["field"], table["amount"]).astype(np.int64)
    (fields,) = sums.nonzero()
    return dict(zip(fields.tolist(), sums[fields].tolist(), strict=True))


def sum_counts(strings: Iterable[bytes | None], areas: int) -> Counts:
    """Add up one tag's strings from all the shards."""
    amounts = amounts_in(b"".join(filter(None, strings)))
    photos, classified, users, *area_users = (
        amounts.pop(field, 0) for field in range(PHOTOS, FIRST_AREA + areas)
    )
    return Counts(users, photos, tuple(area_users), classified, categories=amounts)


def as_amounts(counts: Counts) -> dict[int, int]:
    """The inverse of `sum_counts`."""
    others = enumerate([counts.photos, counts.classified, counts.users, *counts.area_users], PHOTOS)
    return {**counts.categories, **{field: amount for field, amount in others if amount}}


def field_name(field: int) -> str:
    names = {PHOTOS: "photos", CLASSIFIED: "classified", USERS: "users"}
    kind = f"category {field}" if field < PHOTOS else f"users in area {field - FIRST_AREA}"
    return names.get(field, kind)
