import asyncio
import sys
from pathlib import Path

import click
from msgspec.structs import asdict

from ....concepts.descriptions import describe
from ....concepts.events import Image
from ....concepts.recognition.recognizer import Question, Scorer
from ....events.parsing import InvalidEvent, parse_query
from ....files.backfill import beside
from ....files.reader import Files
from ....files.row import Reading, Row
from ....streams.images.pipeline import ImagePipeline
from ....streams.images.queries import BadPhoto, complete
from ...images import opened_pipeline
from ...output import note, print_json, print_table, printable
from ...photo import image_named, with_question
from ...settings import Group, Settings, json_flag, with_settings
from ...showing import answer_rows
from ...stores import published

_QUERIES_AT_ONCE = 16


@click.command(short_help="Say where a photo is, and what it would be tagged.")
@click.argument("photo", required=False)
@with_question
@click.option(
    "--file",
    type=click.Path(allow_dash=True, path_type=Path),
    help="Rows as for `ingest`, each with any of a position, an image, categories and tags.",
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
    question: Question,
    file: Path | None,
    scorer: Scorer,
    limit: int,
    as_json: bool,
) -> None:
    """Rank the concepts for any of a photo (a path or URL), a position, and tags typed so far.

    \b
    placegraph recognize IMG_0042.jpg
    placegraph recognize --lat 37.8278 --lon -122.4817 --tag bridge
    placegraph recognize --file queries.jsonl --json
    """
    if bool(file) == (photo is not None or bool(question.position or question.tags)) or (
        file and question.month
    ):
        raise click.UsageError(
            "Give any of a PHOTO, --lat and --lon, and --tag, with any --date; or else --file."
        )
    run = _Run(settings, scorer, limit, as_json)
    if file:
        sys.exit(0 if asyncio.run(run.answer_file(file)) else 1)
    asyncio.run(run.answer_one(photo, question, image_named(photo) if photo else None))


class _Run:
    def __init__(self, settings: Settings, scorer: Scorer, limit: int, as_json: bool) -> None:
        with published(settings) as (snapshot, reader):
            self._concepts, self._recognizer = snapshot.concepts, reader.recognizer(snapshot)
        self._top = snapshot.version.method.top_categories
        self._pipeline = opened_pipeline(settings, self._top, snapshot.version.model)
        self._scorer, self._limit, self._as_json = scorer, limit, as_json

    async def answer_one(self, name: str | None, question: Question, image: Image | None) -> None:
        async with self._pipeline as pipeline:
            self._print(name, await complete(pipeline, question, image))

    async def answer_file(self, file: Path) -> bool:
        """One answer for each row, in order. Returns whether all could be answered."""
        is_whole = True
        async with self._pipeline as pipeline:
            async for rows in Files([file], Reading(are_queries=True)).batches(_QUERIES_AT_ONCE):
                results = await asyncio.gather(*(self._complete(pipeline, row) for row in rows))
                for row, (name, question) in zip(rows, results, strict=True):
                    if isinstance(question, Question):
                        self._print(name, question, heading=name or row.where)
                        continue
                    is_whole = False
                    note(printable(f"{row.where}: {question}"))
                    if self._as_json:
                        print_json({"id": name, "here": [], "concepts": [], "error": question})
        return is_whole

    async def _complete(
        self, pipeline: ImagePipeline, row: Row
    ) -> tuple[str | None, Question | str]:
        name = None
        try:
            name, photo, image = parse_query(row.event(), self._top)
            return name, await complete(pipeline, Question.about(photo), beside(row.file, image))
        except (InvalidEvent, BadPhoto) as error:
            return name, str(error)

    def _print(self, name: str | None, question: Question, heading: str | None = None) -> None:
        found = self._recognizer.recognize(question, self._scorer, self._limit)
        if self._as_json:
            lat, lon = question.position or (None, None)
            asked = {"id": name, "lat": lat, "lon": lon, "categories": question.categories}
            print_json(asked | asdict(found))
            return
        if heading:
            click.echo(printable(f"\n{heading}"))
        if found.here:
            click.echo(f"Here: {describe(found.here[0], self._concepts)}\n")
        if found.concepts:
            print_table(answer_rows(found.concepts))
        else:
            click.echo("No concept matches.")
