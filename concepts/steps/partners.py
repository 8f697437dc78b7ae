"""The users whom each two concepts share, in columns, and each concept's most related.

A tag is followed from when it is first a concept, and for good, since many come and go with the
cuts. Most pairs have one user, so only those that have had enough are listed under their tags.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays.columns import Allocate, Column
from ..arrays.index import Index
from ..arrays.numbering import Numbering
from ..graph import MOST_RELATED, Related, most_related
from ..grouping import distinct, pieces, sum_by, tally
from .areas import Ints
from .sightings import ROWS_AT_ONCE
from .tag_sets import TagSets

_LOW = (1 << 32) - 1


class Partners:
    def __init__(self, least_users: int, allocate: Allocate) -> None:
        self.tags: list[str] = []
        self.slots: dict[str, int] = {}
        """Of the followed tags, in order."""
        self.to_rank: set[int] = set()
        """The slots whose most related may have changed."""
        self.crossed: list[tuple[Ints, Ints]] = []
        """Pairs of concepts that have come to have enough users, or ceased to."""
        self._least = least_users
        self._is_concept, self._floor = Column(bool, allocate), Column(np.int32, allocate)
        """For each slot. With fewer users than its floor, no partner is among its most related."""
        self._slot_of_tag = Column(np.int32, allocate)
        """By the tag's number in the tables, and one too high."""
        self._pairs, self._listed = Numbering(allocate), Index(allocate)
        self._users, self._is_listed = Column(np.int32, allocate), Column(bool, allocate)

    def follow(self, tags: Sequence[str], numbers: Ints) -> None:
        """They are new, and have no pairs until some are added."""
        self._slot_of_tag.grow_to(max(len(self._slot_of_tag), int(numbers.max(initial=0)) + 1))
        self._slot_of_tag.values[numbers] = len(self.tags) + 1 + np.arange(len(tags))
        self.slots.update((tag, slot) for slot, tag in enumerate(tags, len(self.tags)))
        self.tags += tags
        self._is_concept.grow_to(len(self.tags))
        self._floor.extend([self._least] * len(tags))

    def count(self, sets: TagSets, numbers: Ints) -> None:
        """Add all the pairs of the tags that were followed last."""
        self._slot_of_tag.grow_to(len(sets.names))
        numbers = np.sort(numbers)
        for piece in pieces(sets.most_users[numbers], ROWS_AT_ONCE // 16):
            tags, theirs = sets.with_each(numbers[piece])
            others, lengths = sets.tags.take(theirs)
            own, other = self._slot_of_tag[tags].repeat(lengths) - 1, self._slot_of_tag[others] - 1
            kept = (other >= 0) & (other < own)
            users = sets.user[theirs].repeat(lengths)[kept]
            own, other, _ = distinct([own[kept], other[kept], users])
            keys, users = tally(own << 32 | other)
            self.add(keys >> 32, keys & _LOW, users)

    def add(self, first: Ints, second: Ints, users: Ints) -> None:
        """Columns: two slots, and what to add to their users."""
        (keys,), users = sum_by(
            [np.minimum(first, second) << 32 | np.maximum(first, second)], users
        )
        pairs, _ = self._pairs.add(keys)
        self._users.grow_to(len(self._pairs))
        self._is_listed.grow_to(len(self._pairs))
        before = self._users[pairs]
        self._users.values[pairs] = before + users
        most = np.maximum(before, before + users)
        kept = most >= self._least
        is_crossing = (np.minimum(before, before + users) < self._least)[kept]
        first, second, pairs, most = keys[kept] >> 32, keys[kept] & _LOW, pairs[kept], most[kept]
        new = ~self._is_listed.values[pairs]
        self._is_listed.values[pairs[new]] = True
        self._listed.add(np.append(first[new], second[new]), np.tile(pairs[new], 2))
        are_concepts = self._is_concept.values[first] & self._is_concept.values[second]
        for slots in (first, second):
            self._disturb(slots[are_concepts], most[are_concepts])
        if (is_crossing := is_crossing & are_concepts).any():
            self.crossed.append((first[is_crossing], second[is_crossing]))

    def set_concept(self, tag: str, is_concept: bool) -> None:
        slot = self.slots[tag]
        if self._is_concept.values[slot] != is_concept:
            self._is_concept.values[slot] = is_concept
            self.to_rank.add(slot)
            self._disturb(*self._of(slot))

    def of(self, tag: str) -> set[str]:
        """The concepts with which it shares enough users."""
        return set(map(self.tags.__getitem__, self._of(self.slots[tag])[0].tolist()))

    def rank(self, slot: int) -> tuple[Related, ...]:
        others, users = self._of(slot)
        is_full = len(users) >= MOST_RELATED
        floor = np.partition(users, -MOST_RELATED)[-MOST_RELATED] if is_full else self._least
        self._floor.values[slot], kept = floor, users >= floor
        tags = map(self.tags.__getitem__, others[kept].tolist())
        return most_related(dict(zip(tags, users[kept].tolist(), strict=True)))

    def _of(self, slot: int) -> tuple[Ints, Ints]:
        pairs = self._listed.under(slot)
        keys, users = self._pairs.keys.values[pairs], self._users.values[pairs]
        others = (keys >> 32) + (keys & _LOW) - slot
        kept = (users >= self._least) & self._is_concept.values[others]
        return others[kept], users[kept]

    def _disturb(self, slots: Ints, users: Ints) -> None:
        self.to_rank.update(slots[users >= self._floor.values[slots]].tolist())
