import asyncio
from itertools import count

import click
from msgspec.structs import astuple

from ....concepts import history
from ....concepts.errors import PlacegraphError
from ....concepts.events import Upload
from ....concepts.method import Method, make_method
from ....concepts.recognition.evaluation import PAPER_BANDWIDTHS_KM, Evaluation, Folds, TaggedPhoto
from ....concepts.recognition.evaluation import evaluate as evaluate_folds
from ....files.backfill import Backfill
from ....files.by_user import EventsByUser
from ....files.reader import Files
from ....refresh.on_disk import OnDisk
from ....streams.images.queries import BadPhoto
from ....streams.images.unstored import classified
from ...images import opened_pipeline
from ...output import Progress, note, print_json, print_table, printable
from ...rows import ROWS_A_BATCH, describe_progress, report_rejected, with_files
from ...settings import Group, Settings, json_flag, with_settings


@click.command(short_help="Measure recognition on files of uploads.")
@with_files
@click.option(
    "--paper-bandwidth",
    type=click.FloatRange(0, min_open=True),
    multiple=True,
    default=PAPER_BANDWIDTHS_KM,
    metavar="KM",
    help="Bandwidths to try for the paper's scorer. Repeatable.  [default: 0.001 to 3000]",
)
@json_flag
@with_settings(Group.MODEL, Group.IMAGES, Group.THRESHOLDS)
def evaluate(
    settings: Settings, files: Files, paper_bandwidth: tuple[float, ...], as_json: bool
) -> None:
    """Measure recognition on files of uploads, in five folds of users, beside baselines.

    It touches no store. The uploads wait in temporary files, under TMPDIR.

    \b
    placegraph evaluate uploads.jsonl.gz
    """
    method = make_method(settings.method)
    with Progress("Reading") as progress:
        folds = asyncio.run(_read(settings, files, method, progress))
        result = evaluate_folds(folds, method, paper_bandwidth, progress.update)
    if result is None:
        raise PlacegraphError("No held-out photo carries a concept. Evaluating takes more uploads.")
    if as_json:
        print_json(result)
    else:
        _print(result)


async def _read(settings: Settings, files: Files, method: Method, progress: Progress) -> Folds:
    events, folds = await _events(files, method, progress), Folds(OnDisk())
    tried = count(1)

    def on_tried(upload: Upload, error: BadPhoto | None) -> None:
        progress.update(f"Classifying image {next(tried):,}")
        if error:
            note(printable(f"{upload.id}: {error}"))

    async with opened_pipeline(settings, method.top_categories, None) as pipeline:
        for group in events.groups():
            uploads = sorted(history.live_uploads(group), key=lambda upload: upload.stamp)
            photos = await classified(pipeline, uploads, on_tried)
            folds.add(map(TaggedPhoto, (upload.user for upload in uploads), photos))
    return folds


async def _events(files: Files, method: Method, progress: Progress) -> EventsByUser:
    events, backfill = EventsByUser(), Backfill(method.top_categories, report_rejected)
    async for rows in files.batches(ROWS_A_BATCH):
        for _, event in backfill.parse(rows):
            events.add(event)
        progress.update(describe_progress(files, backfill.rows))
    return events


def _print(result: Evaluation) -> None:
    given = (
        "photo and position"
        if result.with_photos
        else "position only, as few photos have categories"
    )
    which = "A sample of" if result.is_sample else "All"
    labels = {"density": "density (default)"}
    click.echo(f"From {given}. {which} {result.photos:,} held-out photos:\n")
    cards = (
        (labels.get(name, name), *map(_figure, astuple(card)))
        for name, card in result.all_photos.items()
    )
    header = ("scorer", "top-1", "recall@5 by concept", "calibration error", "of the first 5")
    print_table([header, *cards])
    if result.paper_bandwidth_km is None:
        return
    click.echo(
        f"\nAs in the paper: only the {result.tests_a_fold:,.0f} photos a fold "
        "that carry one of its candidates.\n"
    )
    labels["paper"] = f"paper, at {result.paper_bandwidth_km:g} km"
    rows = (
        (labels.get(name, name), _figure(one.top1), _figure(one.recall_at_10))
        for name, one in result.figures.items()
    )
    print_table([("scorer", "top-1", "recall@10"), *rows])
    paper = result.figures["paper"]
    if paper.concepts_recalled is not None:
        click.echo(
            f"\nOf the concepts with five test photos, the paper's scorer recalls "
            f"{paper.concepts_recalled:.0%} in over half of them,\n"
            f"and gives {paper.concepts_ranked_in_20:.0%} a median rank within 20."
        )


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
