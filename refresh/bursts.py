"""The bursts, worked out again where photos came or went, a little in each round."""

import math
from collections.abc import Callable, Iterator
from itertools import chain

from ..concepts.blocklist import Blocklist
from ..concepts.tables import Tables
from ..concepts.time.bursts import Burst, find_bursts
from ..concepts.time.peaks import REACH_DAYS, Peak, Square, find_peaks
from ..concepts.time.stems import Stems
from .passes import Passes

_STEPS_A_CHECK = 50
_SEARCH_SHARE = 3
"""Bursts are news, so they get more of a round than meanings do."""


class Bursts:
    def __init__(self, tables: Tables, progress: Callable[[], None]) -> None:
        self.by_id: dict[str, Burst] = {}
        """Replaced whole, and only when some differ."""
        self._tables, self._stems = tables, Stems(tables.sightings.tags)
        self._peaks: dict[Square, list[Peak]] = {}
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
            days = timeline.changed.pop(square)
            anchors = range(min(days) - REACH_DAYS, max(days) + REACH_DAYS + 1)
            uses = timeline.uses(
                square, range(anchors.start - REACH_DAYS, anchors.stop + REACH_DAYS)
            )
            before = self._peaks.pop(square, [])
            peaks = [peak for peak in before if peak.anchor not in anchors]
            peaks += find_peaks(uses, self._stems, anchors)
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
