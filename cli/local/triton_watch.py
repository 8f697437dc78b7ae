"""Restarting a local Triton that cannot infer, as a liveness probe has Kubernetes do."""

import asyncio
import logging

from ...concepts.errors import Outage
from ...inference.networks.triton import TritonClassifier
from .server import Server

_FAILURES_IN_A_ROW = 3  # a probe also fails if it shares its batch with an image that does

log = logging.getLogger(__name__)


class TritonWatch:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._loop = asyncio.Runner()
        self._client = self._loop.run(self._connect())
        self._failures = 0

    def restart_if_broken(self) -> None:
        try:
            self._loop.run(self._client.check())
            self._failures = 0
        except Outage as outage:
            self._failures += 1
            if self._failures == _FAILURES_IN_A_ROW:
                log.warning("Restarting Triton, because %s", outage)
                self._loop.run(self._client.close())
                self._server.restart()
                self._client, self._failures = self._loop.run(self._connect()), 0
                log.info("Triton has restarted")

    def close(self) -> None:
        with self._loop:
            self._loop.run(self._client.close())

    async def _connect(self) -> TritonClassifier:
        """A gRPC channel belongs to the loop that is running when it is made."""
        return TritonClassifier(self._server.address)
