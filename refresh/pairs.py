"""The pair counters among the concepts: read once from the shards, then kept from their logs."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..concepts.arrays.numbering import Numbering
from ..concepts.steps.areas import Ints
from ..concepts.steps.partners import Partners
from ..concepts.tables import Tables
from ..state.counters.pairs import PAGES, Numbers, Pairs, page_of, scan_pairs, tag_numbers
from ..state.log import Follower, LogEntry

_FILTER_SLOTS = 1 << 21
_UNREAD = 2**62


class FollowedPairs:
    def __init__(self, tables: Tables, least_users: int, shards: int) -> None:
        self.partners = Partners(least_users, tables.allocate)
        self._sets = tables.sets
        self._slots = Numbering(tables.allocate)
        """By the numbers that Redis has for tags."""
        self._may_be_followed = np.zeros(_FILTER_SLOTS, bool)
        self._read_at = np.full((shards, PAGES), _UNREAD)
        self._waiting: list[Pairs] = []

    def load(self, tags: list[str], followers: Iterable[Follower]) -> Iterator[None]:
        """Follow the first tags. The logs may be read in its pauses, and must be at its end."""
        self._follow(tags)
        for shard, follower in enumerate(followers):
            if not tags:
                self._read_at[shard] = 0
                continue
            for head, pages, pairs, _ in scan_pairs(follower.shard):
                follower.saw(head)
                self._read_at[shard, pages] = head.sequence
                self._wait(pairs)
                yield

    def follow(self, tags: Iterable[str]) -> None:
        """Those that are new are counted from the tables, which are at the same writes."""
        if new := [tag for tag in tags if tag not in self.partners.slots]:
            self.partners.count(self._sets, self._follow(new))

    def take_in(self, shard: int, entry: LogEntry) -> None:
        """It counts from the next `flush`."""
        pairs, read_at = entry.pairs, self._read_at[shard]
        if entry.head.sequence <= read_at.max():
            is_news = entry.head.sequence > read_at[page_of(pairs.first)]
            pairs = pairs.some(is_news)
        self._wait(pairs)

    def flush(self) -> None:
        if self._waiting:
            *tags, users = Pairs.joined(self._waiting)
            first, second = (self._slots.find(numbers.view(np.int64)) for numbers in tags)
            kept = (first >= 0) & (second >= 0)
            self.partners.add(first[kept], second[kept], users[kept].astype(np.int64))
            self._waiting = []

    def _wait(self, pairs: Pairs) -> None:
        known = self._may_be_followed
        (kept,) = (known[_spots(pairs.first)] & known[_spots(pairs.second)]).nonzero()
        if len(kept):
            self._waiting.append(pairs.some(kept))

    def _follow(self, tags: list[str]) -> Ints:
        stored, numbers = tag_numbers(tags), self._sets.names.find(tags)
        self._slots.add(stored.view(np.int64))
        self._may_be_followed[_spots(stored)] = True
        self.partners.follow(tags, numbers)
        return numbers


def _spots(numbers: Numbers) -> Ints:
    return (numbers & np.uint64(_FILTER_SLOTS - 1)).view(np.int64)
