import logging
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from typing import TypeVar

import click

from ....inference.networks.embedded import EmbeddedClassifier
from ....state.store import NoStore
from ...changing import changed_store
from ...extras import extra
from ...images import chosen_model
from ...local.kafka import KafkaServer
from ...local.server import Server
from ...local.worker import WorkerServer
from ...output import Progress, note, print_table
from ...redis_address import found_redis
from ...roads import check_roads
from ...settings import Settings, with_settings
from ...stores import opened_store
from .worker import WORKER_GROUPS

_SHARED = (
    "kafka",
    "topic",
    "dead_letter_topic",
    "group",
    "prefix",
    "triton_url",
    "redis_url",
    "column",
    "tag_separator",
)

S = TypeVar("S", bound=Server)

log = logging.getLogger(__name__)


@click.command(short_help="Run Kafka, Redis, Triton and a worker here.")
@click.option(
    "--kafka-port",
    type=click.IntRange(0, 65535),
    default=0,
    envvar="PLACEGRAPH_KAFKA_PORT",
    help="Port of the local Kafka.  [default: any free one]",
)
@click.option(
    "--no-triton",
    is_flag=True,
    envvar="PLACEGRAPH_NO_TRITON",
    help="Start no Triton. The worker then loads the model itself, and only if an image comes.",
)
@with_settings(*WORKER_GROUPS, follow_up=False)
def up(settings: Settings, kafka_port: int, no_triton: bool) -> None:
    """Run real Kafka, Redis, Triton and a worker on this machine, until Ctrl-C.

    They listen on loopback and keep their data in --data-dir, where other commands find their
    addresses. A service whose address you give is used, not started. The first run downloads them.

    \b
    placegraph up --model timm/resnet50.a1_in1k --image-root photos
    """
    with extra("worker"):
        import_module("faust")
    check_roads(settings)
    with suppress(KeyboardInterrupt), settings.folder.claimed_by_up(), ExitStack() as stack:
        stack.callback(note, f"Stopped. The data stays in {settings.data_dir}.")
        services = _Services(settings, stack)
        with Progress("Starting") as progress:
            services.start(kafka_port, no_triton, progress)
        stack.callback(note, "Stopping")
        services.announce()
        services.keep_running()


class _Services:
    """Servers stop in reverse: the worker first, while it can still write and commit."""

    def __init__(self, settings: Settings, stack: ExitStack) -> None:
        self.servers: list[Server] = []
        self._settings = settings
        self._stack = stack
        self._addresses: dict[str, str] = {}
        self._triton: Server | None = None

    def start(self, kafka_port: int, no_triton: bool, progress: Progress) -> None:
        settings, folder = self._settings, self._settings.data_dir
        redis = self._stack.enter_context(found_redis(settings, create=True))
        url = redis.url
        if redis.server:
            self.servers.append(redis.server)
            self._addresses["Redis"] = url
        kafka = settings.kafka or self._run(KafkaServer(folder / "kafka", kafka_port)).address
        model = chosen_model(settings, self._stored_model(replace(settings, kafka=kafka), progress))
        triton = settings.triton_url or (None if no_triton else self._start_triton(model))
        self._wait_for_servers(progress)

        progress.update("Waiting for the worker")
        self._settings = settings = replace(settings, kafka=kafka, triton_url=triton)
        variables = replace(settings, redis_url=url).as_variables()
        worker = self._run(WorkerServer(folder / "worker", variables, settings.metrics_port or 0))
        worker.wait_until_ready()
        self._addresses |= {
            "Kafka": kafka,
            "Triton": triton or "none: the worker classifies in process",
            "Metrics": f"http://{worker.address}/metrics",
        }
        if triton is None or self._triton:
            self._addresses["Model"] = model

    def announce(self) -> None:
        settings = self._settings
        shared = {name: getattr(settings, name) for name in _SHARED if getattr(settings, name)}
        addresses = {name.lower(): address for name, address in self._addresses.items()}
        settings.folder.record({**addresses, "settings": shared})
        print_table(self._addresses.items())
        click.echo(
            "\nReady. In another terminal: placegraph send FILE, then placegraph status --wait"
        )

    def keep_running(self) -> None:
        """Triton holds no data, so it is restarted. Any other server's end is the end of `up`."""
        from ...local.triton_watch import TritonWatch

        with ExitStack() as stack:
            watch = (
                stack.enter_context(closing(TritonWatch(self._triton))) if self._triton else None
            )
            while True:
                for server in self.servers:
                    if server is not self._triton:
                        server.check_running()
                if watch:
                    watch.restart_if_broken()
                time.sleep(1)

    def _stored_model(self, settings: Settings, progress: Progress) -> str | None:
        """A Redis with no store may have been emptied. Then the ledger knows the settings."""
        with suppress(NoStore), opened_store(settings) as store:
            store.require_settings(settings.for_store)
            return store.model()
        self._wait_for_servers(progress)
        with changed_store(settings, create=True) as store:
            return store.model()

    def _wait_for_servers(self, progress: Progress) -> None:
        for server in self.servers:
            progress.update(f"Waiting for {server.name}")
            server.wait_until_ready()

    def _start_triton(self, model: str) -> str | None:
        from ...local.triton import TritonServer, why_unsupported

        with extra("cpu"):
            if find_spec("openvino") is None:
                raise ModuleNotFoundError(name="openvino")
        if why := why_unsupported():
            log.warning("%s, so the worker classifies in process.", why)
            EmbeddedClassifier(model).load()  # a model that cannot be had is reported now
            return None
        self._triton = self._run(TritonServer(self._settings.data_dir / "triton", model))
        return self._triton.address

    def _run(self, server: S) -> S:
        self.servers.append(self._stack.enter_context(server))
        return server
