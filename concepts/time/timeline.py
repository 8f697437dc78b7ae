"""The sightings that have a time, by square, and the users of each period."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..arrays.columns import Allocate, Column
from ..arrays.index import Index
from ..arrays.numbering import Numbering
from ..grouping import distinct, firsts, pieces, ranges, sum_by, tally
from ..steps.areas import Ints
from ..steps.sightings import ROWS_AT_ONCE, Sightings
from .peaks import LEAST_USERS, Peak, Uses, find_peaks, square_numbers
from .seasons import Periods, periods_of
from .stems import Stems


class Timeline:
    def __init__(self, sightings: Sightings, allocate: Allocate) -> None:
        self.changed: dict[int, tuple[int, int]] = {}
        """The first and last day on which photos came or went, the longest waiting square first."""
        self._sightings = sightings
        self._stems = Stems(sightings.sets.names, allocate)
        self._by_square = Index(allocate)
        self._stays, self._photos = Numbering(allocate), Column(np.int32, allocate)
        """Each user in each period, and their photos then."""
        self._users: Counter[int] = Counter()

    @property
    def traffic(self) -> Periods:
        return +self._users

    def add(self, index: Ints) -> None:
        """Call it with the sightings that were just added."""
        table = self._sightings
        index = index[(table.day[index] != 0) & (table.change[index] != 0)]
        if len(index) == 0:
            return
        days, squares = table.day[index], square_numbers(table.lat[index], table.lon[index])
        self._by_square.add(squares.ravel(), np.tile(index, len(squares)))
        self._note_changes(*distinct([squares.ravel(), np.tile(days, len(squares))]))
        (users, periods), photos = sum_by(
            [table.users(index), periods_of(days)], table.change[index]
        )
        stays, _ = self._stays.add((users << 32) + periods)
        self._photos.grow_to(len(self._stays))
        before = self._photos[stays]
        self._photos.values[stays] = before + photos
        (periods,), gained = sum_by([periods], (before + photos > 0).astype(int) - (before > 0))
        self._users.update(dict(zip(periods.tolist(), gained.tolist(), strict=True)))

    def _note_changes(self, squares: Ints, days: Ints) -> None:
        starts = firsts(squares)
        columns = squares[starts], days[starts], np.maximum.reduceat(days, starts)
        for square, first, last in zip(*(one.tolist() for one in columns), strict=True):
            earliest, latest = self.changed.get(square, (first, last))
            self.changed[square] = min(first, earliest), max(last, latest)

    def periods(self, index: Ints) -> Periods:
        """The users of these sightings in each period."""
        table = self._sightings
        days, users = table.left(index, [table.day[index], table.users(index)])
        periods, users = tally(distinct([periods_of(days[days > 0]), users[days > 0]])[0])
        return dict(zip(periods.tolist(), users.tolist(), strict=True))

    def peaks(self, square: int, days: range, anchors: range) -> Iterator[list[Peak]]:
        """Those of the square's photos of these days. Each piece of work gives some, or none."""
        table = self._sightings
        index = self._by_square.under(square)
        index = index[(days.start <= table.day[index]) & (table.day[index] < days.stop)]
        if len(index) < LEAST_USERS:
            return
        columns = [one[index] for one in (table.tag_set, table.day, table.lat, table.lon)]
        (sets, day, lat, lon), _ = sum_by(columns, table.change[index])
        users, starts = table.sets.user[sets], firsts(sets)
        visits, _ = distinct([day, users])
        lengths = np.diff(starts, append=len(sets))
        yield []
        tags, counts = table.sets.tags.take(sets[starts])
        for at in range(0, len(tags), ROWS_AT_ONCE // 4):
            self._stems.of(tags[at : at + ROWS_AT_ONCE // 4])
            yield []
        theirs = np.repeat(np.arange(len(starts)), counts)
        for some in _by_stem(self._stems.of(tags), users[starts][theirs], lengths[theirs]):
            rows = ranges(starts[theirs[some]], lengths[theirs[some]])
            tag = np.repeat(tags[some], lengths[theirs[some]])
            uses = Uses(tag, users[rows], day[rows], lat[rows], lon[rows])
            yield find_peaks(uses, self._stems, anchors, visits)


def _by_stem(stems: Ints, users: Ints, sizes: Ints) -> Iterator[Ints]:
    """The rows whose stems have users enough for a peak, in pieces that each hold whole stems."""
    known, counts = tally(distinct([stems, users])[0])
    (order,) = np.isin(stems, known[counts >= LEAST_USERS]).nonzero()
    order = order[np.argsort(stems[order])]
    bounds = np.append(firsts(stems[order]), len(order))
    for piece in pieces(np.add.reduceat(sizes[order], bounds[:-1]), ROWS_AT_ONCE):
        yield order[bounds[piece.start] : bounds[piece.stop]]
