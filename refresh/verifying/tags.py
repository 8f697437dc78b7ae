"""A shard's tag counters against its photos.

Every tag is first compared by a checksum: the sum of its fields, each times a random odd number,
modulo 2^64. One wrong field always shows, and several cancel with a chance below 2^-32. Tags whose
checksums differ, or that were written meanwhile, are then compared field by field.
"""

from collections.abc import Sequence

import numpy as np

from ...concepts.arrays.numbering import hashes
from ...concepts.bulk.counting import TAGS_A_PASS, Array, count_chunk, count_tags
from ...concepts.grouping import firsts
from ...state.counters.entries import TagAmounts, field_name, read_counts, scan_counts
from ...state.photos.changes import Change
from .findings import Difference, Findings
from .moment import Moment
from .photos import ShardPhotos
from .repairs import Repairs

_TAGS_A_READ = 500
_CHUNKS_A_SUM = 30


class TagCheck:
    def __init__(
        self, photos: ShardPhotos, moment: Moment, findings: Findings, repairs: Repairs
    ) -> None:
        self._chunks, self._trail, self._moment = photos.chunks, photos.trail, moment
        self._findings, self._repairs = findings, repairs
        self._cuts, fields = photos.trail.status.cuts, photos.trail.shard.fields
        self._weights = np.random.default_rng().integers(2**64, size=fields, dtype=np.uint64) | 1
        self._garbled: set[str] = set()

    def run(self) -> None:
        suspects = sorted(self._suspects())
        for tag in sorted(self._garbled):
            self._findings.add(self._where(tag), "counters", "garbled", "whole")
            self._repairs.plan.wiped_tags.append(tag)
        for start in range(0, len(suspects), TAGS_A_PASS):
            self._compare(suspects[start : start + TAGS_A_PASS])

    def _where(self, tag: str) -> str:
        return f"{self._trail.name} tag {tag}"

    def _suspects(self) -> set[str]:
        keys, sums = self._checksums()
        is_met, suspects = np.zeros(len(keys), bool), set[str]()
        for head, tags, matrix, garbled in self._moment.paced(scan_counts(self._trail.shard)):
            self._trail.follower.saw(head)
            self._garbled.update(garbled)
            theirs = hashes(tags)
            at = keys.searchsorted(theirs)
            found = np.einsum("ij,j", matrix, self._weights, dtype=np.uint64, casting="unsafe")
            agrees = (keys[at] == theirs) & (sums[at] == found)
            is_met[at[agrees]] = True
            suspects.update(map(tags.__getitem__, np.flatnonzero(~agrees)))
        for rows in () if is_met[:-1].all() else self._moment.paced(self._chunks):
            unmet = np.flatnonzero(~is_met[keys.searchsorted(hashes(rows.tags))])
            suspects.update(map(rows.tags.__getitem__, unmet))
        self._trail.drain()
        for write in self._moment.paced(self._trail.writes):
            suspects.update(write.amounts.tags)
        return suspects | self._garbled

    def _checksums(self) -> tuple[Array, Array]:
        """The tags' hashes in order, and last one that is no tag's; and their checksums."""
        parts: list[tuple[Array, Array]] = [(np.array([2**63 - 1]), np.zeros(1, np.uint64))]
        for rows in self._moment.paced(self._chunks):
            counts = count_chunk(rows, self._cuts)
            counts.data = counts.data.astype(np.uint64)
            parts.append((hashes(rows.tags), counts @ self._weights))
            if len(parts) > _CHUNKS_A_SUM:
                parts = [_summed(parts)]
        return _summed(parts)

    def _compare(self, tags: list[str]) -> None:
        right = count_tags(self._moment.paced(self._chunks), self._cuts, tags)
        found = self._at_the_moment(tags)
        for start in self._moment.paced(range(0, len(tags), _TAGS_A_READ)):
            part = slice(start, start + _TAGS_A_READ)
            self._note(tags[part], found[part], right[part])

    def _note(self, tags: list[str], found: Array, right: Array) -> None:
        is_garbled = np.array([tag in self._garbled for tag in tags])
        found[is_garbled] = 0
        tag, field = (found != right).nonzero()
        if len(tag):
            amounts = right[tag, field].astype(np.int64) - found[tag, field]
            self._repairs.changes.append(Change(amounts=TagAmounts(tags, tag, field, amounts)))
        tag, field = tag[~is_garbled[tag]], field[~is_garbled[tag]]
        named = (
            Difference(self._where(tags[t]), field_name(f), int(found[t, f]), int(right[t, f]))
            for t, f in zip(tag, field, strict=True)
        )
        self._findings.add_many(len(tag), named)

    def _at_the_moment(self, tags: list[str]) -> Array:
        found = np.zeros((len(tags), len(self._weights)), np.int32)
        read_at = np.zeros(len(tags) + 1, np.int64)  # the last is for any other tag
        for start in self._moment.paced(range(0, len(tags), _TAGS_A_READ)):
            part = slice(start, min(start + _TAGS_A_READ, len(tags)))
            head, found[part] = read_counts(self._trail.shard, tags[part])
            self._trail.follower.saw(head)
            read_at[part] = head.sequence
        self._trail.drain()
        numbers = {tag: number for number, tag in enumerate(tags)}
        for head, _, amounts, _ in self._moment.paced(self._trail.writes):
            row = np.array([numbers.get(tag, -1) for tag in amounts.tags], int)[amounts.tag]
            was_in = head.sequence <= read_at[row]
            where = row[was_in] * found.shape[1] + amounts.field[was_in]
            np.subtract.at(found.reshape(-1), where, amounts.amount[was_in].astype(np.int32))
        return found


def _summed(parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    keys, sums = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys)
    keys = keys[order]
    starts = firsts(keys)
    return keys[starts], np.add.reduceat(sums[order], starts)
