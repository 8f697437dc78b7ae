"""What the photos of the sightings look like, in columns.

Like the sightings, the table only grows: what is taken back is appended with the other sign.
Each user weighs the same, in whole numbers, which add up alike in any order.
"""

import hashlib
from collections.abc import Callable, Generator

import numpy as np
from numpy.typing import NDArray

from ..arrays.columns import Allocate, Bytes, Column, Lists
from ..grouping import sum_by
from ..rows import PhotoRows
from ..signatures import MARK_BYTES, SIGNATURE_BYTES, as_vectors
from .areas import Bools, Ints
from .sightings import Sightings

USER_WEIGHT = 1 << 20

_SIGNATURES_AT_ONCE = 4096

IsAsked = Callable[[Ints], Bools]
"""Which of these users count."""


class Looks:
    def __init__(self, sightings: Sightings, allocate: Allocate) -> None:
        self._sightings = sightings
        self._signs, self._categories = Column(np.int8, allocate), Lists(np.int16, allocate)
        """For each sighting."""
        self._signed, self._digests = Column(np.uint32, allocate), Column(np.int64, allocate)
        """For each signature, its sighting and its digest."""
        self._signatures = Column(np.uint8, allocate)

    def add(self, rows: PhotoRows) -> None:
        if signatures := list(filter(None, rows.signatures)):
            has_one = np.fromiter(map(bool, rows.signatures), bool)
            self._signed.extend(len(self._signs) + np.flatnonzero(has_one))
            self._digests.extend(list(map(_digest, signatures)))
            self._signatures.extend(np.frombuffer(b"".join(signatures), np.uint8))
        self._signs.extend(rows.sign)
        self._categories.extend(rows.categories, np.diff(rows.category_bounds))

    def categories(self, index: Ints) -> tuple[Ints, Ints, int]:
        """The categories of these sightings, what each weighs, and their users."""
        categories, lengths = self._categories.take(index)
        weights, users = self._shared_out(index, lengths)
        sums = np.bincount(categories, np.repeat(weights, lengths)).astype(np.int64)
        (found,) = sums.nonzero()
        return found, sums[found], users

    def signature(self, index: Ints, mark: bytes) -> tuple[NDArray[np.float64] | None, int]:
        """The mean of one model's signatures of these sightings, and their users."""
        signed = self._signed.values
        rows = signed.searchsorted(index.astype(signed.dtype)) % len(signed)
        rows = rows[signed[rows] == index]
        rows = rows[(self._take(rows, MARK_BYTES) == np.frombuffer(mark, np.uint8)).all(axis=1)]
        weights, count = self._shared_out(self._signed[rows], np.ones_like(rows))
        if count == 0:
            return None, 0
        parts = (
            slice(at, at + _SIGNATURES_AT_ONCE) for at in range(0, len(rows), _SIGNATURES_AT_ONCE)
        )
        sums = [weights[part].astype(float) @ as_vectors(self._take(rows[part])) for part in parts]
        return np.sum(sums, axis=0) / (USER_WEIGHT * count), count

    def sample(self, is_asked: IsAsked, most: int) -> Generator[None, None, Bytes]:
        """Distinct signatures that some photo still has, chosen and ordered by their digests."""
        length, share = len(self._signed), 2 * most
        while True:
            parts, below = [np.zeros(0, np.int64)], (share << 40) // max(share, length)
            for span in self._sightings.spans(0, length):
                parts.append(span.start + np.flatnonzero(self._digests.values[span] < below))
                yield
            rows = np.concatenate(parts)
            rows = rows[is_asked(self._sightings.users(self._signed[rows]))]
            (live,), _ = sum_by([self._digests[rows]], self._signs[self._signed[rows]])
            if len(live) >= most or share >= length:
                digests, first = np.unique(self._digests[rows], return_index=True)
                return self._take(rows[first[np.searchsorted(digests, live[:most])]])
            share *= 4

    def _take(self, rows: Ints, width: int = SIGNATURE_BYTES) -> Bytes:
        return self._signatures.values.reshape(-1, SIGNATURE_BYTES)[rows, :width]

    def _shared_out(self, index: Ints, items: Ints) -> tuple[Ints, int]:
        """The part of its user's weight for each item of a sighting, and the users who have any."""
        users = np.unique(self._sightings.users(index), return_inverse=True)[1]
        signs = self._signs[index]
        totals = np.bincount(users, signs * items).astype(np.int64)
        each = np.where(totals > 0, USER_WEIGHT // np.maximum(totals, 1), 0)
        return signs * each[users], int((totals > 0).sum())


def _digest(signature: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(signature, digest_size=5).digest())
