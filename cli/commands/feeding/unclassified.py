import asyncio
import math
from datetime import UTC, datetime
from itertools import count

import click

from ....inference.images.fetch import without_secrets
from ....monitor.outages import COMMAND_OUTAGE_SECONDS, OutageWaiter
from ....refresh.settling import settle
from ....state.photos.image_queue import Failed, failed_images
from ....state.store import Store
from ....streams.images.stage import Job
from ...images import opened_image_stage
from ...output import Progress, note, plural, print_json, print_table
from ...settings import Group, Settings, json_flag, with_settings
from ...stores import opened_store


@click.command(short_help="List photos whose image could not be had.")
@click.option("--retry", is_flag=True, help="First try them all again, even those given up on.")
@json_flag
@with_settings(Group.MODEL, Group.IMAGES, Group.IMAGE_ROOT)
def unclassified(settings: Settings, retry: bool, as_json: bool) -> None:
    """List the photos whose image could not be had, with the reason and the next try.

    \b
    placegraph unclassified --json
    placegraph unclassified --retry --image-root photos
    """
    with opened_store(settings) as store:
        if retry:
            asyncio.run(_retry(settings, store))
        rows = list(map(_describe, failed_images(store)))
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        columns = ("user", "id", "reason", "detail", "attempts", "next_try", "image")
        print_table([columns, *([row[column] or "never" for column in columns] for row in rows)])
    else:
        note("No photo is waiting for its image.")


async def _retry(settings: Settings, store: Store) -> None:
    photos, tried = [failed.photo for failed in failed_images(store)], count(1)
    waiter = OutageWaiter(COMMAND_OUTAGE_SECONDS)
    async with opened_image_stage(settings, store, waiter) as stage:
        jobs = [Job(photo) for photo in photos if stage.can_fetch(photo.record)]
        with Progress("Trying again") as progress:
            total = plural(len(jobs), "image")
            stage.on_result = lambda _: progress.update(f"Tried {next(tried):,} of {total}")
            await stage.work_on(jobs)
    if jobs:
        await asyncio.to_thread(settle, store)


def _describe(failed: Failed) -> dict[str, object]:
    (_, photo_id), record, _ = failed.photo
    why = record.unclassified
    assert why is not None
    due = None if math.isinf(failed.due) else datetime.fromtimestamp(failed.due, UTC).isoformat()
    return {
        "user": why.user,
        "id": photo_id,
        "reason": why.reason,
        "detail": why.detail,
        "attempts": why.attempts,
        "next_try": due,
        "image": without_secrets(record.image),
    }
