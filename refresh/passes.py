"""Long work that is done again whenever it is due, a little in each of the refresher's rounds."""

import time
from collections.abc import Callable, Iterator


class Passes:
    def __init__(
        self, one_pass: Callable[[], Iterator[None]], progress: Callable[[], None]
    ) -> None:
        """A pass pauses after each small piece of its work."""
        self.is_due = False
        self.finished = 0
        self._one_pass = one_pass
        self._progress = progress
        self._running: Iterator[None] | None = None

    @property
    def trail(self) -> bool:
        return self.is_due or self._running is not None

    def work(self, seconds: float, may_begin: bool = True) -> None:
        """Do at least one piece, if there is any."""
        deadline = time.monotonic() + seconds
        while self._running or (self.is_due and may_begin):
            if self._running is None:
                self._running, self.is_due = self._one_pass(), False
            self._progress()
            if next(self._running, self) is self:
                self._running = None
                self.finished += 1
            if time.monotonic() >= deadline:
                return
