"""Expiring leases: the refresher's right to publish, and a hold on the shards' writes.

A lease only keeps others from getting in the way. Safety never rests on its clock: the scripts
that write check the holder's token, or the state that the holder last saw.
"""

import random
import secrets
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from ..concepts.errors import Outage, PlacegraphError
from .connection import Connection, outages_handled_by

LEASE_SECONDS = 10.0


class Lease:
    """Renews itself in the background from when it is taken until it is released."""

    def __init__(
        self,
        connection: Connection,
        keys: Sequence[str],
        seconds: float = LEASE_SECONDS,
        marks: Sequence[str] = (),
    ) -> None:
        """`marks` are keys that exist while it is held, and expire after it."""
        self._marks = marks
        self._marked_at = float("-inf")
        self.token = secrets.token_hex(8)
        self._connection = connection
        self._keys = keys
        self._seconds = seconds
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="lease", daemon=True)

    def take(self, within: float = 0.0) -> bool:
        """Take the keys in order, so that two takers cannot each wait for the other."""
        if self._renewer.ident is None:
            self._renewer.start()
        deadline = time.monotonic() + within
        while not all(self._run("take", key) for key in self._keys):
            if time.monotonic() >= deadline:
                return False
            time.sleep(random.uniform(0.002, 0.02))
        if time.monotonic() - self._marked_at > self._seconds / 2:
            self._mark()
        return True

    def release(self) -> None:
        self._released.set()
        with outages_handled_by(None), suppress(Outage):  # then it expires
            for key in self._keys:
                self._run("release", key)

    def __enter__(self) -> Self:
        try:
            self.take(within=float("inf"))
        except BaseException:
            self.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / 4):
            with suppress(Outage, PlacegraphError):  # the holder's own next call will meet it
                held = [self._run("renew", key) for key in self._keys]
                if all(held):
                    self._mark()

    def _mark(self) -> None:
        for key in self._marks:
            self._run("mark", key)
        self._marked_at = time.monotonic()

    def _run(self, action: str, key: str) -> bool:
        milliseconds = round(self._seconds * 1000)
        return bool(self._connection.run("lease", [key], action, self.token, milliseconds))
