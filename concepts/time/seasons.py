"""In which months is a concept in season?

Its users in each month are set against all the store's, so that a platform that is young, or busy
in summer, does not give everything a season. A period is one month, counted from January 1970.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..steps.areas import Ints

Periods = Mapping[int, int]
"""The users in each period."""

_LEAST_USERS, _MOST_MONTHS = 10, 6
_LEAST_SHARE, _LEAST_ODDS_RATIO, _CHANCE = 0.45, 3.0, 5e-5
_OF_THE_BEST_LIFT, _ONE_YEAR_SHARE = 0.4, 0.7
_SPANS = [(first, length) for length in range(1, _MOST_MONTHS + 1) for first in range(12)]
_RUNS = np.array([(np.arange(12) - first) % 12 < length for first, length in _SPANS])
_ENDS = np.array([(first, (first + length - 1) % 12) for first, length in _SPANS])


class Season(NamedTuple):
    months: tuple[int, ...]
    why: str


def periods_of(days: Ints) -> Ints:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


class Seasons:
    def __init__(self, traffic: Periods) -> None:
        self._traffic = traffic
        self._months = _by_month(traffic) / max(1, sum(traffic.values()))
        self._usual = (_RUNS @ self._months).clip(max=1)

    def of(self, periods: Periods) -> Season | None:
        """The run of months that best tells its use from all use, if any does so clearly."""
        if (total := sum(periods.values())) < _LEAST_USERS:
            return None
        theirs, entropy = _by_month(periods), scipy.special.rel_entr
        shares, lifts = _RUNS @ theirs / total, theirs / (total * self._months + 1)
        ends_well = lifts[_ENDS].min(axis=1) >= _OF_THE_BEST_LIFT * lifts.max()
        gains = entropy(shares, self._usual) + entropy(1 - shares, 1 - self._usual)
        may_be = ends_well & (shares > self._usual) & (shares >= _LEAST_SHARE)
        best = np.where(may_be, gains, 0).argmax()
        share, usual, is_in = float(shares[best]), float(self._usual[best]), _RUNS[best].tolist()
        is_marked = share * (1 - usual) > _LEAST_ODDS_RATIO * (1 - share) * usual
        if not is_marked or scipy.special.bdtrc(round(share * total) - 1, total, usual) > _CHANCE:
            return None
        if not may_be[best] or self._happened_once(periods, is_in):
            return None
        months = tuple(month + 1 for month in range(12) if is_in[month])
        return Season(months, f"{share:.0%} of its use is then, against {usual:.0%} of all use")

    def _happened_once(self, periods: Periods, is_in: list[bool]) -> bool:
        """Other years had their chance, and hardly anybody wrote it then."""
        theirs = {period: users for period, users in periods.items() if is_in[period % 12]}
        others = {p: n - theirs.get(p, 0) for p, n in self._traffic.items() if is_in[p % 12]}
        best = max(theirs, key=lambda period: (theirs[period], period))

        def share(users: Periods) -> float:
            then = sum(n for period, n in users.items() if abs(period - best) <= _MOST_MONTHS)
            return then / max(1, sum(users.values()))

        return share(theirs) >= _ONE_YEAR_SHARE and share(theirs) >= 1.5 * share(others) > 0


def _by_month(periods: Periods) -> Ints:
    counts = [0] * 12
    for period, users in periods.items():
        counts[period % 12] += users
    return np.array(counts)
