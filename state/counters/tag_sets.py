"""One user's distinct tag sets, indexed by tag.

A busy user's common tags are in thousands of sets. Such a tag also gets a mask with a bit for each
of its sets, so that whether two of them ever met is one AND, and not a search.
"""

from collections.abc import Iterator
from itertools import combinations, repeat

from ..photos.records import split_tags

# A tag is worth a mask when it is in this many sets, and in one of every so many. The second keeps
# a mask within the bytes that its sets already take, however many photos they have.
_MASK_FROM_SETS, _MASK_FROM_ONE_IN = 8, 256

# Bytes, as estimated for CPython 3.11. Each includes its slot in the index above it.
_SET_BYTES, _SET_TAG_BYTES, _TAG_BYTES, _MASK_BYTES = 440, 30, 170, 80


class TagSet:
    __slots__ = ("number", "positions", "tags")

    def __init__(self, text: str, number: int) -> None:
        self.number = number
        """Its bit in the masks."""
        self.tags = split_tags(text)
        self.positions: dict[complex, int] = {}
        """The photos at each position. A complex number takes a quarter of a tuple's memory."""


class TagSets:
    def __init__(self) -> None:
        self.by_text: dict[str, TagSet] = {}
        self.by_tag: dict[str, list[TagSet]] = {}
        """The oldest first."""
        self._masks: dict[str, int] = {}
        self._mask_from = _MASK_FROM_SETS
        self._free_numbers: list[int] = []
        self._numbers = self._set_tags = 0

    @property
    def size(self) -> int:
        """Roughly its bytes, without the positions."""
        return (
            _SET_BYTES * len(self.by_text)
            + _SET_TAG_BYTES * self._set_tags
            + _TAG_BYTES * len(self.by_tag)
            + (_MASK_BYTES + self._numbers // 7) * len(self._masks)
        )

    def add(self, text: str) -> TagSet:
        tag_set = self.by_text[text] = TagSet(text, self._take_number())
        for tag in tag_set.tags:
            self.by_tag.setdefault(tag, []).append(tag_set)
        self._flip_bits(tag_set)
        self._set_tags += len(tag_set.tags)
        return tag_set

    def remove(self, text: str) -> None:
        tag_set = self.by_text.pop(text)
        for tag in tag_set.tags:
            self.by_tag[tag].remove(tag_set)
            if not self.by_tag[tag]:
                del self.by_tag[tag]
        self._flip_bits(tag_set)
        self._set_tags -= len(tag_set.tags)
        self._free_numbers.append(tag_set.number)

    def pairs_only_in(self, own: TagSet) -> Iterator[tuple[str, str]]:
        """Each pair of its tags that no other set holds, in either order."""
        by_tag, others = self.by_tag, set(own.tags)
        # The rarest first, so that each pair is looked for among the fewer sets.
        rarest_first = sorted(own.tags, key=lambda tag: len(by_tag[tag]))
        for done, tag in enumerate(rarest_first[:-1]):
            if len(by_tag[tag]) >= self._mask_from:
                yield from self._pairs_by_mask(rarest_first[done:], own)
                return
            others.remove(tag)
            unshared = others
            for tag_set in reversed(by_tag[tag]):
                if tag_set is not own and not (unshared := unshared.difference(tag_set.tags)):
                    break
            yield from zip(repeat(tag), unshared)

    def _pairs_by_mask(self, tags: list[str], own: TagSet) -> list[tuple[str, str]]:
        masks, alone = self._masks, 1 << own.number
        for tag in tags:
            if tag not in masks:
                masks[tag] = sum(1 << tag_set.number for tag_set in self.by_tag[tag])
        return [(a, b) for a, b in combinations(tags, 2) if masks[a] & masks[b] == alone]

    def _flip_bits(self, tag_set: TagSet) -> None:
        """The set has just come or gone. A mask that is no longer worth having is dropped."""
        for tag in self._masks.keys() & tag_set.tags:
            if len(self.by_tag[tag]) >= self._mask_from:
                self._masks[tag] ^= 1 << tag_set.number
            else:
                del self._masks[tag]

    def _take_number(self) -> int:
        if self._free_numbers:
            return self._free_numbers.pop()
        self._numbers += 1
        self._mask_from = max(_MASK_FROM_SETS, self._numbers // _MASK_FROM_ONE_IN)
        return self._numbers - 1
