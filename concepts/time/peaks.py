"""Peaks: days on which far more of a square's users than usual wrote a tag.

A visit is a user on a day. A window's share of visits with the tag is set against the same square's
share in the half year on each side. So a busy weekend is no peak, and nor is a change of habit.
Tags count by their stems, since a happening is spelt in many ways.
"""

from collections import Counter
from collections.abc import Iterator
from math import log
from typing import NamedTuple

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..events import MICRODEGREES
from ..globe import to_points
from ..grouping import distinct
from ..steps.areas import Ints
from ..steps.cells import middle_cells, user_cells
from .stems import Stems, stem_of

LEAST_SCORE, _QUIET_VISITS = 5.0, 1500
"""A square with ten times the visits has ten times the coincidences, and needs 1 more."""
LEAST_USERS, _LEAST_SPELLERS = 4, 3
_LEAST_RATIO, _OF_ITS_SHARE, _OF_ITS_BEST_DAY = 3.0, 0.45, 0.15
_WINDOW_DAYS = (1, 2, 4, 7, 14)
_BASELINE_DAYS, _MOST_GROWTH_DAYS = 182, 21

REACH_DAYS = _BASELINE_DAYS + 2 * _WINDOW_DAYS[-1]
"""A peak depends on no photo that is further than this from its anchor."""

SQUARE_MICRODEGREES = MICRODEGREES // 2
_DAY_BITS = 20

Square = tuple[int, int, int]
"""A grid, a row and a column. The second grid's corners are at the middles of the first's."""


def squares_of(lat: int, lon: int) -> tuple[Square, Square]:
    side, half = SQUARE_MICRODEGREES, SQUARE_MICRODEGREES // 2
    return (0, lat // side, lon // side), (1, (lat + half) // side, (lon + half) // side)


def square_numbers(lat: Ints, lon: Ints) -> Ints:
    """`squares_of` for whole arrays, with a number for each square. Shape (2, n)."""
    side, grids = SQUARE_MICRODEGREES, np.arange(2)[:, None]
    rows, columns = ((axis + grids * side // 2) // side + 512 for axis in (lat, lon))
    numbers: Ints = grids << 20 | rows << 10 | columns
    return numbers


class Uses(NamedTuple):
    """Columns, with a row for each tag of the live photos in a square. Rows may repeat."""

    tag: Ints
    user: Ints
    day: Ints
    lat: Ints
    lon: Ints


class Peak(NamedTuple):
    stem: str
    anchor: int
    """The first day of the window that was judged."""
    first: int
    last: int
    score: float
    lat: int
    lon: int
    km: int
    tags: tuple[str, ...]
    """The stem's spellings that enough users wrote, the commonest first."""
    visits: frozenset[tuple[int, int]]
    """(user, day)"""


class _Traffic:
    """The visits of a square, and those with each stem."""

    def __init__(self, uses: Uses, stems: Ints, days: Ints) -> None:
        self.days = days
        stem, user, day = distinct([stems, uses.user, uses.day])
        is_again = np.diff(stem, prepend=-1) | np.diff(user, prepend=-1) == 0
        self.gaps = np.where(is_again, np.diff(day, prepend=0), 1 << _DAY_BITS)
        """Since that user's last visit with that stem."""
        self.unsorted = stem << _DAY_BITS | day
        self.keys = np.sort(self.unsorted)

    def visits(self, first: Ints, last: Ints) -> Ints:
        return _between(self.days, first, last)

    def visits_with(self, stem: Ints, first: Ints, last: Ints) -> Ints:
        return _between(self.keys, stem << _DAY_BITS | first, stem << _DAY_BITS | last)

    def users_with(self, keys: Ints, length: int) -> Ints:
        """In the windows that begin there. A visit counts where it is its user's first."""
        begins = np.sort(self.unsorted - np.minimum(self.gaps, length) + 1)
        return begins.searchsorted(keys, "right") - self.keys.searchsorted(keys)


def _between(ordered: Ints, first: Ints, last: Ints) -> Ints:
    return ordered.searchsorted(last, "right") - ordered.searchsorted(first)


def find_peaks(uses: Uses, stems: Stems, anchors: range, visits: Ints | None = None) -> list[Peak]:
    """Those with these anchors. Given the sorted days of all `visits`, it needs only some stems."""
    visits = distinct([uses.day, uses.user])[0] if visits is None else visits
    if len(uses.day) < LEAST_USERS or visits[0] == visits[-1]:
        return []
    numbers = stems.of(uses.tag)
    traffic = _Traffic(uses, numbers, visits)
    keys = traffic.keys[np.diff(traffic.keys, prepend=-1) != 0]
    keys = keys[_between(traffic.keys, keys, keys + _WINDOW_DAYS[-1] - 1) >= LEAST_USERS]
    if not len(keys):
        return []
    windows = [one for days in _WINDOW_DAYS for one in _unusual(traffic, keys, days)]
    best = [window for window in _best_around(windows) if window.first in anchors]
    (order,) = np.isin(numbers, [window.stem for window in best]).nonzero()
    order = order[np.argsort(numbers[order])]
    numbers, peaks = numbers[order], []
    for window in best:
        theirs = order[slice(*numbers.searchsorted([window.stem, window.stem + 1]))]
        peaks.append(_peak(window, Uses(*(column[theirs] for column in uses)), traffic, stems))
    return peaks


class _Window(NamedTuple):
    score: float
    stem: int
    first: int
    last: int
    usual: float
    """The share of the visits around it that have the stem."""


def _unusual(traffic: _Traffic, keys: Ints, length: int) -> Iterator[_Window]:
    """The score is -log10 of the chance that so many fall in the window if days do not matter."""
    users = traffic.users_with(keys, length)
    keys, users = keys[users >= LEAST_USERS], users[users >= LEAST_USERS]
    stem, first = keys >> _DAY_BITS, keys & (1 << _DAY_BITS) - 1
    last = first + length - 1
    around = np.maximum(0, first - _BASELINE_DAYS), last + _BASELINE_DAYS
    inside = traffic.visits(first, last)
    outside = traffic.visits(*around) - inside
    others = traffic.visits_with(stem, *around) - traffic.visits_with(stem, first, last)
    ways = _log_ways(inside, users) + _log_ways(outside, others)
    score = (_log_ways(inside + outside, users + others) - ways) / log(10)
    usual = (others + 0.5) / (outside + 1)
    least = LEAST_SCORE + np.log10(np.maximum(1, (inside + outside) / _QUIET_VISITS))
    kept = (score >= least) & (users >= _LEAST_RATIO * usual * inside)
    return map(_Window, *(one[kept].tolist() for one in (score.round(6), stem, first, last, usual)))


def _log_ways(n: Ints, k: Ints) -> np.ndarray:
    gammaln = scipy.special.gammaln
    ways: np.ndarray = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return ways


def _best_around(windows: list[_Window]) -> Iterator[_Window]:
    """Those that no better window of their stem overlaps."""
    taken: set[tuple[int, int]] = set()
    for window in sorted(windows, key=lambda one: (-one.score, one.last - one.first, one.first)):
        days = [(window.stem, day) for day in range(window.first, window.last + 1)]
        if taken.isdisjoint(days):
            yield window
        taken.update(days)


def _peak(window: _Window, uses: Uses, traffic: _Traffic, stems: Stems) -> Peak:
    """`uses` are those of its stem."""
    for first, last in (_extent(window, traffic), (window.first, window.last)):
        then = Uses(*(column[(first <= uses.day) & (uses.day <= last)] for column in uses))
        if len(set(then.user.tolist())) >= LEAST_USERS:
            break
    cells = middle_cells(user_cells(np.column_stack([then.user, then.lat, then.lon])))
    middle = np.sort(cells, axis=0)[len(cells) // 2]
    offsets = to_points(*cells.T / MICRODEGREES) - to_points(*middle / MICRODEGREES)
    metres = np.sort(np.linalg.norm(offsets, axis=1))[(len(cells) - 1) * 9 // 10]
    spellers = Counter(stems.names(distinct([then.tag, then.user])[0]))
    tags = (tag for tag in spellers if spellers[tag] >= _LEAST_SPELLERS)
    return Peak(
        stem=stem_of(next(iter(spellers))),
        anchor=window.first,
        first=int(then.day.min()),
        last=int(then.day.max()),
        score=window.score,
        lat=int(middle[0]),
        lon=int(middle[1]),
        km=1 + int(metres // 1000),
        tags=tuple(sorted(tags, key=lambda tag: (-spellers[tag], tag))),
        visits=frozenset(zip(then.user.tolist(), then.day.tolist(), strict=True)),
    )


def _extent(window: _Window, traffic: _Traffic) -> tuple[int, int]:
    """From its best day outwards, while the days keep up some of its share, and twice the usual."""
    days = np.arange(window.first - _MOST_GROWTH_DAYS, window.last + _MOST_GROWTH_DAYS + 1)
    theirs = traffic.visits_with(np.array(window.stem), days, days)
    everyone = traffic.visits(days, days)
    start, stop = _MOST_GROWTH_DAYS, len(days) - _MOST_GROWTH_DAYS
    best = start + int(theirs[start:stop].argmax())
    for _ in range(2):  # a window that was too long had too low a share
        share = theirs[start:stop].sum() / everyone[start:stop].sum()
        needed = everyone * max(_OF_ITS_SHARE * share, 2 * window.usual)
        gains = theirs - np.maximum(needed, _OF_ITS_BEST_DAY * theirs[best])
        before, after = (
            int(np.append(0, side.cumsum()).round(6).argmax())
            for side in (gains[:best][::-1], gains[best + 1 :])
        )
        start, stop = best - before, best + after + 1
    return int(days[start]), int(days[stop - 1])
