"""Being polite to a host: few requests at once, and none while it rests.

A host rests for as long as it asks, or when most of its recent requests have failed. That goes by
the rate, because quick links finish first: a few that hang would time out many in a row.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime

from ...concepts.events import ImageFailure

REST_SECONDS = 30.0
_LONGEST_REST_SECONDS = 24 * 3600.0
_SECONDS_WORTH_WAITING = 20.0
"""Requests wait out rests for so long after a host's trouble began. Then they fail at once."""

_OUTCOMES_KEPT, _FEWEST_FAILURES, _FAILURE_RATE = 100, 8, 0.75


class Host:
    def __init__(
        self, name: str, at_once: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.turns = asyncio.Semaphore(at_once)
        """Waiting for one does not count against a request's time."""
        self._name = name
        self._clock = clock
        self._failed: deque[bool] = deque(maxlen=_OUTCOMES_KEPT)
        self._rests_until = 0.0
        self._troubled_since: float | None = None
        self._why = ("", "")

    @property
    def rest_left(self) -> float:
        return max(0.0, self._rests_until - self._clock())

    @property
    def is_worth_waiting_for(self) -> bool:
        began = self._troubled_since
        return began is None or self._rests_until - began <= _SECONDS_WORTH_WAITING

    async def wait_for_its_rest(self) -> ImageFailure | None:
        while left := self.rest_left:
            if not self.is_worth_waiting_for:
                return ImageFailure(*self._why, rest_seconds=left, was_tried=False)
            await asyncio.sleep(left)
        return None

    def note_answer(self) -> None:
        if self._troubled_since is not None and not self.rest_left:
            self._troubled_since = None
            self._failed.clear()
        self._failed.append(False)

    def note_failure(self, reason: str) -> None:
        self._failed.append(True)
        if sum(self._failed) >= max(_FEWEST_FAILURES, _FAILURE_RATE * len(self._failed)):
            self._rest(REST_SECONDS, reason, "has stopped answering")

    def note_refusal(self, retry_after: str) -> None:
        """`retry_after` is that header, or empty."""
        self._rest(_seconds_in(retry_after), "unreachable", "has asked for fewer requests")

    def _rest(self, seconds: float, reason: str, what: str) -> None:
        now = self._clock()
        if self._troubled_since is None:
            self._troubled_since = now
        self._rests_until = max(self._rests_until, now + seconds)
        self._why = reason, f"{self._name} {what}"


def _seconds_in(retry_after: str) -> float:
    seconds = REST_SECONDS
    with suppress(ValueError, OverflowError):
        if retry_after.strip().isdecimal():
            seconds = float(retry_after)
        else:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
    return min(max(seconds, 1.0), _LONGEST_REST_SECONDS)
