import asyncio
import sys
from pathlib import Path

import click

from ....concepts.globe import Position
from ....concepts.recognition.recognizer import Answer, Recognizer, Scorer
from ....events.parsing import InvalidEvent, parse_query
from ....files.reader import Files
from ....files.row import Reading, Row
from ....state.graph.public import Snapshot
from ....streams.images.pipeline import ImagePipeline
from ....streams.images.queries import BadPhoto, Query, complete
from ....streams.ingest import beside
from ...images import opened_pipeline
from ...output import describe_metres, note, print_json, print_table, printable
from ...photo import image_named, with_position
from ...settings import Group, Settings, json_flag, with_settings
from ...stores import published_snapshot

_QUERIES_AT_ONCE = 16


@click.command(short_help="Rank the concepts for a photo or a position.")
@click.argument("photo", required=False)
@with_position
@click.option(
    "--file",
    type=click.Path(allow_dash=True, path_type=Path),
    help="Rows as for `ingest`, each with a position, an image or categories. Tags are not read.",
)
@click.option(
    "--scorer", type=click.Choice(["density", "paper"]), default="density", show_default=True
)
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True)
@json_flag
@with_settings(Group.MODEL, Group.IMAGES)
def recognize(
    settings: Settings,
    photo: str | None,
    position: Position | None,
    file: Path | None,
    scorer: Scorer,
    limit: int,
    as_json: bool,
) -> None:
    """Rank the concepts for a photo (a path or URL), a position, or both.

    \b
    placegraph recognize IMG_0042.jpg
    placegraph recognize --lat 37.8278 --lon -122.4817
    placegraph recognize --file queries.jsonl --json
    """
    if bool(file) == (photo is not None or position is not None):
        raise click.UsageError("Give a PHOTO, or --lat and --lon, or both; or else --file.")
    run = _Run(settings, published_snapshot(settings), scorer, limit, as_json)
    if file:
        sys.exit(0 if asyncio.run(run.answer_file(file)) else 1)
    image = image_named(photo) if photo else None
    asyncio.run(run.answer_one(photo, Query((), position, image)))


class _Run:
    def __init__(
        self, settings: Settings, snapshot: Snapshot, scorer: Scorer, limit: int, as_json: bool
    ) -> None:
        self._recognizer = Recognizer(snapshot.concepts, snapshot.version.method)
        self._top = snapshot.version.method.top_categories
        self._pipeline = opened_pipeline(settings, self._top, snapshot.version.model)
        self._scorer, self._limit, self._as_json = scorer, limit, as_json

    async def answer_one(self, name: str | None, query: Query) -> None:
        async with self._pipeline as pipeline:
            self._print(name, await complete(pipeline, query))

    async def answer_file(self, file: Path) -> bool:
        """One answer for each row, in order. Returns whether all could be answered."""
        is_whole = True
        async with self._pipeline as pipeline:
            async for rows in Files([file], Reading(are_queries=True)).batches(_QUERIES_AT_ONCE):
                results = await asyncio.gather(*(self._complete(pipeline, row) for row in rows))
                for row, (name, query) in zip(rows, results, strict=True):
                    if isinstance(query, Query):
                        self._print(name, query, heading=name or row.where)
                        continue
                    is_whole = False
                    note(printable(f"{row.where}: {query}"))
                    if self._as_json:
                        print_json({"id": name, "concepts": [], "error": query})
        return is_whole

    async def _complete(self, pipeline: ImagePipeline, row: Row) -> tuple[str | None, Query | str]:
        name = None
        try:
            name, categories, position, image = parse_query(row.event(), self._top)
            return name, await complete(
                pipeline, Query(categories, position, beside(row.file, image))
            )
        except (InvalidEvent, BadPhoto) as error:
            return name, str(error)

    def _print(self, name: str | None, query: Query, heading: str | None = None) -> None:
        answers = self._recognizer.recognize(
            query.categories, query.position, self._scorer, self._limit
        )
        if self._as_json:
            lat, lon = query.position or (None, None)
            print_json(
                {
                    "id": name,
                    "lat": lat,
                    "lon": lon,
                    "categories": query.categories,
                    "concepts": answers,
                }
            )
            return
        if heading:
            click.echo(printable(f"\n{heading}"))
        if answers:
            print_table(
                [
                    ("concept", "score", "visual", "location", "place", "looks like"),
                    *map(_cells, answers),
                ]
            )
        else:
            click.echo("No concept matches.")


def _cells(answer: Answer) -> tuple[str, ...]:
    terms = (
        "" if term is None else f"{term:.3g}"
        for term in (answer.score, answer.visual, answer.location)
    )
    place = f"{answer.place.lat:.4f}, {answer.place.lon:.4f}" if answer.place else ""
    away = "" if answer.distance_m is None else f" ({describe_metres(answer.distance_m)} away)"
    return (answer.tag, *terms, place + away, answer.representative or "")
