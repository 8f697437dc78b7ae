"""A server that lives in a folder, and runs for as long as any process uses it."""

import fcntl
import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from ...concepts.errors import PlacegraphError
from ...machine.locks import is_free, locked

LOOPBACK = "127.0.0.1"

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_SECONDS_BEFORE_KILLING = 10
_SECONDS_TO_START = 900  # it may be downloading weights, or replaying a long log


def free_port(wanted: int = 0) -> int:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, wanted))
        except OSError as error:
            raise PlacegraphError(f"Port {wanted} cannot be used: {error.strerror}.") from None
        return int(probe.getsockname()[1])


class Server:
    """Entering starts it, or joins it if it is running. The last to leave waits for it to stop."""

    name: str
    logs_to_stderr = False

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.log = self.folder / "server.log"
        self.gate = self.folder / "gate.lock"  # held while joining or leaving
        self._users = self.folder / "users.lock"
        self._alive = self.folder / "alive.lock"  # held by the supervisor
        self._using = ExitStack()
        self._supervisor: subprocess.Popen[bytes] | None = None

    def command(self) -> Sequence[str | Path]:
        """Install and configure whatever is needed, and return what to run."""
        raise NotImplementedError

    def environment(self) -> Mapping[str, str]:
        return {}

    def is_ready(self) -> bool:
        raise NotImplementedError

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def pid(self) -> int:
        return int((self.folder / "pid").read_text())

    def is_running(self) -> bool:
        return not is_free(self._alive)

    def __enter__(self) -> Self:
        try:
            with locked(self.gate):
                is_awaited = not is_free(self._users, fcntl.LOCK_EX)
                self._using.enter_context(locked(self._users, fcntl.LOCK_SH))
                if self.is_running():
                    self.port = self._last_port()
                else:
                    if is_awaited and not self.port:  # it died, and its users keep trying there
                        with suppress(PlacegraphError, OSError):
                            self.port = free_port(self._last_port())
                    self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with locked(self.gate):
            self._using.close()
            while self.is_running():
                if not is_free(self._users, fcntl.LOCK_EX) and is_free(self._users):
                    return  # shared, so somebody else is using it
                time.sleep(0.02)
        if self._supervisor:
            self._supervisor.wait()

    def start(self) -> None:
        self.port = free_port(self.port)
        command = self.command()
        (self.folder / "port").write_text(str(self.port))
        with locked(self._alive) as alive, self.log.open("wb") as log:
            # In a session of its own, Ctrl-C reaches only us, and we stop things in order.
            self._supervisor = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    "-S",
                    _SUPERVISOR,
                    self._users,
                    self.folder / "pid",
                    *command,
                ],
                env={**os.environ, **self.environment()},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=None if self.logs_to_stderr else log,
                pass_fds=[alive.fileno()],
                start_new_session=True,
            )

    def restart(self) -> None:
        """On the same port. It is asked to stop first, so that it can free its shared memory."""
        deadline = time.monotonic() + _SECONDS_BEFORE_KILLING
        self._send(signal.SIGTERM)
        while self.is_running():
            if time.monotonic() > deadline:
                self._send(signal.SIGKILL)
            time.sleep(0.05)
        if self._supervisor:
            self._supervisor.wait()
        self.start()
        self.wait_until_ready()

    def _last_port(self) -> int:
        return int((self.folder / "port").read_text())

    def _send(self, number: signal.Signals) -> None:
        if self.is_running():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait_until_ready(self) -> Self:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not self.is_ready():
            self.check_running()
            if time.monotonic() > deadline:
                raise PlacegraphError(f"{self.name} did not become ready. See {self.log}")
            time.sleep(0.05)
        return self

    def check_running(self) -> None:
        if not self.is_running():
            raise self.why_stopped(self.log.read_text(errors="replace"))

    def why_stopped(self, log: str) -> PlacegraphError:
        lines = log.splitlines()
        errors = [line for line in lines if re.search("Error|Exception|ERROR", line)]
        excerpt = "\n".join(line[:300] for line in (errors or lines)[-5:])
        return PlacegraphError(f"{self.name} has stopped. From {self.log}:\n{excerpt}")
