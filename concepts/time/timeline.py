"""The sightings that have a time, by square, and the users of each period."""

from array import array
from collections import Counter, defaultdict
from functools import cache

import numpy as np

from ..grouping import distinct, sum_by
from ..steps.sightings import Sightings
from .peaks import Square, Uses, squares_of
from .seasons import Periods, periods_of


class Timeline:
    def __init__(self, sightings: Sightings) -> None:
        self.changed: dict[Square, set[int]] = defaultdict(set)
        """The days on which photos came or went, the square that has waited longest first."""
        self._sightings = sightings
        self._by_square: dict[Square, array[int]] = defaultdict(lambda: array("i"))
        self._photos: Counter[int] = Counter()
        """Of each user in each period."""
        self._users: Counter[int] = Counter()

    @property
    def traffic(self) -> Periods:
        return +self._users

    def note_last(self, user: int, lat: int, lon: int, day: int, photos: int) -> None:
        """Call it with each sighting that has a day, once that is added."""
        index, period = len(self._sightings) - 1, _period_of(day)
        for square in squares_of(lat, lon):
            self._by_square[square].append(index)
            self.changed[square].add(day)
        before = self._photos[key := user << 16 | period]
        self._photos[key] = before + photos
        self._users[period] += (before + photos > 0) - (before > 0)

    def uses(self, square: Square, days: range) -> Uses:
        index = np.array(self._by_square[square], np.int64)
        day = self._sightings.days(index)
        *columns, photos = self._sightings.uses(index[(days.start <= day) & (day < days.stop)])
        return Uses(*(sum_by(columns, photos)[0] if (photos < 0).any() else columns))

    def periods(self, tag: str) -> Periods:
        days, users = self._sightings.days_with(tag)
        periods, _ = distinct([periods_of(days[days > 0]), users[days > 0]])
        return Counter(periods.tolist())


@cache
def _period_of(day: int) -> int:
    return int(periods_of(np.array(day)))
