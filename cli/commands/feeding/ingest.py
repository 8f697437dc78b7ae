import asyncio
import sys
from collections import Counter
from itertools import count

import click

from ....concepts.errors import PlacegraphError
from ....concepts.events import ImageFailure
from ....files.reader import Files
from ....monitor.outages import COMMAND_OUTAGE_SECONDS, OutageWaiter
from ....monitor.status import read_status
from ....refresh.settling import settle
from ....state.photos.expiry import expire
from ....state.photos.order import Outcome
from ....state.store import Store
from ....streams.ingest import Ingest
from ...changing import changed_store
from ...images import attach_learner, opened_image_stage
from ...output import Progress, note, plural, print_json
from ...roads import attach_reporter, check_roads, report_reader
from ...rows import (
    LACKING,
    ROWS_A_BATCH,
    describe_progress,
    report_rejected,
    with_as_of,
    with_files,
)
from ...settings import Group, Settings, json_flag, with_settings
from ..running.status import describe_graph


@click.command()
@with_files
@with_as_of
@json_flag
@with_settings(
    Group.MODEL,
    Group.IMAGES,
    Group.NEW_STORE,
    Group.THRESHOLDS,
    Group.LEARNING,
    Group.ROADS,
    Group.FLOODS,
    Group.KAFKA,
)
def ingest(settings: Settings, files: Files, as_of: int | None, as_json: bool) -> None:
    """Apply files of events without Kafka, and publish the graph.

    A FILE is JSON Lines, JSON, CSV, TSV, YFCC100M or Parquet, compressed or not; a folder of
    photos; or - for standard input. A bad row is reported and the rest goes in. Running it again
    is safe, and classifies no image twice. A row without `updated` never overrides the stream.

    \b
    placegraph ingest uploads.jsonl.gz
    placegraph ingest export.csv --column user=Fotograf --encoding cp1252
    placegraph ingest ~/Pictures --user ana --model timm/resnet50.a1_in1k
    """
    check_roads(settings)
    with changed_store(settings, create=True) as store:
        summary = ingest_files(settings, store, files, as_of)
        status = read_status(store)
    if as_json:
        print_json(summary | {"graph": status})
    else:
        _print_summary(summary)
        click.echo(describe_graph(status))
    if status.problem:
        note(status.problem)
    if summary["unapplied"]:
        raise PlacegraphError(
            f"{plural(summary['unapplied'], 'removal')} could not apply for want of a date, and "
            "those photos are still live. Date the file with --as-of TIME, or erase a user as of "
            "now with `placegraph erase USER`."
        )
    if summary["rejected"] == summary["rows"] > 0:
        sys.exit(1)


def ingest_files(
    settings: Settings, store: Store, files: Files, as_of: int | None = None
) -> dict[str, int]:
    """Apply the files and settle the graph. Returns what became of the rows."""
    try:
        with Progress("Reading") as progress:
            expire(store)
            summary = asyncio.run(_apply(settings, store, files, as_of, progress))
            progress.update(f"{plural(summary['rows'], 'row')} are in. Publishing the graph")
            settle(store)
            if settings.suggest:
                summary["examples"] = asyncio.run(_learn(settings, store, progress))
                settle(store)  # learning may be the first use of the model, which a version names
            if settings.roads:
                progress.update("Judging the uploads in floods")
                summary["road_reports"] = asyncio.run(_report_roads(settings, store))
    except (KeyboardInterrupt, PlacegraphError):
        note("Stopped. Rows applied so far are kept: run it again to finish and publish.")
        raise
    return summary


async def _apply(
    settings: Settings, store: Store, files: Files, as_of: int | None, progress: Progress
) -> dict[str, int]:
    images: Counter[bool] = Counter()

    def show_progress() -> None:
        tried = f", {plural(images.total(), 'image')}" if images else ""
        progress.update(describe_progress(files, run.backfill.rows) + tried)

    def count_image(failure: ImageFailure | None) -> None:
        images[failure is not None] += 1
        show_progress()

    waiter = OutageWaiter(COMMAND_OUTAGE_SECONDS)
    async with opened_image_stage(settings, store, waiter, for_ingest=True) as stage:
        attach_learner(settings, stage, waiter)
        attach_reporter(settings, stage, waiter)
        run = Ingest(stage, waiter, report_rejected, as_of, keeps_text=settings.roads)
        run.on_batch, stage.on_result = show_progress, count_image
        await run.run(files.batches(ROWS_A_BATCH))
    outcomes = run.outcomes
    return {
        "rows": run.backfill.rows,
        "applied": sum(outcomes[o] for o in (Outcome.UPLOADED, Outcome.DELETED, Outcome.ERASED)),
        **{outcome.value: outcomes[outcome] for outcome in Outcome},
        "rejected": run.backfill.rejected,
        **{what: run.backfill.lacking[what] for what in LACKING},
        "images_classified": images[False],
        "images_failed": images[True],
    }


async def _learn(settings: Settings, store: Store, progress: Progress) -> int:
    waiter, described = OutageWaiter(COMMAND_OUTAGE_SECONDS), count(1)
    async with opened_image_stage(settings, store, waiter, for_ingest=True) as stage:
        learner = attach_learner(settings, stage, waiter)
        assert learner is not None
        stage.on_result = lambda _: progress.update(f"Learning from example {next(described):,}")
        return await learner.learn()


async def _report_roads(settings: Settings, store: Store) -> int:
    waiter = OutageWaiter(COMMAND_OUTAGE_SECONDS)
    async with opened_image_stage(settings, store, waiter, for_ingest=True) as stage:
        reporter = attach_reporter(settings, stage, waiter)
        assert reporter is not None
        await reporter.catch_up()
    return len(report_reader(store.connection, store.prefix)()["features"])


def _print_summary(summary: dict[str, int]) -> None:
    click.echo(
        "{}: {applied:,} applied, {skipped:,} skipped (no position or no tags), "
        "{rejected:,} rejected.".format(plural(summary["rows"], "row"), **summary)
    )
    for key, text in {
        "outdated": "Left out, as the store has something newer: {:,}.",
        "withheld": "Left out, as they may have been deleted or erased: {:,}. These rows have no "
        "`updated`; if they really are newer, date them with --as-of TIME.",
        "expired": "Left out, as older than --retention-days: {:,}.",
        **LACKING,
        "images_classified": "Images classified: {:,}.",
        "images_failed": "Images that could not be had: {:,}. Their photos count for place and "
        "tags; `placegraph unclassified` lists them.",
    }.items():
        if summary[key]:
            click.echo(text.format(summary[key]))
    if "examples" in summary:
        click.echo(f"Example photos kept for suggestions: {summary['examples']:,}.")
    if "road_reports" in summary:
        click.echo(
            f"Road reports, from uploads of the last --roads-hours: {summary['road_reports']:,}. "
            "`placegraph roads reports` prints them."
        )
