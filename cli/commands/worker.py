import asyncio
import logging
import os
import signal
import threading
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import click

from ...concepts.errors import PlacegraphError
from ...state.connection import Connection
from ...state.floor import raise_floor
from ...streams.health import Health, serving
from ...streams.patience import Patience
from ..local.server import free_port
from ..settings import METRICS_PORT, Group, Settings, with_settings
from ..wiring import (
    attach_learner,
    extra,
    opened_cluster,
    opened_pipeline,
    redis_url,
    store_for_writing,
)

if TYPE_CHECKING:
    from ...streams.cluster import Cluster

WORKER_GROUPS = tuple(group for group in Group if group != Group.SUGGESTIONS)

log = logging.getLogger(__name__)


@click.command(short_help="Run a Faust worker.")
@with_settings(*WORKER_GROUPS)
def worker(settings: Settings) -> None:
    """Run a Faust worker: apply the stream, and take turns at publishing the graph.

    Start as many as the topic has partitions. Each waits out outages. SIGTERM stops it.

    \b
    placegraph worker --kafka kafka:9092 --redis-url redis://redis:6379 --triton-url triton:8001
    """
    exit_code = 1
    try:
        with opened_cluster(settings) as cluster, redis_url(settings, create=True) as url:
            # Not asyncio.run, which would wait for what Faust leaves behind.
            with suppress(asyncio.CancelledError):
                asyncio.new_event_loop().run_until_complete(_work(settings, cluster, url))
            exit_code = 0
        log.info("Stopped")
    finally:
        # A client's thread may be waiting on a dead server. It holds nothing that needs saving.
        watchdog = threading.Timer(3, os._exit, [exit_code])
        watchdog.daemon = True
        watchdog.start()


async def _work(settings: Settings, cluster: "Cluster", url: str) -> None:
    with extra("worker"):
        from ...streams.worker import Worker
    task = asyncio.current_task()
    assert task is not None
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    patience = Patience()
    health = Health(patience, ["Kafka", "Redis", *(["Triton"] if settings.triton_url else [])])
    async with serving(health, settings.metrics_host, metrics_port(settings)) as port:
        log.info("Metrics and health are at http://%s:%d/metrics", settings.metrics_host, port)
        await patience.in_thread(cluster.set_up_topics)
        committed = await patience.in_thread(cluster.committed)
        with closing(await patience.in_thread(Connection, url)) as connection:
            # Before the store, so that one made on an emptied Redis is never taken for whole.
            await patience.in_thread(raise_floor, connection, settings.prefix, committed)
            store = await patience.in_thread(store_for_writing, settings, connection)
            async with opened_pipeline(settings, store, patience, settings.image_root) as pipeline:
                learner = attach_learner(settings, pipeline, patience)
                duties = [learner.keep_learning] if learner else []
                await Worker(pipeline, cluster, patience, health, duties).run()


def metrics_port(settings: Settings) -> int:
    if settings.metrics_port is not None:
        return settings.metrics_port
    try:
        return free_port(METRICS_PORT)
    except PlacegraphError:
        return 0
