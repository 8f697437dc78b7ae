import asyncio
import functools
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ....events.mapping.stream import LineReader
from ....files.reader import Files
from ...brokers import opened_brokers
from ...checking import check_records, check_rows
from ...output import Progress, note, plural, print_json
from ...rows import (
    ROWS_A_BATCH,
    describe_progress,
    print_lacking,
    report_rejected,
    with_as_of,
    with_files,
)
from ...settings import Group, Settings, json_flag, with_settings

if TYPE_CHECKING:
    from ....streams.kafka.send import Sender
    from ....streams.known_photos import KnownPhotos


def _or_as_worker(command: Callable[..., None]) -> Callable[..., None]:
    """With --as-worker the files are not read as files, so they must not be refused as such."""

    @functools.wraps(command)
    def run(as_worker: bool, **arguments: Any) -> None:
        if not as_worker:
            command(**arguments)
            return
        if not arguments["check"]:
            raise click.UsageError("--as-worker goes with --check.")
        columns = Settings(column=arguments["column"]).columns
        reader = LineReader(1, columns, arguments["tag_separator"])
        _print_check(check_records(arguments["paths"], reader), arguments["as_json"])

    text = "With --check, read each line as a worker would if it were produced as it is."
    return click.option("--as-worker", is_flag=True, help=text)(run)


@click.command(short_help="Send files of events to Kafka.")
@_or_as_worker
@with_files
@with_as_of
@click.option(
    "--check", is_flag=True, help="Only validate. Needs no Kafka, and fails if any row is bad."
)
@json_flag
@with_settings(Group.KAFKA)
def send(settings: Settings, files: Files, as_of: int | None, check: bool, as_json: bool) -> None:
    """Send files of events to Kafka, as new events, in the files' order.

    It reads all that `ingest` does. The topic is created if need be. An upload of a user who was
    erased is left out by the workers, unless `updated` or --as-of dates it after the erasure.

    \b
    placegraph send --check uploads.csv
    placegraph send --check --as-worker sample.jsonl --column user=owner.id
    placegraph send uploads.jsonl && placegraph status --wait
    echo '{"op": "erase", "user": "ana"}' | placegraph send -
    """
    if check:
        _print_check(check_rows(files), as_json)
    with opened_brokers(settings) as kafka:
        from ....streams.kafka.send import Sender

        with closing(Sender(kafka, report_rejected, as_of)) as sender:
            try:
                asyncio.run(_send(settings, files, sender))
            except BaseException:
                note(f"Stopped, with {plural(sender.events, 'event')} acknowledged by Kafka.")
                raise
    if as_json:
        print_json(
            {
                "sent": sender.events,
                "skipped": sender.skipped,
                "rejected": sender.invalid + sender.unsent,
                "records": sender.records,
            }
        )
    else:
        click.echo(f"Sent {plural(sender.events, 'event')} to the topic {settings.topic}.")
        if sender.skipped:
            click.echo(f"Among them, to be skipped for no position or no tags: {sender.skipped:,}.")
        print_lacking(sender.lacking)
        if sender.invalid:
            click.echo(f"Rejected, and on their way to the dead letters: {sender.invalid:,}.")
        if sender.unsent:
            click.echo(f"Rejected as unreadable or too large, and not sent: {sender.unsent:,}.")
    if (sender.invalid or sender.unsent) and not sender.events:
        sys.exit(1)


async def _send(settings: Settings, files: Files, sender: "Sender") -> None:
    known = None
    with Progress("Sending") as progress, ExitStack() as opened:
        async for rows in files.batches(ROWS_A_BATCH):
            if known is None and any(row.photo for row in rows):
                known = _known_photos(settings, opened)
            sender.send(map(known.for_kafka, rows) if known else rows)
            progress.update(describe_progress(files, sender.events))


def _known_photos(settings: Settings, opened: ExitStack) -> "KnownPhotos":
    from ....state.store import NeedsMigration, NoStore  # only a folder of photos needs these
    from ....streams.known_photos import KnownPhotos
    from ...stores import opened_store

    with suppress(NoStore, NeedsMigration):
        if settings.has_store:
            return KnownPhotos(opened.enter_context(opened_store(settings)))
    note("With no store to compare with, photos that have moved count again. Give --redis-url.")
    return KnownPhotos(None)


def _print_check(found: Counter[str], as_json: bool) -> NoReturn:
    counts = {name: found[name] for name in ("valid", "skipped", "rejected")}
    if as_json:
        print_json(counts)
    else:
        click.echo(
            "{}: {valid:,} valid, {skipped:,} to be skipped (no position or no tags), "
            "{rejected:,} rejected. Nothing was sent.".format(
                plural(sum(counts.values()), "row"), **counts
            )
        )
        print_lacking(found)
    if found["converted"]:
        note("`send` converts these rows. If you produce them directly, check with --as-worker.")
    sys.exit(1 if counts["rejected"] else 0)
