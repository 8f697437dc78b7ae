"""A tag's stem is what its spellings have in common: no accents, no year and no plural."""

import re
from array import array
from collections.abc import Sequence

from ..steps.areas import Ints
from ..steps.sightings import take
from ..words.lexicon import fold

_PARTS = re.compile(r"(?:20\d\d)?(.{3,}?)(?:(?<=.{4})s)?(?:20\d\d)?")


def stem_of(tag: str) -> str:
    parts = _PARTS.fullmatch(fold(tag))
    return parts[1] if parts else tag


class Stems:
    def __init__(self, tags: Sequence[str]) -> None:
        """`tags` has the name of each number, and may grow."""
        self.tags = tags
        self.texts: list[str] = []
        self._numbers: dict[str, int] = {}
        self._by_tag = array("i")

    def of(self, tags: Ints) -> Ints:
        """As numbers, which index `texts`."""
        self._by_tag.extend([-1] * (len(self.tags) - len(self._by_tag)))
        for tag in set(tags[take(self._by_tag, tags) < 0].tolist()):
            stem = stem_of(self.tags[tag])
            if stem not in self._numbers:
                self._numbers[stem] = len(self.texts)
                self.texts.append(stem)
            self._by_tag[tag] = self._numbers[stem]
        return take(self._by_tag, tags)
