"""A worker as a child process, for `up`."""

import http.client
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from ...concepts.errors import PlacegraphError
from .server import LOOPBACK, Server


class WorkerServer(Server):
    name = "The worker"
    logs_to_stderr = True

    def __init__(self, folder: Path, variables: Mapping[str, str], port: int = 0) -> None:
        super().__init__(folder, port)
        self._variables = variables

    def command(self) -> Sequence[str | Path]:
        return [sys.executable, "-P", "-m", "placegraph.cli", "worker"]

    def environment(self) -> Mapping[str, str]:
        """Its settings go here, where no other user can read a password among them."""
        metrics = {"PLACEGRAPH_METRICS_HOST": LOOPBACK, "PLACEGRAPH_METRICS_PORT": str(self.port)}
        return {**self._variables, **metrics}

    def is_ready(self) -> bool:
        with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=5)) as connection:
            try:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
            except OSError:
                return False

    def why_stopped(self, log: str) -> PlacegraphError:
        return PlacegraphError("The worker has stopped, for the reason above.")
