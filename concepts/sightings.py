"""Who used which tags where, in arrays: what cuts and places are computed from.

A sighting is (user, lat, lon, tags) with a number of photos. The table only grows. Removing
photos appends a sighting with a negative number, and every query sums before it counts, so
nothing is ever searched for. The owner starts a new table once much of it has been taken back.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .areas import Cuts, Ints, areas_of, find_cuts


class Sightings:
    def __init__(self) -> None:
        self._user, self._lat, self._lon, self._photos = (array("q") for _ in range(4))
        self._by_tag: dict[str, array[int]] = defaultdict(partial(array, "i"))
        self.photos = 0
        self.taken_back = 0

    def __len__(self) -> int:
        return len(self._user)

    def add(self, user: int, lat: int, lon: int, tags: Iterable[str], photos: int) -> None:
        index = len(self._user)
        self._user.append(user)
        self._lat.append(lat)
        self._lon.append(lon)
        self._photos.append(photos)
        for tag in tags:
            self._by_tag[tag].append(index)
        self.photos += photos
        self.taken_back += photos < 0

    def may_have_users(self, tag: str, users: int) -> bool:
        """False if the tag has never had so many distinct users."""
        seen = set()
        for index in self._by_tag.get(tag, ()):
            seen.add(self._user[index])
            if len(seen) >= users:
                return True
        return False

    def rows(self, tag: str) -> Ints:
        """The distinct (user, lat, lon) of the tag's live photos, shape (n, 3)."""
        index = np.array(self._by_tag.get(tag, ()), np.int64)
        columns = [np.asarray(column)[index] for column in (self._user, self._lat, self._lon)]
        return np.stack(_live(columns, np.asarray(self._photos)[index]), axis=-1)

    def cuts(self, splits: int) -> Cuts:
        return find_cuts(np.array(self._lat), np.array(self._lon), np.array(self._photos), splits)

    def area_changes(
        self, old: Sequence[Cuts], new: Cuts, group_of_user: Sequence[int]
    ) -> Iterator[tuple[int, str, int, int]]:
        """How a re-cut changes the users of each tag in each area: (group, tag, area, change).

        Users are counted in groups, and group g was counted under `old[g]`. Only the users of
        a tag who have a sighting of it that changes area are recounted.
        """
        user, lat, lon = np.array(self._user), np.array(self._lat), np.array(self._lon)
        group = np.array(group_of_user, np.int64)
        after = areas_of(new, lat, lon)
        before = after.copy()
        for cuts in set(old) - {new}:
            under = np.array([theirs == cuts for theirs in old])[group[user]]
            before[under] = areas_of(cuts, lat[under], lon[under])

        tag, index = self._uses_to_recount(user, moved=before != after)
        photos = np.array(self._photos)[index]
        signed = []
        for areas, sign in ((before, -1), (after, 1)):
            tags, users, where = _live([tag, user[index], areas[index]], photos)
            signed.append(np.stack([group[users], tags, where, np.full(len(tags), sign)]))
        *columns, signs = np.concatenate(signed, axis=1)
        distinct, changes = _sum_by(columns, signs)
        names = list(self._by_tag)
        for g, t, area, change in np.stack([*distinct, changes], axis=-1)[changes != 0].tolist():
            yield g, names[t], area, change

    def _uses_to_recount(self, user: Ints, moved: NDArray[np.bool_]) -> tuple[Ints, Ints]:
        """(tag number, sighting) for every (tag, user) that has a moved sighting."""
        index = np.frombuffer(b"".join(self._by_tag.values()), np.int32)
        lengths = np.fromiter(map(len, self._by_tag.values()), np.int64)
        tag = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        movers = np.isin(user, user[moved])[index]
        tags, sightings = tag[movers].astype(np.int64), index[movers].astype(np.int64)
        tag_and_user = tags << 32 | user[sightings]
        wanted = np.isin(tag_and_user, tag_and_user[moved[sightings]])
        return tags[wanted], sightings[wanted]


def _live(columns: list[Ints], photos: Ints) -> list[Ints]:
    """The distinct rows that have photos left."""
    distinct, sums = _sum_by(columns, photos)
    return [column[sums > 0] for column in distinct]


def _sum_by(columns: list[Ints], values: Ints) -> tuple[list[Ints], Ints]:
    """SELECT columns, SUM(values) GROUP BY columns."""
    if len(values) == 0:
        return columns, values
    order = np.lexsort(columns)
    columns = [column[order] for column in columns]
    differs = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    starts = np.flatnonzero(np.concatenate([[True], differs]))
    return [column[starts] for column in columns], np.add.reduceat(values[order], starts)
