"""A shard's pair counters against its photos.

As with tags, each page is first compared by a checksum: the sum of each pair's users times a random
odd number for that pair. That needs no sorting. Pages that differ are then compared pair by pair.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from ...concepts.bulk.counting import Array, count_pairs
from ...machine.spill import Spill
from ...state.counters.pairs import PAGES, Pairs, page_of, scan_pairs, tag_numbers
from ...state.photos.changes import Change
from .findings import MOST_NAMED, Difference, Findings
from .moment import Moment
from .photos import ShardPhotos
from .repairs import Repairs

_PHOTOS_A_PARTITION = 100_000
_PAIRS_A_REPAIR = 200_000


class PairCheck:
    def __init__(
        self, photos: ShardPhotos, moment: Moment, findings: Findings, repairs: Repairs
    ) -> None:
        self._chunks, self._trail, self._moment = photos.chunks, photos.trail, moment
        self._findings, self._repairs = findings, repairs
        self._keys = np.random.default_rng().integers(2**64, size=2, dtype=np.uint64) | 1
        self._is_garbled = np.zeros(PAGES, bool)

    def run(self) -> None:
        is_suspect = self._checksums(self._counted()) != self._checksums(self._stored())
        if (is_suspect | self._is_garbled).any():
            self._compare(is_suspect | self._is_garbled)

    def _counted(self) -> Iterator[Pairs]:
        """Parts that add up."""
        for rows in self._chunks:
            numbers = tag_numbers(rows.tags)
            for first, second, users in self._moment.paced(count_pairs(rows)):
                first, second = numbers[first], numbers[second]
                yield Pairs(first, second, users).some(first < second)

    def _stored(self) -> Iterator[Pairs]:
        """Parts that add up to the counters of the moment."""
        trail, read_at = self._trail, np.zeros(PAGES, np.int64)
        for head, pages, pairs, garbled in self._moment.paced(scan_pairs(trail.shard)):
            trail.follower.saw(head)
            read_at[pages], self._is_garbled[garbled] = head.sequence, True
            yield pairs
        trail.drain()
        for head, _, _, pairs in self._moment.paced(trail.writes):
            undone = pairs._replace(users=-pairs.users)
            yield undone.some(head.sequence <= read_at[page_of(pairs.first)])

    def _checksums(self, parts: Iterable[Pairs]) -> Array:
        sums = np.zeros(PAGES, np.uint64)
        for first, second, users in parts:
            weights = first * self._keys[0] + second
            for key in self._keys:
                weights = (weights ^ (weights >> np.uint64(32))) * key
            np.add.at(sums, page_of(first), (weights | np.uint64(1)) * users.astype(np.uint64))
        return sums

    def _compare(self, is_suspect: Array) -> None:
        share = float(is_suspect.mean())
        count = min(PAGES, 1 + int(share * self._chunks.photos / _PHOTOS_A_PARTITION))
        partition_of = np.where(is_suspect, is_suspect.cumsum() % count, -1)
        right, found = (_spilt(one, partition_of) for one in (self._counted(), self._stored()))
        for page in np.flatnonzero(self._is_garbled).tolist():
            self._findings.add(self._trail.shard.keys.page(page), "pairs", "garbled", "whole")
            self._repairs.plan.wiped_pages.append(page)
        wrong: list[list[int]] = []
        total = 0
        for ours, theirs in self._moment.paced(zip(right, found, strict=True)):
            rows = self._unequal(Pairs.joined(ours), Pairs.joined(theirs))
            total += len(rows[0])
            columns = (column[: MOST_NAMED - len(wrong)].tolist() for column in rows)
            wrong += map(list, zip(*columns, strict=True))
        self._findings.add_many(total, self._named(wrong))

    def _unequal(self, right: Pairs, found: Pairs) -> list[Array]:
        """Columns of first, second, found and expected. It also notes their repair."""
        found = found.some(~self._is_garbled[page_of(found.first)])
        both = Pairs.joined([found, right])
        order = np.lexsort([both.second, both.first])
        (first, second, users), is_right = both.some(order), order >= len(found.users)
        is_new = np.ones(len(first), bool)
        is_new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
        (starts,) = is_new.nonzero()
        sums = [np.add.reduceat(users * side, starts) for side in (~is_right, is_right)]
        rows = [one[sums[0] != sums[1]] for one in (first[starts], second[starts], *sums)]
        lacking = Pairs(rows[0], rows[1], (rows[3] - rows[2]).astype(np.int32))
        for start in range(0, len(lacking.first), _PAIRS_A_REPAIR):
            some = lacking.some(slice(start, start + _PAIRS_A_REPAIR))
            self._repairs.changes.append(Change(pairs=some))
        return [one[~self._is_garbled[page_of(rows[0])]] for one in rows]

    def _named(self, wrong: list[list[int]]) -> Iterator[Difference]:
        """A number that is no live tag's stands for itself."""
        names = {number: f"#{number:016x}" for row in wrong for number in row[:2]}
        wanted = np.array(list(names), np.uint64)
        for rows in self._moment.paced(self._chunks) if wrong else ():
            numbers = tag_numbers(rows.tags)
            for at in np.flatnonzero(np.isin(numbers, wanted)):
                names[int(numbers[at])] = rows.tags[at]
        for first, second, found, expected in wrong:
            tags = " ".join(sorted([names[first], names[second]]))
            yield Difference(f"{self._trail.name} pair {tags}", "users", found, expected)


def _spilt(parts: Iterable[Pairs], partition_of: Array) -> list[Spill[Pairs]]:
    """`partition_of` has a number for each page, or -1 to leave it out."""
    file: Spill[None] = Spill()
    spills: list[Spill[Pairs]] = [Spill(file) for _ in range(partition_of.max() + 1)]
    for pairs in parts:
        partitions = partition_of[page_of(pairs.first)].astype(np.int16)
        order = np.argsort(partitions, kind="stable")
        bounds = partitions[order].searchsorted(np.arange(len(spills) + 1))
        for number in np.flatnonzero(np.diff(bounds)):
            spills[number].append(pairs.some(order[bounds[number] : bounds[number + 1]]))
    return spills
