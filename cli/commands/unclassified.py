import asyncio
import math
from datetime import UTC, datetime

import click

from ...inference.fetch import without_secrets
from ...state.retries import Waiting, waiting
from ...state.store import Store
from ...state.writer import Batch
from ...streams.events import INLINE
from ...streams.patience import Patience
from ...streams.refresh_loop import settle
from ..output import Progress, note, plural, print_json, print_table
from ..settings import Group, Settings, json_flag, with_settings
from ..wiring import COMMAND_PATIENCE_SECONDS, opened_pipeline, opened_store

_AT_ONCE = 200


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
        rows = [_describe(photo) for photo in _waiting(store)]
    if as_json:
        for row in rows:
            print_json(row)
    elif rows:
        columns = ("user", "id", "reason", "detail", "attempts", "next_try", "image")
        print_table([columns, *([row[column] or "never" for column in columns] for row in rows)])
    else:
        note("No photo is waiting for its image.")


def _waiting(store: Store) -> list[Waiting]:
    return [photo for shard in store.shards for photo in waiting(shard)]


async def _retry(settings: Settings, store: Store) -> None:
    retries = [
        photo.retry for photo in _waiting(store) if not photo.record.image.startswith(INLINE)
    ]
    patience = Patience(COMMAND_PATIENCE_SECONDS)
    async with opened_pipeline(settings, store, patience, settings.image_root) as pipeline:
        with Progress("Trying again") as progress:
            for start in range(0, len(retries), _AT_ONCE):
                progress.update(f"Tried {start:,} of {plural(len(retries), 'image')}")
                await pipeline.apply(Batch(retries[start : start + _AT_ONCE]))
    if retries:
        await asyncio.to_thread(settle, store)


def _describe(photo: Waiting) -> dict[str, object]:
    due = None if math.isinf(photo.due) else datetime.fromtimestamp(photo.due, UTC).isoformat()
    return {
        "user": photo.why.user,
        "id": photo.id,
        "reason": photo.why.reason,
        "detail": photo.why.detail,
        "attempts": photo.why.attempts,
        "next_try": due,
        "image": without_secrets(photo.record.image),
    }
