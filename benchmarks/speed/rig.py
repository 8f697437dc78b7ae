"""Real servers on loopback, and the processes under test."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import Self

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
from .meters import Reading, Running, Usage

_WITH_KAFKA = {"worker", "send", "status", "doctor", "dead-letters", "skip-missing", "ingest"}
_WITH_KAFKA |= {"ban", "block", "configure", "erase"}
_ROOMY = {
    "queue.buffering.max.messages": 0,
    "queue.buffering.max.kbytes": 4 << 20,
    "message.max.bytes": 17 << 20,
}


def module(name: str) -> list[str]:
    return [sys.executable, "-P", "-m", f"{__package__}.{name}"]


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="placegraph-bench-") as folder:
        yield Path(folder)


@contextmanager
def kafka(folder: Path | None = None) -> Iterator[str]:
    with scratch() as unkept, KafkaServer(folder or unkept) as server:
        yield server.wait_until_ready().address


class Rig(ExitStack):
    """An empty Redis with its append-only file on, as the product runs it, and a new topic."""

    def __init__(
        self,
        name: str,
        brokers: str = "",
        shards: int = 1,
        server: type[RedisServer] = RedisServer,
        folder: Path | None = None,
    ) -> None:
        super().__init__()
        self.name, self.brokers, self._shards = name, brokers, shards
        self._kind, self._folder = server, folder
        self.workers: list[Running] = []
        """Waiting ends in an error if one of these has."""

    def __enter__(self) -> Self:
        self.server = self.enter_context(self._kind(self._folder or self.enter_context(scratch())))
        self.url = self.server.wait_until_ready().url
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
        words += stream if self.brokers and name in _WITH_KAFKA else []
        return [*PLACEGRAPH, "--log-level", "WARNING", *map(str, words)]

    def start(self, command: Sequence[str], port: Port | None = None, **streams: object) -> Running:
        running = Running(command, port, **streams)
        self.callback(running.kill)
        return running

    def start_worker(self, *flags: object) -> Running:
        port = free_port()
        command = self.command("worker", "--metrics-port", port, *flags)
        self.workers.append(self.start(command, Port(port)))
        return self.workers[-1]

    def start_refresher(self) -> Running:
        return self.start_worker("--role", "refresher")

    def start_roles(self) -> tuple[Running, Running]:
        """An agent, once its dedicated refresher is ready."""
        refresher = self.wait_until_ready(self.start_refresher())
        return self.start_worker("--role", "stream"), refresher

    def stop(self, *workers: Running) -> None:
        for worker in workers:
            self.workers.remove(worker)
            worker.process.terminate()
            worker.process.wait()

    def start_baseline(self, kind: str) -> Running:
        return self.start([*module("baselines"), kind, self.brokers, self.name, self.url])

    def producer(self, **config: object) -> Producer:
        """It picks partitions as `send` does."""
        ours = {"bootstrap.servers": self.brokers, "partitioner": "murmur2_random"}
        return Producer(ours | _ROOMY | config)

    def produce_singly(self, uploads: Iterable[Upload]) -> None:
        """One event a record, keyed by user."""
        producer = self.producer()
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
        own = psutil.Process(self.server.pid).cpu_times()
        return sum(own[:4]), own.children_user + own.children_system

    def redis_memory(self) -> str:
        info, photos = self.connection.call("info", "memory"), self.photos()
        used, resident = info["used_memory"] / photos, info["used_memory_rss"] / photos
        return f"{used:,.0f} bytes an upload ({resident:,.0f} resident)"

    def is_settled(self) -> bool:
        version = read_version(self.store)
        return bool(
            version
            and is_current(version, self.store, self.store.statuses())
            and not sum(lag(self.store, self.kafka).values())
            and is_current(version, self.store, self.store.statuses())
        )

    def wait_until(self, condition: Callable[[], object], seconds: float = 1800) -> float:
        """Returns how long that took."""
        began = time.monotonic()
        while not condition():
            self.require_workers()
            if time.monotonic() - began > seconds:
                raise TimeoutError(f"still waiting after {seconds:.0f} s")
            time.sleep(0.05)
        return time.monotonic() - began

    def require_workers(self) -> None:
        for worker in self.workers:
            if not worker.is_alive:
                raise RuntimeError(f"{worker.process.args[6:]} has ended, at {worker.peak}")

    def wait_until_settled(self, seconds: float = 1800) -> float:
        return self.wait_until(self.is_settled, seconds)

    def wait_until_ready(self, worker: Running) -> Running:
        self.wait_until(lambda: worker.port.get("/readyz")[0] == 200)
        return worker

    def run(self, name: str, *arguments: object) -> Usage:
        return self.start(self.command(name, *arguments)).finish()

    def reading(self, uploads: int, agent: Running, refresher: Running | None = None) -> Reading:
        redis, rewrites = self.redis_cpu()
        theirs = refresher.cpu() if refresher else 0.0
        return Reading(uploads, time.monotonic(), agent.cpu(), redis, theirs, rewrites)

    def readings(
        self,
        agent: Running,
        done: Callable[[], int],
        marks: Sequence[int],
        refresher: Running | None = None,
    ) -> Iterator[Reading]:
        """One at the first progress, which leaves out starting up, and one at each mark."""
        for mark in (1, *marks):
            self.wait_until(lambda mark=mark: done() >= mark or not agent.is_alive)
            yield self.reading(done(), agent, refresher)


def write_file(path: Path, uploads: Iterable[Upload]) -> Path:
    with path.open("wb") as file:
        file.writelines(msgspec.json.encode(upload) + b"\n" for upload in uploads)
    return path


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row is printed as soon as it is there."""
    print(f"\n## {title}\n")
    for cells in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
