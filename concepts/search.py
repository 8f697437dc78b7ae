"""Finding concepts by what somebody types, with its typos, accents and extra words."""

import re
from collections.abc import Iterator, Mapping
from math import log10

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .globe import Position, distance_between
from .graph import Concept
from .tags import normalize_tag
from .words.lexicon import fold

_MOST_WORDS = 8
# How well a tag matches. Ten times the users are worth _USE, and ten times as near _NEARNESS.
_EXACT, _BEGINS, _TYPO, _HOLDS, _HOLDS_EACH_WORD = 10.0, 7.5, 7.5, 6.5, 6.0
_USE, _NEARNESS, _EXPLAINED = 0.8, 1.0, 3.0
_NEAR_KM, _NOWHERE_KM = 10, 300


class Search:
    def __init__(self, concepts: Mapping[str, Concept]) -> None:
        """An alias finds its leader, and noise is not found."""
        self._concepts = concepts
        tags = [tag for tag, concept in concepts.items() if concept.role != "noise"]
        self._keys = list(map(fold, tags))
        self._leaders = [concepts[tag].same_as or tag for tag in tags]

    def find(self, text: str, position: Position | None = None) -> list[str]:
        """The best first."""
        parts = map(normalize_tag, re.split(r"[\s,;/]+", text))
        words = [fold(word) for word in parts if word][:_MOST_WORDS]
        scores: dict[str, float] = {}
        for number, score in self._matches(words):
            tag = self._leaders[number]
            scores[tag] = max(score, scores.get(tag, 0))
        return sorted(scores, key=lambda tag: (-scores[tag] - self._worth(tag, position), tag))

    def _matches(self, words: list[str]) -> Iterator[tuple[int, float]]:
        if not (whole := "".join(words)):
            return
        for number, key in enumerate(self._keys):
            if words[0] in key:
                if whole in key:
                    yield number, _BEGINS if key.startswith(whole) else _HOLDS
                elif all(word in key for word in words):
                    yield number, _HOLDS_EACH_WORD
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                yield from self._like(words[start:end], words[:start] + words[end:])

    def _like(self, words: list[str], extra: list[str]) -> Iterator[tuple[int, float]]:
        """Extra words count against a tag, unless they say what it is or where it lies."""
        text, left = "".join(words), "".join(extra)
        slips = 0 if len(text) < 4 else 1 if len(text) < 8 else 2
        found = process.extract(
            text, self._keys, scorer=OSA.distance, score_cutoff=slips, limit=None
        )
        for _, distance, number in found:
            score = _TYPO - (distance - 1) if distance else _EXACT
            if left:
                concept = self._concepts[self._leaders[number]]
                around = [self._concepts[tag] for tag in concept.within]
                known = [
                    *concept.within,
                    *(a for c in around for a in c.aliases),
                    concept.kind or "",
                ]
                is_explained = any(fold(one.replace(" ", "")) in (left, *extra) for one in known)
                score *= 0.4 + 0.4 * len(text) / len(text + left)
                score += _EXPLAINED * is_explained
            yield number, score

    def _worth(self, tag: str, position: Position | None) -> float:
        concept = self._concepts[tag]
        worth = _USE * log10(concept.users)
        if position:
            metres = (distance_between(position, (one.lat, one.lon)) for one in concept.places)
            km = min(metres, default=1000 * _NOWHERE_KM) / 1000
            worth -= _NEARNESS * log10(1 + km / _NEAR_KM)
        return worth
