"""Who used which tags where and when, in arrays: what cuts and places are computed from.

A sighting is (user, lat, lon, day, tags) with a number of photos. The table only grows. Removing
photos appends a sighting with a negative number, and every query sums before it counts, so
nothing is ever searched for. The owner starts a new table once much of it has been taken back.
"""

from array import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..grouping import ranges, sum_by
from .areas import Bools, Cuts, Ints, areas_of, find_cuts

_USES_AT_ONCE = 2_000_000  # bounds the memory of a re-cut
_FILTER_SLOTS = 16_777_213  # a prime
_SIGHTINGS_TO_SCAN = 200


class AreaChanges(NamedTuple):
    """Columns: in this group of users, this tag's users in this area change by so many."""

    group: Ints
    tag: Ints
    area: Ints
    users: Ints


class Sightings:
    def __init__(self) -> None:
        self._user, self._lat, self._lon, self._day, self._photos = (array("i") for _ in range(5))
        self.tags: list[str] = []
        """By number."""
        self._numbers: dict[str, int] = {}
        self._by_tag: list[array[int]] = []
        self._uses, self._use_bounds = array("i"), array("q", [0])
        """Each sighting's tags, end to end, and where they start."""
        self.photos = 0
        self.taken_back = 0

    def __len__(self) -> int:
        return len(self._user)

    def add(
        self, user: int, lat: int, lon: int, tags: Iterable[str], photos: int, day: int = 0
    ) -> None:
        index = len(self._user)
        self._user.append(user)
        self._lat.append(lat)
        self._lon.append(lon)
        self._day.append(day)
        self._photos.append(photos)
        for tag in tags:
            number = self._numbers.get(tag)
            if number is None:
                number = self._numbers[tag] = len(self.tags)
                self.tags.append(tag)
                self._by_tag.append(array("i"))
            self._by_tag[number].append(index)
            self._uses.append(number)
        self._use_bounds.append(len(self._uses))
        self.photos += photos
        self.taken_back += photos < 0

    def may_have_users(self, tag: str, users: int) -> bool:
        """False only if the tag has never had so many distinct users."""
        index = self._of(tag)
        return len(index) > _SIGHTINGS_TO_SCAN or len({self._user[i] for i in index}) >= users

    def rows(self, tag: str) -> Ints:
        """The distinct (user, lat, lon) of the tag's live photos, shape (n, 3)."""
        return self.photos_with([tag])[0]

    def photos_with(self, tags: Sequence[str] | None) -> tuple[Ints, Ints]:
        """The same for the photos with any of these tags, or for all; and how many each row has."""
        if tags is None:
            index = np.arange(len(self))
        else:
            parts = [np.array(self._of(tag), np.int64) for tag in tags]
            index = parts[0] if len(parts) == 1 else np.unique(np.concatenate(parts))
        *columns, photos = (
            take(c, index) for c in (self._user, self._lat, self._lon, self._photos)
        )
        columns, photos = sum_by(columns, photos)
        return np.stack(columns, axis=-1), photos

    def days(self, index: Ints) -> Ints:
        return take(self._day, index)

    def days_with(self, tag: str) -> list[Ints]:
        """The distinct (day, user) of the tag's live photos, as columns."""
        index = np.array(self._of(tag), np.int64)
        return sum_by([self.days(index), take(self._user, index)], take(self._photos, index))[0]

    def uses(self, sightings: Ints) -> list[Ints]:
        """Columns of tag, user, day, lat, lon and photos, for each tag of these sightings."""
        tags, index = self._tags_of(sightings)
        columns = self._user, self._day, self._lat, self._lon, self._photos
        return [tags, *(take(column, index) for column in columns)]

    def companions(self, tag: str) -> set[str]:
        """Every tag that has ever been on a photo with this one."""
        numbers, _ = self._tags_of(np.array(self._of(tag), np.int64))
        numbers.sort()
        return {self.tags[n] for n in numbers[np.diff(numbers, prepend=-1) != 0].tolist()} - {tag}

    def users_with(
        self, tags: Sequence[str], is_asked: Callable[[Ints], Bools], most: int
    ) -> dict[str, int]:
        """The tags that the most of some users put on one photo with any of these, and how many do.

        Each has two such users or more. It may hold more than `most`, where they tie.
        """
        index = np.unique(np.concatenate([np.array(self._of(tag), np.int64) for tag in tags]))
        others, index = self._tags_of(index[is_asked(take(self._user, index))])
        (others, _), _ = sum_by([others, take(self._user, index)], take(self._photos, index))
        others, users = np.unique(others, return_counts=True)
        kept = users >= max(2, np.sort(users)[-most - len(tags) :].min(initial=2**62))
        found = zip(others[kept].tolist(), users[kept].tolist(), strict=True)
        return {self.tags[other]: n for other, n in found if self.tags[other] not in tags}

    def cuts(self, splits: int) -> Cuts:
        return find_cuts(_whole(self._lat), _whole(self._lon), _whole(self._photos), splits)

    def area_changes(
        self, old: Sequence[Cuts], new: Cuts, group_of_user: Sequence[int]
    ) -> AreaChanges:
        """How a re-cut changes the users of each tag in each area. `tag` indexes `self.tags`.

        Users are counted in groups, and group g was counted under `old[g]`. Only those who have
        a sighting that changes area are recounted.
        """
        user, lat, lon = map(_whole, (self._user, self._lat, self._lon))
        group = np.array(group_of_user, np.int64)
        after = areas_of(new, lat, lon)
        before = after.copy()
        for cuts in set(old) - {new}:
            under = np.array([theirs == cuts for theirs in old])[group[user]]
            before[under] = areas_of(cuts, lat[under], lon[under])

        uses = np.bincount(user, np.diff(self._use_bounds), len(group))
        movers = np.bincount(user[before != after], minlength=len(group)) > 0
        turns = np.where(movers, (uses * movers).cumsum() // _USES_AT_ONCE, -1)
        changes = [np.zeros((4, 0), np.int64)]
        for turn in np.unique(turns[movers]):
            tag, index = self._uses_to_recount(
                np.flatnonzero((turns == turn)[user]), before != after
            )
            for areas, sign in ((before, -1), (after, 1)):
                columns = [tag, user[index], areas[index]]
                (tags, users, where), _ = sum_by(columns, take(self._photos, index))
                distinct, sums = sum_by([group[users], tags, where], np.full(len(tags), sign))
                changes.append(np.stack([*distinct, sums]))
        *columns, signed = np.concatenate(changes, axis=1)
        (groups, tags, where), sums = sum_by(columns, signed)
        return AreaChanges(groups, tags, where, sums)

    def _uses_to_recount(self, sightings: Ints, moved: Bools) -> tuple[Ints, Ints]:
        """(tag, sighting) for every (tag, user) with a moved sighting, and a harmless few more."""
        tag, index = self._tags_of(sightings)
        slot = (tag << 32 | take(self._user, index)) % _FILTER_SLOTS
        wanted = np.zeros(_FILTER_SLOTS, bool)
        wanted[slot[moved[index]]] = True
        return tag[wanted[slot]], index[wanted[slot]]

    def _of(self, tag: str) -> Sequence[int]:
        return self._by_tag[self._numbers[tag]] if tag in self._numbers else ()

    def _tags_of(self, sightings: Ints) -> tuple[Ints, Ints]:
        """(tag, sighting) for each tag of these sightings."""
        starts = take(self._use_bounds, sightings)
        lengths = take(self._use_bounds, sightings + 1) - starts
        return take(self._uses, ranges(starts, lengths)), np.repeat(sightings, lengths)


def take(column: "array[int]", index: Ints) -> Ints:
    """A copy: an array cannot grow while numpy has a view of it."""
    return np.asarray(column)[index].astype(np.int64)


def _whole(column: "array[int]") -> Ints:
    return np.array(column, np.int64)
