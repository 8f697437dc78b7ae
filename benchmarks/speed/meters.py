"""What a process costs, read from outside it. Linux only."""

import math
import os
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from support.commands import Port

GB = 1e9
COLUMNS = ["a CPU-second", "agent µs", "Redis µs", "refresher µs", "a second"]


class Reading(NamedTuple):
    """Running totals. All but the first are seconds."""

    uploads: float
    wall: float
    agent: float
    redis: float
    refresher: float
    rewrites: float = 0.0
    """The part of `redis` that its children spent on rewriting the append-only file."""

    def since(self, earlier: "Reading") -> "Reading":
        """Two marks may fall in one batch, which leaves nothing to measure."""
        span = Reading(*(now - then for now, then in zip(self, earlier, strict=True)))
        return span if span.uploads else span._replace(uploads=math.nan, agent=math.nan)

    @property
    def rate(self) -> float:
        """Uploads for each CPU-second of the agents and Redis together."""
        return self.uploads / (self.agent + self.redis)

    @property
    def without_rewrites(self) -> "Reading":
        """A rewrite comes each time the file doubles, so a short span has a whole one or none."""
        return self._replace(redis=self.redis - self.rewrites)

    def cells(self) -> list[str]:
        costs = (f"{1e6 * seconds / self.uploads:,.1f}" for seconds in self[2:5])
        return [f"{self.rate:,.0f}", *costs, f"{self.uploads / self.wall:,.0f}"]

    def __str__(self) -> str:
        return "; ".join(f"{cell} {name}" for cell, name in zip(self.cells(), COLUMNS, strict=True))


class Peak(NamedTuple):
    """Bytes. What is resident but not anonymous is files, which the system can take back."""

    anonymous: float = 0.0
    resident: float = 0.0

    def each(self, earlier: "Peak", uploads: float) -> str:
        anonymous, resident = ((a - b) / uploads for a, b in zip(self, earlier, strict=True))
        return f"{anonymous:,.0f} bytes anonymous, {resident:,.0f} resident"

    def __str__(self) -> str:
        return f"{self.anonymous / GB:.2f} GB anonymous, {self.resident / GB:.2f} GB resident"


class Usage(NamedTuple):
    wall: float
    cpu: float
    memory: Peak

    def __str__(self) -> str:
        return f"{self.wall:,.2f} s, {self.cpu:,.2f} s of CPU, {self.memory}"


class Running:
    def __init__(self, command: Sequence[str], port: Port | None = None, **streams: object) -> None:
        self.port, self.peak, self._began = port, Peak(), time.monotonic()
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL} | streams
        self.process = subprocess.Popen(command, **streams)
        threading.Thread(target=self._follow_memory, daemon=True).start()

    @property
    def is_alive(self) -> bool:
        """It is not reaped, which is left to `finish`."""
        flags = os.WEXITED | os.WNOHANG | os.WNOWAIT
        return self.process.returncode is None and not os.waitid(os.P_PID, self.process.pid, flags)

    def cpu(self) -> float:
        if not self.is_alive:
            raise RuntimeError(f"{self.process.args} has ended")
        return family_cpu(self.process.pid)

    def finish(self, seconds: float = float("inf")) -> Usage:
        """Wait for it to succeed."""
        while not (ended := os.wait4(self.process.pid, os.WNOHANG))[0]:
            if time.monotonic() - self._began > seconds:
                self.kill()
                raise TimeoutError(f"stopped after {seconds:.0f} s, at {self.peak}")
            time.sleep(0.005)
        self.process.returncode = os.waitstatus_to_exitcode(ended[1])
        cpu = ended[2].ru_utime + ended[2].ru_stime
        usage = Usage(time.monotonic() - self._began, cpu, self.peak)
        if self.process.returncode:
            raise RuntimeError(f"it exited with {self.process.returncode} after {usage}")
        return usage

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def _follow_memory(self) -> None:
        """The system keeps no peak of the anonymous part, so that is sampled."""
        with suppress(OSError, IndexError):  # it has exited
            while self.process.returncode is None:
                now = (_bytes_of(self.process.pid, name) for name in ("RssAnon", "VmHWM"))
                self.peak = Peak(*map(max, self.peak, now))
                time.sleep(0.05)


def family_cpu(*pids: int) -> float:
    """Of these processes and all their children that are running."""
    parents = list(map(psutil.Process, pids))
    family = [*parents, *(child for one in parents for child in one.children(recursive=True))]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def peak_memory(pid: int | str = "self") -> float:
    """The most bytes that a process has had resident."""
    return _bytes_of(pid, "VmHWM")


def disk_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # a server has just compacted it away
            total += 512 * path.stat().st_blocks
    return total


def _bytes_of(pid: int | str, name: str) -> int:
    return 1024 * int(Path(f"/proc/{pid}/status").read_text().split(f"{name}:")[1].split()[0])
