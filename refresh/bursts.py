"""The bursts, worked out again where photos came or went, a little in each round."""

import math
from collections.abc import Callable, Iterator
from itertools import chain

from ..concepts.blocklist import Blocklist
from ..concepts.tables import Tables
from ..concepts.time.bursts import Burst, find_bursts
from ..concepts.time.peaks import REACH_DAYS, Peak
from .passes import Passes

_STEPS_A_CHECK = 50
_SEARCH_SHARE = 3
"""Bursts are news, so they get more of a round than meanings do."""


class Bursts:
    def __init__(self, tables: Tables, progress: Callable[[], None]) -> None:
        self.by_id: dict[str, Burst] = {}
        """Replaced whole, and only when some differ."""
        self._tables = tables
        self._peaks: dict[int, list[Peak]] = {}
        self._blocked = Blocklist()
        self._searching = Passes(self._search, progress)
        self._joining = Passes(self._join, progress)

    @property
    def trail(self) -> bool:
        return self._searching.trail or self._joining.trail

    def update(self, blocked: Blocklist, seconds: float) -> None:
        """A blocked tag does not wait for a pass."""
        self._searching.is_due |= bool(self._tables.timeline.changed)
        self._searching.work(_SEARCH_SHARE * seconds)
        if blocked.entries != self._blocked.entries:
            self._blocked, self._joining.is_due, seconds = blocked, True, math.inf
        self._joining.work(seconds / 2)

    def _search(self) -> Iterator[None]:
        timeline = self._tables.timeline
        for square in list(timeline.changed):
            first, last = timeline.changed.pop(square)
            anchors = range(first - REACH_DAYS, last + REACH_DAYS + 1)
            days = range(anchors.start - REACH_DAYS, anchors.stop + REACH_DAYS)
            peaks = [peak for peak in self._peaks.get(square, ()) if peak.anchor not in anchors]
            for some in timeline.peaks(square, days, anchors):
                peaks += some
                yield
            before = self._peaks.pop(square, [])
            if peaks:
                self._peaks[square] = peaks
            self._joining.is_due |= set(peaks) != set(before)
            yield

    def _join(self) -> Iterator[None]:
        found = {}
        for step, burst in enumerate(
            find_bursts(list(chain(*self._peaks.values())), self._blocked)
        ):
            if burst:
                found[burst.id] = burst
            if step % _STEPS_A_CHECK == 0:
                yield
        if found != self.by_id:
            self.by_id = found
