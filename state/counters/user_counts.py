"""One user's share of the counters, and how it changes with their photos.

Whether a photo adds a user to a tag, an area or a pair depends on that user's other photos alone.
They are indexed by tag set, because two uploads in three repeat one. Nothing here depends on the
cuts, so a re-cut invalidates nothing. Searches go from the newest back, where they mostly end.
"""

from collections.abc import Iterable, Sequence

from ...concepts.steps.areas import Box, Cuts, area_boxes, area_of
from ..photos.records import Live
from .entries import CLASSIFIED, FIRST_AREA, PHOTOS, USERS, Deltas, Tags
from .tag_sets import TagSet, TagSets

_POSITION_BYTES = 70


class UserCounts:
    def __init__(self, photos: Iterable[Live]) -> None:
        self._sets = sets = TagSets()
        self._positions = 0
        for photo in photos:
            self._place(sets.by_text.get(photo.tags) or sets.add(photo.tags), photo, 1)

    @property
    def size(self) -> int:
        """Roughly its bytes."""
        return self._sets.size + _POSITION_BYTES * self._positions

    def change(
        self, added: Sequence[Live], removed: Sequence[Live], cuts: Cuts, deltas: Deltas
    ) -> None:
        """Take in the change, and add its effect to `deltas`. Swapping the two lists undoes it.

        Adding comes first, so that an edit which keeps a tag never drops it to zero on the way.
        """
        boxes = area_boxes(cuts)
        for photo in added:
            area = area_of(cuts, photo.lat, photo.lon)
            self._add(photo, area, boxes[area], deltas)
        vacated: dict[int, set[str]] = {}
        for photo in removed:
            tags = self._remove(photo, deltas)
            vacated.setdefault(area_of(cuts, photo.lat, photo.lon), set()).update(tags)
        for area, candidates in vacated.items():
            if left := self._absent(candidates, boxes[area]):
                deltas.fields[-1][left].append(FIRST_AREA + area)
        deltas.photos += len(added) - len(removed)

    def _add(self, photo: Live, area: int, box: Box, deltas: Deltas) -> None:
        up, tag_set = deltas.fields[1], self._sets.by_text.get(photo.tags)
        if tag_set is None:
            tag_set = self._sets.add(photo.tags)
            self._count_users(tag_set, 1, deltas)
        if not _reaches([tag_set], box) and (arriving := self._absent(tag_set.tags, box)):
            up[arriving].append(FIRST_AREA + area)
        self._place(tag_set, photo, 1)
        up[tag_set.tags] += _fields(photo)

    def _remove(self, photo: Live, deltas: Deltas) -> Tags:
        tag_set = self._sets.by_text[photo.tags]
        deltas.fields[-1][tag_set.tags] += _fields(photo)
        self._place(tag_set, photo, -1)
        if not tag_set.positions:
            self._count_users(tag_set, -1, deltas)
            self._sets.remove(photo.tags)
        return tag_set.tags

    def _absent(self, tags: Iterable[str], box: Box) -> Tags:
        """Those that the user has not used in this area."""
        return tuple([tag for tag in tags if not _reaches(self._sets.by_tag.get(tag, ()), box)])

    def _count_users(self, own: TagSet, sign: int, deltas: Deltas) -> None:
        """Count the tags and pairs that no other tag set of the user holds."""
        by_tag, pairs = self._sets.by_tag, deltas.pairs
        if alone := tuple([tag for tag in own.tags if len(by_tag[tag]) == 1]):
            deltas.fields[sign][alone].append(USERS)
        for a, b in self._sets.pairs_only_in(own):
            users, greater = (pairs[a], b) if a < b else (pairs[b], a)
            users[greater] = users.get(greater, 0) + sign

    def _place(self, tag_set: TagSet, photo: Live, by: int) -> None:
        position = complex(photo.lat, photo.lon)
        before = tag_set.positions.pop(position, 0)
        if before + by:
            tag_set.positions[position] = before + by
        self._positions += bool(before + by) - bool(before)


def _reaches(tag_sets: Sequence[TagSet], box: Box) -> bool:
    south, west, north, east = box
    for tag_set in reversed(tag_sets):
        for position in reversed(tag_set.positions):
            if south <= position.real < north and west <= position.imag < east:
                return True
    return False


def _fields(photo: Live) -> tuple[int, ...]:
    return (PHOTOS, CLASSIFIED, *photo.categories) if photo.categories else (PHOTOS,)
