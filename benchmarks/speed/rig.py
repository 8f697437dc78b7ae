"""Real servers on loopback, the processes under test, and the meters that read them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import psutil
from confluent_kafka import Producer

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.server import free_port
from placegraph.state.connection import Connection
from placegraph.state.graph.published import read_version
from placegraph.state.graph.standing import is_current
from placegraph.state.photos.image_queue import queued_images
from placegraph.state.store import Store
from placegraph.streams.kafka.brokers import Brokers
from placegraph.streams.kafka.resume import lag
from placegraph.streams.kafka.settings import KafkaSettings
from placegraph.streams.kafka.topics import set_up_for_a_worker
from support.commands import PLACEGRAPH, Port

from .generator import Upload

GB = 1e9
_ROOMY = {
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 4 << 20,
    "message.max.bytes": 17 << 20,
}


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
        return Reading(*(now - then for now, then in zip(self, earlier, strict=True)))

    @property
    def rate(self) -> float:
        """Uploads for each CPU-second of the agents and Redis together."""
        return self.uploads / (self.agent + self.redis)

    def cells(self) -> list[str]:
        costs = (f"{1e6 * seconds / self.uploads:,.0f}" for seconds in self[2:5])
        return [f"{self.rate:,.0f}", *costs, f"{self.uploads / self.wall:,.0f}"]


COLUMNS = ["a CPU-second", "agent µs", "Redis µs", "refresher µs", "a second"]


class Usage(NamedTuple):
    wall: float
    cpu: float
    memory: float

    def __str__(self) -> str:
        return f"{self.wall:.0f} s, {self.cpu:.0f} s of CPU, {self.memory / GB:.2f} GB"


class Running:
    def __init__(self, process: subprocess.Popen[bytes], port: Port | None = None) -> None:
        self.process, self.port, self._began = process, port, time.monotonic()

    def cpu(self) -> tuple[float, float]:
        """Of everything but the refresher, and of the refresher."""
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.process.args} ended with {self.process.returncode}")
        refresher = self.port.metric("refresher_cpu_seconds_total") if self.port else 0.0
        return sum(psutil.Process(self.process.pid).cpu_times()[:2]) - refresher, refresher

    def finish(self) -> "Usage":
        """Wait for it to succeed."""
        memory = 0.0
        while not (ended := os.wait4(self.process.pid, os.WNOHANG))[0]:
            with suppress(IndexError):  # it has just exited
                memory = peak_memory(self.process.pid)
            time.sleep(0.05)
        if ended[1]:
            raise RuntimeError(f"{self.process.args} failed")
        cpu = ended[2].ru_utime + ended[2].ru_stime
        return Usage(time.monotonic() - self._began, cpu, memory)


def family_cpu(*pids: int) -> float:
    """Of these processes and all their children that are running."""
    parents = list(map(psutil.Process, pids))
    family = [*parents, *(child for one in parents for child in one.children(recursive=True))]
    return sum(sum(process.cpu_times()[:2]) for process in family)


def module(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.{name}"]


def peak_memory(pid: int | str = "self") -> float:
    """The most bytes that a process has had resident. Linux only."""
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.split("VmHWM:")[1].split()[0])


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="placegraph-bench-") as folder:
        yield Path(folder)


@contextmanager
def kafka() -> Iterator[str]:
    with scratch() as folder, KafkaServer(folder) as server:
        yield server.wait_until_ready().address


class Rig(ExitStack):
    """An empty Redis with its append-only file on, as the product runs it, and a new topic."""

    def __init__(self, name: str, brokers: str = "", shards: int = 1) -> None:
        super().__init__()
        self.name, self.brokers, self._shards = name, brokers, shards

    def __enter__(self) -> Self:
        folder = self.enter_context(scratch())
        self.url = self.enter_context(RedisServer(folder)).wait_until_ready().url
        self.connection = self.enter_context(closing(Connection(self.url)))
        self.store = Store.open_or_create(self.connection, shards=self._shards)
        if self.brokers:
            settings = KafkaSettings((self.brokers,), self.name, self.name, f"{self.name}.dead", 8)
            self.kafka = self.enter_context(closing(Brokers(settings)))
            set_up_for_a_worker(self.kafka)
        return self

    def command(self, name: str, *arguments: object) -> list[str]:
        """A `placegraph` command line for these servers."""
        stream = ["--kafka", self.brokers, "--topic", self.name, "--group", self.name]
        words = [name, *arguments, "--redis-url", self.url]
        words += stream if name in ("worker", "send") else []
        return [*PLACEGRAPH, "--log-level", "WARNING", *map(str, words)]

    def start(self, command: Sequence[str], port: Port | None = None) -> Running:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        self.callback(process.wait)
        self.callback(process.kill)
        return Running(process, port)

    def start_worker(self, *flags: object) -> Running:
        port = free_port()
        return self.start(self.command("worker", "--metrics-port", port, *flags), Port(port))

    def start_baseline(self, kind: str) -> Running:
        return self.start([*module("baselines"), kind, self.brokers, self.name, self.url])

    def produce_singly(self, uploads: Iterable[Upload]) -> None:
        """One event a record, keyed by user."""
        producer = Producer({"bootstrap.servers": self.brokers, **_ROOMY})
        for upload in uploads:
            producer.produce(self.name, msgspec.json.encode(upload), upload["user"])
        if producer.flush(300):
            raise RuntimeError("Kafka did not take all the records")

    def photos(self) -> int:
        return sum(status.photos for status in self.store.statuses())

    def queued_images(self) -> int:
        return queued_images(self.store.statuses())

    def redis_cpu(self) -> tuple[float, float]:
        """With its children, and of those alone."""
        info = self.connection.call("info", "cpu")
        children = info["used_cpu_sys_children"] + info["used_cpu_user_children"]
        return info["used_cpu_sys"] + info["used_cpu_user"] + children, children

    def redis_memory(self) -> str:
        info, photos = self.connection.call("info", "memory"), self.photos()
        used, resident = info["used_memory"] / photos, info["used_memory_rss"] / photos
        return f"{used:,.0f} bytes an upload ({resident:,.0f} resident)"

    def wait_until_settled(self) -> None:
        while True:
            behind = sum(lag(self.store, self.kafka).values())
            version = read_version(self.store)
            if version and not behind and is_current(version, self.store, self.store.statuses()):
                return
            time.sleep(0.05)

    def run(self, name: str, *arguments: object) -> "Usage":
        return self.start(self.command(name, *arguments)).finish()

    def watch(
        self, running: Running, done: Callable[[], int], marks: Sequence[int]
    ) -> list[Reading]:
        """A reading at the first progress, which leaves out starting up, and one at each mark."""
        readings = []
        for mark in (1, *marks):
            while (uploads := done()) < mark:
                if running.process.poll() is not None:
                    raise RuntimeError(f"{running.process.args} ended at {uploads:,} uploads")
                time.sleep(0.05)
            (agent, refresher), (redis, rewrites) = running.cpu(), self.redis_cpu()
            readings.append(Reading(uploads, time.monotonic(), agent, redis, refresher, rewrites))
        return readings


def write_file(path: Path, uploads: Iterable[Upload]) -> Path:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(upload) + b"\n" for upload in uploads)
    return path


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n## {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |", flush=True)
