"""A tag's stem is what its spellings have in common: no accents, no year and no plural."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays.columns import Allocate, Column, in_memory
from ..arrays.numbering import Names, Numbering, hashes
from ..grouping import unique
from ..steps.areas import Ints
from ..words.lexicon import fold

_PARTS = re.compile(r"(?:20\d\d)?(.{3,}?)(?:(?<=.{4})s)?(?:20\d\d)?")


def stem_of(tag: str) -> str:
    parts = _PARTS.fullmatch(tag if tag.isascii() else fold(tag))
    return parts[1] if parts else tag


class Stems:
    def __init__(self, tags: Sequence[str] | Names, allocate: Allocate = in_memory) -> None:
        """`tags` has the name of each number, and may grow."""
        self._tags = tags
        self._numbering = Numbering(allocate)
        self._by_tag = Column(np.int32, allocate)
        """0 until it is asked for."""

    def names(self, tags: Ints) -> list[str]:
        if isinstance(self._tags, Names):
            return self._tags.of(tags)
        return [self._tags[tag] for tag in tags.tolist()]

    def of(self, tags: Ints) -> Ints:
        """As numbers."""
        self._by_tag.grow_to(len(self._tags))
        if len(new := unique(tags[self._by_tag.values[tags] == 0])):
            stems, _ = self._numbering.add(hashes(list(map(stem_of, self.names(new)))))
            self._by_tag.values[new] = stems + 1
        return self._by_tag[tags]
