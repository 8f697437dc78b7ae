"""A worker's own HTTP port: /metrics, /healthz and /readyz."""

import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from ..concepts.errors import PlacegraphError
from . import metrics
from .patience import Patience

STALL_SECONDS = 300.0


class Health:
    """Healthy means moving, or having a good reason not to: nothing to do, or an outage.

    So a restart is asked for only when it could help. Ready means that every service answers.
    """

    def __init__(
        self,
        patience: Patience,
        services: Sequence[str],
        stall_seconds: float = STALL_SECONDS,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._patience = patience
        self._stall_seconds = stall_seconds
        self._clock = clock
        self._last_sign = clock()
        self._unchecked = set(services)
        self._services = services
        self.is_in_group = False
        metrics.HEALTHY.set_function(self.is_healthy)

    def note_progress(self) -> None:
        self._last_sign = self._clock()

    def note_answer(self, service: str) -> None:
        if service in self._services:
            self._unchecked.discard(service)
            metrics.DEPENDENCY_UP.labels(service).set(service not in self._patience.outages)

    def is_healthy(self) -> bool:
        if self._patience.outages:
            self.note_progress()
        return self._clock() - self._last_sign < self._stall_seconds

    def readiness(self) -> dict[str, str]:
        """For each service, "ok" or what is wrong."""
        states = {s: "not checked yet" if s in self._unchecked else "ok" for s in self._services}
        if not self.is_in_group:
            states["Kafka"] = "not in the consumer group yet"
        return states | self._patience.outages


@asynccontextmanager
async def serving(health: Health, host: str, port: int) -> AsyncIterator[int]:
    """Yields the port, which is chosen freely if 0 is given."""

    async def healthz(_: web.Request) -> web.Response:
        if health.is_healthy():
            return web.json_response({"healthy": True})
        cause = "has lag but is not moving" if health.is_in_group else "is out of its group"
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
