"""A worker's own HTTP port: /metrics, /healthz and /readyz."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from enum import StrEnum

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from ..concepts.errors import PlacegraphError
from . import metrics
from .outages import OutageWaiter

STALL_SECONDS = 300.0


class Activity(StrEnum):
    STREAM = "stream"
    IMAGES = "images"
    REFRESHER = "refresher"


class Health:
    """Healthy means moving, or having a good reason not to: nothing to do, or an outage.

    So a restart is asked for only when it could help. A call that keeps failing is no outage if
    the service passes its own check and gives no reason. Ready means that every service answers.
    """

    def __init__(
        self,
        waiter: OutageWaiter,
        services: Sequence[str],
        activities: Sequence[Activity] = tuple(Activity),
        stall_seconds: float = STALL_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._waiter = waiter
        self._stall_seconds = stall_seconds
        self._clock = clock
        self.activities = activities
        self._looked_at = clock()
        self._last_signs = dict.fromkeys(activities, self._looked_at)
        self._is_down: dict[str, bool] = {}
        self._unchecked = set(services)
        self._services = services
        self.is_in_group = False
        self.is_loading: Callable[[], bool] = lambda: False
        """A dedicated refresher is not ready until it could publish at once."""
        metrics.IN_GROUP.set_function(lambda: self.is_in_group)
        metrics.HEALTHY.set_function(self.is_healthy)

    @property
    def is_out_of_group(self) -> bool:
        return Activity.STREAM in self.activities and not self.is_in_group

    def note_progress(self, activity: Activity = Activity.STREAM) -> None:
        self._last_signs[activity] = self._clock()

    def note_check(self, service: str, is_up: bool) -> None:
        self._stand_still_in_outages()
        self._is_down[service] = not is_up
        if is_up and service in self._services:
            self._unchecked.discard(service)
            metrics.DEPENDENCY_UP.labels(service).set(service not in self._waiter.outages)

    def is_healthy(self) -> bool:
        return not self.stalled()

    def stalled(self) -> list[Activity]:
        self._stand_still_in_outages()
        since = self._clock() - self._stall_seconds
        return [activity for activity, sign in self._last_signs.items() if sign <= since]

    def _stand_still_in_outages(self) -> None:
        """The time is not counted, but a service that comes and goes does not reset it either."""
        before, self._looked_at = self._looked_at, self._clock()
        down = {service for service in self._waiter.outages if self._is_down.get(service, True)}
        for activity, sign in self._last_signs.items():
            spared = set() if activity is Activity.IMAGES else {"Triton"}
            if (self._waiter.refusing | down) - spared:
                self._last_signs[activity] = min(sign + self._looked_at - before, self._looked_at)

    def readiness(self) -> dict[str, str]:
        """For each service, "ok" or what is wrong."""
        states = {s: "not checked yet" if s in self._unchecked else "ok" for s in self._services}
        if self.is_out_of_group:
            states["Kafka"] = "not in the consumer group yet"
        if self.is_loading():
            states["Refresher"] = "loading the photos"
        return states | self._waiter.outages


@asynccontextmanager
async def serving(health: Health, host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which is chosen freely if 0 is given."""

    async def healthz(_: web.Request) -> web.Response:
        if not (stalled := health.stalled()):
            return web.json_response({"healthy": True})
        cause = {
            Activity.STREAM: "has lag but is not moving"
            if health.is_in_group
            else "is out of its group",
            Activity.IMAGES: "has claimed images but finishes none",
            Activity.REFRESHER: "is stuck in a round of the refresher",
        }[stalled[0]]
        return web.json_response({"healthy": False, "cause": f"the worker {cause}"}, status=503)

    async def readyz(_: web.Request) -> web.Response:
        states = health.readiness()
        return web.json_response(states, status=200 if set(states.values()) == {"ok"} else 503)

    app = web.Application()
    app.router.add_get("/metrics", make_aiohttp_handler())
    app.router.add_get("/healthz", healthz)
    app.router.add_get("/readyz", readyz)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise PlacegraphError(
                f"Cannot serve metrics on {host}:{port} ({error.strerror}). "
                "Give another --metrics-port, or 0 for any free one."
            ) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
