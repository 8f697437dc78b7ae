import asyncio
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import click

from ...concepts.errors import PlacegraphError
from ...concepts.events import ImageFailure, Look
from ...state.order import Outcome
from ...state.store import Store
from ...streams.events import InvalidEvent, parse_time
from ...streams.files.reader import Files
from ...streams.ingest import Ingest
from ...streams.patience import Patience
from ...streams.refresh_loop import settle
from ...streams.status import read_status
from ..output import Progress, note, plural, print_json
from ..rows import ROWS_A_BATCH, describe_progress, report_rejected, with_files
from ..settings import Group, Settings, json_flag, with_settings
from ..wiring import COMMAND_PATIENCE_SECONDS, attach_learner, opened_pipeline, opened_store
from .status import describe_graph


@click.command()
@with_files
@click.option(
    "--as-of",
    metavar="TIME",
    envvar="PLACEGRAPH_AS_OF",
    help="The time of rows that have no `updated`: RFC 3339 with a zone, or Unix seconds.",
)
@json_flag
@with_settings(Group.MODEL, Group.IMAGES, Group.NEW_STORE, Group.THRESHOLDS, Group.LEARNING)
def ingest(settings: Settings, files: Files, as_of: str | None, as_json: bool) -> None:
    """Apply files of events without Kafka, and publish the graph.

    A FILE is JSON Lines, JSON, CSV, TSV, YFCC100M or Parquet, compressed or not; a folder of
    photos; or - for standard input. A bad row is reported and the rest goes in. Running it again
    is safe, and classifies no image twice.

    \b
    placegraph ingest uploads.jsonl.gz
    placegraph ingest export.csv --column user=Fotograf --encoding cp1252
    placegraph ingest ~/Pictures --user ana --model timm/resnet50.a1_in1k
    """
    try:
        date = parse_time(as_of) if as_of else None
    except InvalidEvent as error:
        raise PlacegraphError(f"--as-of: {error}") from None
    with opened_store(settings, create=True) as store:
        summary = ingest_files(settings, store, files, date)
        status = read_status(store)
    if as_json:
        print_json(summary | {"graph": status})
    else:
        _print_summary(summary)
        click.echo(describe_graph(status))
    if summary["rejected"] == summary["rows"] > 0:
        sys.exit(1)


def ingest_files(
    settings: Settings, store: Store, files: Files, as_of: int | None = None
) -> dict[str, int]:
    """Apply the files and settle the graph. Returns what became of the rows."""
    try:
        with Progress("Reading") as progress:
            summary = asyncio.run(_apply(settings, store, files, as_of, progress))
            progress.update(f"{plural(summary['rows'], 'row')} are in. Publishing the graph")
            settle(store)
            if settings.suggest:
                summary["examples"] = asyncio.run(_learn(settings, store, progress))
                settle(store)  # learning may be the first use of the model, which a version names
    except (KeyboardInterrupt, PlacegraphError):
        note("Stopped. Rows applied so far are kept: run it again to finish and publish.")
        raise
    return summary


async def _apply(
    settings: Settings, store: Store, files: Files, as_of: int | None, progress: Progress
) -> dict[str, int]:
    images: Counter[bool] = Counter()

    def show_progress(look: Look | None = None) -> None:
        if look is not None:
            images[isinstance(look, ImageFailure)] += 1
        looked = f", {plural(images.total(), 'image')}" if images else ""
        progress.update(describe_progress(files, run.rows) + looked)

    # The operator chose the file, so its paths may lead anywhere.
    patience = Patience(COMMAND_PATIENCE_SECONDS)
    async with opened_pipeline(settings, store, patience, image_root=Path("/")) as pipeline:
        pipeline.looker.on_look = show_progress
        attach_learner(settings, pipeline, patience)
        run = Ingest(pipeline, report_rejected, as_of)
        async for rows in files.batches(ROWS_A_BATCH):
            await run.apply(rows)
            show_progress()
    outcomes = run.outcomes
    return {
        "rows": run.rows,
        "applied": sum(outcomes[o] for o in (Outcome.UPLOADED, Outcome.DELETED, Outcome.ERASED)),
        **{outcome.value: outcomes[outcome] for outcome in Outcome},
        "rejected": run.rejected,
        "images_classified": images[False],
        "images_failed": images[True],
    }


async def _learn(settings: Settings, store: Store, progress: Progress) -> int:
    patience, described = Patience(COMMAND_PATIENCE_SECONDS), count(1)
    async with opened_pipeline(settings, store, patience, image_root=Path("/")) as pipeline:
        learner = attach_learner(settings, pipeline, patience)
        assert learner is not None
        learner.opens_stream_paths = False
        learner.on_example = lambda: progress.update(f"Learning from example {next(described):,}")
        return await learner.learn()


def _print_summary(summary: dict[str, int]) -> None:
    click.echo(
        "{}: {applied:,} applied, {skipped:,} skipped (no position or no tags), "
        "{rejected:,} rejected.".format(plural(summary["rows"], "row"), **summary)
    )
    for key, text in {
        "outdated": "Left out, as the store has something newer: {:,}.",
        "withheld": "Left out, as deleted or erased earlier: {:,}. These rows have no `updated`; "
        "if they really are newer, date them with --as-of TIME.",
        "images_classified": "Images classified: {:,}.",
        "images_failed": "Images that could not be had: {:,}. Their photos count for place and "
        "tags; `placegraph unclassified` lists them.",
    }.items():
        if summary[key]:
            click.echo(text.format(summary[key]))
    if "examples" in summary:
        click.echo(f"Example photos kept for suggestions: {summary['examples']:,}.")
