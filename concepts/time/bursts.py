"""Bursts: the peaks of one happening, across its tags, squares and days, as one entry."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from functools import lru_cache
from math import ceil

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none
from msgspec import Struct

from ..blocklist import Blocklist
from ..events import MICRODEGREES
from ..globe import Position, distance_between, to_points
from ..words.apparatus import apparatus
from ..words.calendar import is_of_the_calendar
from .days import date_of, day_of
from .peaks import Peak

LINGER_DAYS = 2
"""For so long after its last day, it counts as going on: photos are uploaded late."""

NEAR_KM = 25

_LEAST_PART = 4
_NEIGHBOURS_KM, _MARGIN_KM = 100, 5
_SHARED_VISITS = 0.33


class Burst(Struct, frozen=True):
    tags: tuple[str, ...]
    """The strongest first."""
    start: date
    end: date
    lat: float
    lon: float
    km: int
    """About nine in ten of its users were this near."""
    users: int
    score: float

    @property
    def id(self) -> str:
        return f"{self.start} {self.tags[0]} {self.lat:.1f},{self.lon:.1f}"

    def km_from(self, position: Position) -> float:
        """From its edge."""
        return max(0, distance_between(position, (self.lat, self.lon)) / 1000 - self.km)

    def is_on(self, day: int) -> bool:
        return day_of(self.start) <= day <= day_of(self.end) + LINGER_DAYS

    def covers(self, position: Position, day: int) -> bool:
        return self.is_on(day) and self.km_from(position) <= _MARGIN_KM


def strongest_first(bursts: Iterable[Burst]) -> list[Burst]:
    return sorted(bursts, key=lambda burst: (-burst.score, -burst.users, burst.id))


def select(
    bursts: Iterable[Burst],
    since: date | None,
    until: date | None,
    position: Position | None,
    km: float,
) -> list[Burst]:
    """Those with a day in that span, and a part within that distance."""
    return [
        burst
        for burst in bursts
        if (since or date.min) <= burst.end
        and burst.start <= (until or date.max)
        and (position is None or burst.km_from(position) <= km)
    ]


def find_bursts(peaks: Iterable[Peak], blocked: Blocklist) -> Iterator[Burst | None]:
    """None for each pause. The strongest thread goes first, and each may join one before it."""
    kept = []
    for peak in peaks:
        if tags := tuple(tag for tag in peak.tags if tag not in blocked and _may_happen(tag)):
            kept.append(peak._replace(tags=tags))
    kept.sort(key=lambda peak: (-peak.score, peak[:-1], len(peak.visits)))
    happenings: list[_Happening] = []
    by_day: dict[int, list[_Happening]] = defaultdict(list)
    for thread in map(_Happening, _threads(kept)):
        others = {one: None for day in thread.days for one in by_day.get(day, ())}
        ties = {one: one.tie_to(thread) for one in others}
        host = max(ties, key=lambda one: (ties[one], one.peaks[0].score), default=thread)
        if ties.get(host, 0) >= _SHARED_VISITS:
            host.add(thread)
        else:
            happenings.append(thread)
            for day in thread.days:
                by_day[day].append(thread)
        yield None
    yield from (happening.as_burst() for happening in happenings)


class _Happening:
    def __init__(self, peaks: list[Peak]) -> None:
        """The strongest comes first."""
        self.peaks, self._visits = list(peaks), set().union(*(peak.visits for peak in peaks))
        self.days = range(min(p.first for p in peaks), max(p.last for p in peaks) + 1)
        self._middle = _degrees(peaks[0])
        self._km = max(
            ceil(distance_between(self._middle, _degrees(p)) / 1000) + p.km for p in peaks
        )

    def add(self, thread: "_Happening") -> None:
        """Weaker companions, such as the weather, do not stretch it."""
        self.peaks += thread.peaks
        self._visits |= thread._visits

    def tie_to(self, thread: "_Happening") -> float:
        """The share of its visits that are ours. With a like stem, the days need only fit."""
        if distance_between(self._middle, thread._middle) / 1000 > self._km + thread._km:
            return 0
        stem = thread.peaks[0].stem
        pairs = (sorted((stem, peak.stem), key=len) for peak in self.peaks)
        is_akin = any(len(short) >= _LEAST_PART and short in long for short, long in pairs)
        visits = thread._visits if is_akin else thread._visits & self._visits
        return sum(day in self.days for _, day in visits) / len(thread._visits)

    def as_burst(self) -> Burst:
        return Burst(
            tags=tuple(dict.fromkeys(tag for peak in self.peaks for tag in peak.tags)),
            start=date_of(self.days[0]),
            end=date_of(self.days[-1]),
            lat=self._middle[0],
            lon=self._middle[1],
            km=self._km,
            users=len({user for user, day in self._visits if day in self.days}),
            score=float(round(self.peaks[0].score)),  # every upload nearby changes its decimals
        )


@lru_cache(maxsize=1 << 17)
def _may_happen(tag: str) -> bool:
    return not (apparatus(tag) or is_of_the_calendar(tag))


def _threads(peaks: list[Peak]) -> Iterable[list[Peak]]:
    """Those of one stem that touch in time and are near each other. The order is kept."""
    if not peaks:
        return []
    _, stems = np.unique([peak.stem for peak in peaks], return_inverse=True)
    first, last, lat, lon = np.array([(p.first, p.last, p.lat, p.lon) for p in peaks]).T
    points = to_points(lat / MICRODEGREES, lon / MICRODEGREES) / 1000
    tree = scipy.spatial.KDTree(np.column_stack([points, stems * 2 * _NEIGHBOURS_KM]))
    a, b = tree.query_pairs(_NEIGHBOURS_KM, output_type="ndarray").T
    touch = (first[a] <= last[b] + 1) & (first[b] <= last[a] + 1)
    links = scipy.sparse.coo_array((touch[touch], (a[touch], b[touch])), (len(peaks),) * 2)
    _, numbers = scipy.sparse.csgraph.connected_components(links, directed=False)
    threads = defaultdict(list)
    for number, peak in zip(numbers.tolist(), peaks, strict=True):
        threads[number].append(peak)
    return threads.values()


def _degrees(peak: Peak) -> Position:
    return peak.lat / MICRODEGREES, peak.lon / MICRODEGREES
