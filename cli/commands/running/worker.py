import asyncio
import logging
import os
import signal
import sys
import threading
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from ....concepts.errors import PlacegraphError
from ....monitor.bursts import watched_tags
from ....monitor.health import Activity, Health, serving
from ....monitor.outages import OutageWaiter
from ....state.connection import Connection
from ....state.graph.high_water import raise_high_water
from ....streams.purging import keep_purging, try_to_purge
from ...brokers import opened_brokers
from ...extras import extra
from ...images import attach_learner, opened_image_stage
from ...local.server import free_port
from ...redis_address import is_embedded
from ...roads import attach_reporter, check_roads
from ...settings import METRICS_PORT, Group, Settings, option, with_settings
from ...stores import store_at, store_url

if TYPE_CHECKING:
    from ....streams.kafka.brokers import Brokers
    from ....streams.refreshing import Duty

WORKER_GROUPS = tuple(group for group in Group if group != Group.SUGGESTIONS)

log = logging.getLogger(__name__)


class _Role(click.Choice[str]):
    envvar_list_splitter = ","


@click.command(short_help="Run a Faust worker.")
@option(
    "role",
    type=_Role(["all", *(activity.value for activity in Activity)]),
    multiple=True,
    help="Only apply the stream, classify images, or publish. Repeatable.  [default: all]",
)
@with_settings(*WORKER_GROUPS)
def worker(settings: Settings, role: tuple[str, ...]) -> None:
    """Run a Faust worker: apply the stream, classify images, and take turns at publishing.

    Start as many as the topic has partitions. Each waits out outages. SIGTERM stops it.

    For a large store, leave the publishing to two workers with `--role refresher`, of which one is
    a warm standby, and give the others `--role stream --role images`.

    \b
    placegraph worker --kafka kafka:9092 --redis-url redis://redis:6379 --triton-url triton:8001
    """
    check_roads(settings)
    # Beside a busy thread, another waits so long for the GIL after each call to numpy or Redis.
    sys.setswitchinterval(0.0005)
    exit_code = 1
    try:
        with opened_brokers(settings) as kafka, store_url(settings, create=True) as url:
            # Not asyncio.run, which would wait for what Faust leaves behind.
            with suppress(asyncio.CancelledError):
                work = _work(settings, role or ("all",), kafka, url)
                asyncio.new_event_loop().run_until_complete(work)
            exit_code = 0
        log.info("Stopped")
    finally:
        # A client's thread may be waiting on a dead server. It holds nothing that needs saving.
        watchdog = threading.Timer(3, os._exit, [exit_code])
        watchdog.daemon = True
        watchdog.start()


async def _work(settings: Settings, roles: tuple[str, ...], kafka: "Brokers", url: str) -> None:
    with extra("worker"):
        from ....streams.kafka.ledger import Ledger
        from ....streams.kafka.topics import set_up_for_a_worker
        from ....streams.worker import Worker
    task = asyncio.current_task()
    assert task is not None
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)

    waiter, watched = OutageWaiter(), watched_tags(settings.watch_tag)
    activities = [activity for activity in Activity if activity in roles or "all" in roles]
    services = ["Kafka"] * (activities != [Activity.IMAGES]) + ["Redis"]
    services += ["Triton"] * bool(settings.triton_url and Activity.IMAGES in activities)
    health, is_dedicated = Health(waiter, services, activities), Activity.REFRESHER in roles
    health.is_loading = lambda: is_dedicated
    async with serving(health, settings.metrics_host, metrics_port(settings)) as port:
        log.info("Metrics and health are at http://%s:%d/metrics", settings.metrics_host, port)
        await waiter.in_thread(set_up_for_a_worker, kafka)
        committed = await waiter.in_thread(kafka.committed)
        with closing(await waiter.in_thread(Connection, url)) as connection:
            # Before the store, so that one made on an emptied Redis is never taken for whole.
            await waiter.in_thread(raise_high_water, connection, settings.prefix, committed)
            await waiter.in_thread(Ledger(kafka).prepare, connection, settings.prefix)
            store = await waiter.in_thread(store_at, settings, connection, True)
            async with opened_image_stage(settings, store, waiter) as images:
                learner = attach_learner(settings, images, waiter)
                duties: list[Duty] = [learner.keep_learning] if learner else []
                reporter = await asyncio.to_thread(attach_reporter, settings, images, waiter, 1)
                async with AsyncExitStack() as leaving:
                    if await asyncio.to_thread(is_embedded, settings):
                        duties.append(partial(keep_purging, store))
                        leaving.push_async_callback(try_to_purge, store)
                    await Worker(
                        images, kafka, waiter, health, duties, watched, reporter, is_dedicated
                    ).run()


def metrics_port(settings: Settings) -> int:
    if settings.metrics_port is not None:
        return settings.metrics_port
    try:
        return free_port(METRICS_PORT)
    except PlacegraphError:
        return 0
