import asyncio
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ...streams.files import Files
from ..output import Progress, note, plural, print_json
from ..rows import ROWS_A_BATCH, describe_progress, files_argument, report_rejected
from ..settings import Group, Settings, json_flag, with_settings
from ..wiring import opened_cluster

if TYPE_CHECKING:
    from ...streams.send import Sender


@click.command()
@files_argument
@json_flag
@with_settings(Group.KAFKA)
def send(settings: Settings, paths: Sequence[Path], as_json: bool) -> None:
    """Send files of events to Kafka, as new events, in the files' order.

    A file is JSON Lines, plain or gzipped; - is standard input. The topics are created if need be.

    \b
    placegraph send uploads.jsonl && placegraph status --wait
    echo '{"op": "erase", "user": "ana"}' | placegraph send -
    """
    files = Files(paths)
    with opened_cluster(settings) as cluster:
        from ...streams.send import Sender

        with closing(Sender(cluster, report_rejected)) as sender:
            try:
                asyncio.run(_send(files, sender))
            except BaseException:
                note(f"Stopped, with {plural(sender.events, 'event')} acknowledged by Kafka.")
                raise
    if as_json:
        print_json(
            {name: getattr(sender, name) for name in ("events", "records", "invalid", "unsent")}
        )
    else:
        click.echo(f"Sent {plural(sender.events, 'event')} to the topic {settings.topic}.")
        if sender.invalid:
            click.echo(f"Invalid, and sent on their way to the dead letters: {sender.invalid:,}.")
        if sender.unsent:
            click.echo(f"Too large to send: {sender.unsent:,}.")
    if sender.unsent or (sender.invalid and not sender.events):
        sys.exit(1)


async def _send(files: Files, sender: "Sender") -> None:
    with Progress("Sending") as progress:
        async for rows in files.batches(ROWS_A_BATCH):
            sender.send(rows)
            progress.update(describe_progress(files, sender.events))
