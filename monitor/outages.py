"""Waiting out outages: retry in place with backoff, and let logs, metrics and readiness say so."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable
from typing import ParamSpec, TypeVar

from ..concepts.errors import Outage
from . import metrics

P = ParamSpec("P")
T = TypeVar("T")

log = logging.getLogger(__name__)

COMMAND_OUTAGE_SECONDS = 30.0
"""How long a command waits out an outage. Only a worker waits for ever."""

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 3.0
_SECONDS_UNREMARKED = 1.0
_SECONDS_BETWEEN_WARNINGS = 30.0


class OutageWaiter:
    def __init__(self, give_up_after: float = float("inf")) -> None:
        self._give_up_after = give_up_after
        self._waiting: dict[object, Outage] = {}
        self._warned_at: dict[str, float] = {}

    @property
    def outages(self) -> dict[str, str]:
        """For each service that some call is waiting for, why."""
        return {outage.service: str(outage) for outage in self._waiting.values()}

    @property
    def refusing(self) -> set[str]:
        """The services that answer a waiting call with a reason of their own."""
        return {outage.service for outage in list(self._waiting.values()) if outage.is_refusal}

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> T:
        caller, began, pause = object(), time.monotonic(), _FIRST_PAUSE
        try:
            while True:
                try:
                    result = await attempt()
                except Outage as outage:
                    if time.monotonic() - began > self._give_up_after:
                        raise
                    self._note(caller, outage, time.monotonic() - began)
                else:
                    self._recovered(caller)
                    return result
                await asyncio.sleep(pause * random.uniform(0.5, 1))
                pause = min(2 * pause, _LONGEST_PAUSE)
        finally:
            self._waiting.pop(caller, None)

    async def in_thread(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.call(lambda: asyncio.to_thread(function, *args, **kwargs))

    def _note(self, caller: object, outage: Outage, waited: float) -> None:
        if caller in self._waiting and self._waiting[caller].service != outage.service:
            self._recovered(caller)
        self._waiting[caller] = outage
        metrics.DEPENDENCY_UP.labels(outage.service).set(0)
        now = time.monotonic()
        last = self._warned_at.get(outage.service, float("-inf"))
        if waited > _SECONDS_UNREMARKED and now - last > _SECONDS_BETWEEN_WARNINGS:
            self._warned_at[outage.service] = now
            log.warning("Waiting, because %s", outage)

    def _recovered(self, caller: object) -> None:
        outage = self._waiting.pop(caller, None)
        if outage and outage.service not in self.outages:
            metrics.DEPENDENCY_UP.labels(outage.service).set(1)
            if self._warned_at.pop(outage.service, None):
                log.info("%s is back", outage.service)
