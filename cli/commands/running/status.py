import time
from collections.abc import Callable
from contextlib import ExitStack

import click

from ....concepts.errors import Outage, PlacegraphError
from ....monitor.status import Status, read_status
from ...brokers import opened_brokers
from ...output import Progress, plural, print_json, print_table
from ...redis_address import can_rewrite_files
from ...settings import Group, Settings, json_flag, with_settings
from ...stores import opened_store

_SECONDS_WITHOUT_A_WORKER = 60
_NOBODY = "no worker is publishing: start one with no --role, or with --role refresher"


@click.command(short_help="Show lag, freshness and sizes.")
@click.option("--wait", is_flag=True, help="Wait until the graph is settled.")
@click.option(
    "--timeout", type=float, default=float("inf"), help="Fail after waiting so many seconds."
)
@json_flag
@with_settings(Group.KAFKA)
def status(settings: Settings, wait: bool, timeout: float, as_json: bool) -> None:
    """Show lag, freshness and sizes, and whether the graph is settled.

    Settled means that every event is applied, every image has had its first attempt, and all is
    published, with exact cuts and places.

    \b
    placegraph status --wait --timeout 600
    """
    with ExitStack() as stack:
        store = stack.enter_context(opened_store(settings))
        kafka = stack.enter_context(opened_brokers(settings)) if settings.kafka else None

        def look() -> Status:
            if settings.from_up and not settings.folder.is_up():
                raise PlacegraphError("`placegraph up` has stopped.")
            if kafka is None:
                return read_status(store)
            from ....streams.kafka.resume import TopicRemade, lag

            try:
                return read_status(store, sum(lag(store, kafka).values()))
            except TopicRemade as remade:
                return read_status(store, problem=str(remade))

        found = _wait(look, timeout) if wait else look()
        if wait and can_rewrite_files(settings):
            from ...changing import purge_soon

            purge_soon(store)
    if as_json:
        print_json(found)
    else:
        _print(found)


def describe_graph(found: Status) -> str:
    if found.version is None:
        return "Nothing is published yet."
    return (
        f"Version {found.version}: {plural(found.published_photos, 'photo')}, "
        f"{plural(found.concepts, 'concept')} ({found.geospatial:,} geospatial, "
        f"{found.visual:,} visual, {found.both:,} both), {plural(found.edges, 'edge')}."
    )


def _wait(look: Callable[[], Status], timeout: float) -> Status:
    began = last_sign = time.monotonic()
    previous = None
    with Progress("Waiting") as progress:
        while True:
            now = time.monotonic()
            try:
                found = look()
            except Outage as outage:
                state, last_sign = str(outage), now
            else:
                if found.settled:
                    return found
                if found.problem and not (found.refresher and found.is_catching_up):
                    raise PlacegraphError(found.problem)
                state = f"{plural(found.photos, 'photo')} stored; {_state(found)}"
                if found.refresher or found != previous:
                    previous, last_sign = found, now
            if now - began > timeout or now - last_sign > _SECONDS_WITHOUT_A_WORKER:
                raise PlacegraphError(f"Not settled after {now - began:.0f} s: {state}.")
            progress.update(f"Waiting: {state}")
            time.sleep(0.5)


def _state(found: Status) -> str:
    if found.settled:
        return "settled"
    if found.problem and not found.is_catching_up:
        return f"not settled. {found.problem}"
    doing = "publishing" if found.refresher else "the graph is behind"
    if found.lost:
        doing = f"Redis lost {plural(found.lost, 'record')}, and nothing is published without them"
    elif found.lag:
        doing = f"{plural(found.lag, 'record')} to read"
    elif found.queued_images:
        doing = f"{plural(found.queued_images, 'image')} to classify"
    return doing if found.refresher else f"{doing}, but {_NOBODY}"


def _refresher(found: Status) -> str:
    if found.refresher:
        return "running, with a warm standby" if found.standby else "running"
    return "a warm standby is taking over" if found.standby else _NOBODY


def _print(found: Status) -> None:
    age = (
        "never" if found.published_at is None else f"{time.time() - found.published_at:,.0f} s ago"
    )
    print_table(
        [
            ("State", _state(found)),
            ("Graph", describe_graph(found)),
            ("Published", age),
            ("Refresher", _refresher(found)),
            (
                "Lag",
                "unknown" if found.lag is None else plural(found.lag, "record"),
            ),
            ("Stored", f"{plural(found.photos, 'photo')} in {plural(found.shards, 'shard')}"),
            ("Queued images", f"{found.queued_images:,}"),
            ("Failed images", f"{found.unclassified:,}"),
            ("Model", found.model or "none used yet"),
        ]
    )
