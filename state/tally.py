"""One user's share of the counters, and how it changes with their photos.

Whether a photo adds a user to a tag, an area or a pair depends on that user's other photos alone.
Two indexes answer it without a counter for each of the user's pairs, and without depending on
the cuts, so a re-cut invalidates nothing here.
"""

from collections.abc import Iterable, Sequence
from itertools import combinations
from sys import intern
from typing import TypeVar

from ..concepts.areas import Cuts, area_of
from .counters import CLASSIFIED, PHOTOS, USERS, Deltas, Field, area_field
from .records import Live

K = TypeVar("K")


class Tally:
    def __init__(self, photos: Iterable[Live]) -> None:
        self._positions: dict[str, dict[tuple[int, int], int]] = {}
        """For each tag, the photos at each position."""
        self._tag_sets: dict[str, int] = {}
        """Photos with exactly these tags."""
        self._sets_with: dict[str, set[str]] = {}

        for photo in photos:
            tags, position = _tags(photo), (photo.lat, photo.lon)
            for tag in tags:
                _bump(self._positions.setdefault(tag, {}), position, 1)
            if _bump(self._tag_sets, photo.tags, 1) == 1:
                self._index(photo.tags, tags)

    def change(
        self, added: Sequence[Live], removed: Sequence[Live], cuts: Cuts, deltas: Deltas
    ) -> None:
        """Take in the change, and add its effect to `deltas`. Swapping the two lists undoes it.

        Adding comes first, so that an edit which keeps a tag never drops it to zero on the way.
        """
        for photo in added:
            self._add(photo, cuts, deltas)
        vacated: set[tuple[str, int]] = set()
        for photo in removed:
            self._remove(photo, cuts, deltas, vacated)
        for tag, area in vacated:
            if not self._is_used_in(tag, area, cuts):
                deltas.tags[tag][area_field(area)] -= 1

    def _add(self, photo: Live, cuts: Cuts, deltas: Deltas) -> None:
        tags, position = _tags(photo), (photo.lat, photo.lon)
        area = area_of(cuts, *position)
        _count_photo(photo, tags, 1, deltas)
        for tag in tags:
            if tag not in self._positions:
                self._positions[tag] = {}
                deltas.tags[tag][USERS] += 1
            if position not in self._positions[tag] and not self._is_used_in(tag, area, cuts):
                deltas.tags[tag][area_field(area)] += 1
            _bump(self._positions[tag], position, 1)
        if _bump(self._tag_sets, photo.tags, 1) == 1:
            self._count_unshared_pairs(tags, 1, deltas)
            self._index(photo.tags, tags)

    def _remove(
        self, photo: Live, cuts: Cuts, deltas: Deltas, vacated: set[tuple[str, int]]
    ) -> None:
        tags, position = _tags(photo), (photo.lat, photo.lon)
        _count_photo(photo, tags, -1, deltas)
        if _bump(self._tag_sets, photo.tags, -1) == 0:
            for tag in tags:
                self._sets_with[tag].remove(photo.tags)
            self._count_unshared_pairs(tags, -1, deltas)
        for tag in tags:
            if _bump(self._positions[tag], position, -1) == 0:
                vacated.add((tag, area_of(cuts, *position)))
            if not self._positions[tag]:
                del self._positions[tag], self._sets_with[tag]
                deltas.tags[tag][USERS] -= 1

    def _is_used_in(self, tag: str, area: int, cuts: Cuts) -> bool:
        # Newest first: a user's last photo with the tag was most likely taken nearby.
        positions = reversed(self._positions.get(tag, {}))
        return any(area_of(cuts, lat, lon) == area for lat, lon in positions)

    def _index(self, tag_set: str, tags: Sequence[str]) -> None:
        for tag in tags:
            self._sets_with.setdefault(tag, set()).add(tag_set)

    def _count_unshared_pairs(self, tags: Sequence[str], sign: int, deltas: Deltas) -> None:
        """Count the pairs among `tags` that none of the indexed tag sets holds."""
        indexed = [(tag, self._sets_with.get(tag, frozenset[str]())) for tag in tags]
        for (a, with_a), (b, with_b) in combinations(indexed, 2):
            if with_a.isdisjoint(with_b):
                deltas.pairs[a][b] += sign


def _tags(photo: Live) -> list[str]:
    return list(map(intern, photo.tags.split(" ")))


def _count_photo(photo: Live, tags: Sequence[str], sign: int, deltas: Deltas) -> None:
    deltas.photos += sign
    fields: list[Field] = [PHOTOS, CLASSIFIED, *photo.categories] if photo.categories else [PHOTOS]
    for tag in tags:
        counter = deltas.tags[tag]
        (counter.update if sign > 0 else counter.subtract)(fields)


def _bump(counts: dict[K, int], key: K, by: int) -> int:
    count = counts[key] = counts.get(key, 0) + by
    if count == 0:
        del counts[key]
    return count
