"""What each user's photos of each tag look like, in arrays.

Like the sightings, the table only grows: what is taken back is appended with the other sign.
Each user weighs the same, in whole numbers, which add up alike in any order.
"""

import hashlib
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from ..grouping import ranges, sum_by
from ..signatures import MARK_BYTES, SIGNATURE_BYTES, as_vectors
from .areas import Bools, Ints
from .sightings import take

USER_WEIGHT = 1 << 20

_SIGNATURES_AT_ONCE = 4096

IsAsked = Callable[[Ints], Bools]
"""Which of these users count."""


class Looks:
    def __init__(self) -> None:
        self._users, self._categories, self._bounds = array("i"), array("h"), array("q", [0])
        """For each look, its user, and its categories end to end with where they start."""
        self._by_tag: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._signers, self._signs, self._digests = array("i"), array("b"), array("q")
        self._signatures = bytearray()
        self._signed_by_tag: dict[str, array[int]] = defaultdict(lambda: array("i"))

    def add_categories(self, user: int, tags: Iterable[str], categories: Sequence[int]) -> None:
        """A lost category c is given as ~c."""
        look, by_tag = len(self._users), self._by_tag
        self._users.append(user)
        self._categories.extend(categories)
        self._bounds.append(len(self._categories))
        for tag in tags:
            by_tag[tag].append(look)

    def add_signature(self, user: int, tags: Iterable[str], signature: bytes, sign: int) -> None:
        for tag in tags:
            self._signed_by_tag[tag].append(len(self._signers))
        self._signers.append(user)
        self._signs.append(sign)
        self._digests.append(int.from_bytes(hashlib.blake2b(signature, digest_size=5).digest()))
        self._signatures += signature

    def categories(self, tags: Sequence[str], is_asked: IsAsked) -> tuple[dict[int, int], int]:
        """What each category weighs in the photos with any of these tags, and their users."""
        looks = _rows_of(tags, self._by_tag)
        looks = looks[is_asked(take(self._users, looks))]
        if len(looks) == 0:
            return {}, 0
        starts = take(self._bounds, looks)
        lengths = take(self._bounds, looks + 1) - starts
        categories = take(self._categories, ranges(starts, lengths))
        users = np.repeat(np.unique(take(self._users, looks), return_inverse=True)[1], lengths)
        weights, count = _shared_out(users, np.where(categories < 0, -1, 1))
        sums = np.bincount(np.maximum(categories, ~categories), weights).astype(np.int64)
        (found,) = sums.nonzero()
        return dict(zip(found.tolist(), sums[found].tolist(), strict=True)), count

    def signature(
        self, tags: Sequence[str], is_asked: IsAsked, mark: bytes
    ) -> tuple[NDArray[np.float64] | None, int]:
        """The mean of one model's signatures of those photos, and their users."""
        rows = _rows_of(tags, self._signed_by_tag)
        rows = rows[is_asked(take(self._signers, rows)) & self._are_marked(rows, mark)]
        users = np.unique(take(self._signers, rows), return_inverse=True)[1]
        weights, count = _shared_out(users, take(self._signs, rows))
        if count == 0:
            return None, 0
        parts = (
            slice(at, at + _SIGNATURES_AT_ONCE) for at in range(0, len(rows), _SIGNATURES_AT_ONCE)
        )
        sums = [weights[part].astype(float) @ as_vectors(self._take(rows[part])) for part in parts]
        return np.sum(sums, axis=0) / (USER_WEIGHT * count), count

    def sample(self, is_asked: IsAsked, most: int) -> NDArray[np.uint8]:
        """Distinct signatures that some photo still has, chosen and ordered by their digests."""
        rows = np.flatnonzero(is_asked(np.array(self._signers, np.int64)))
        digests, first = np.unique(take(self._digests, rows), return_index=True)
        (live,), _ = sum_by([take(self._digests, rows)], take(self._signs, rows))
        return self._take(rows[first[np.searchsorted(digests, live[:most])]])

    def _are_marked(self, rows: Ints, mark: bytes) -> Bools:
        marks = self._take(rows, slice(MARK_BYTES))
        same: Bools = (marks == np.frombuffer(mark, np.uint8)).all(axis=1)
        return same

    def _take(self, rows: Ints, columns: slice = slice(None)) -> NDArray[np.uint8]:
        table = np.frombuffer(self._signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)
        return table[rows, columns]


def _rows_of(tags: Sequence[str], by_tag: dict[str, "array[int]"]) -> Ints:
    if len(tags) == 1:
        return np.array(by_tag.get(tags[0], ()), np.int64)
    return np.unique(np.fromiter(chain.from_iterable(by_tag.get(t, ()) for t in tags), np.int64))


def _shared_out(users: Ints, signs: Ints) -> tuple[Ints, int]:
    """Each row's part of its user's weight, and how many users have any rows left."""
    totals = np.bincount(users, signs).astype(np.int64)
    each = np.where(totals > 0, USER_WEIGHT // np.maximum(totals, 1), 0)
    return signs * each[users], int((totals > 0).sum())
