import asyncio
from contextlib import ExitStack
from typing import TYPE_CHECKING

import click

from ....concepts.method import Method
from ....concepts.recognition.recognizer import Question
from ....inference.images.memory import Memory
from ....state.store import Store
from ....streams.images.queries import fetch_photo
from ...images import opened_pipeline, suggestion_service
from ...output import print_json, print_table
from ...photo import image_named, with_question
from ...settings import Group, Settings, json_flag, with_settings
from ...stores import opened_store

if TYPE_CHECKING:
    from ....suggest.suggester import Suggestions


@click.command(short_help="Suggest tags for a photo, with or without a position.")
@click.argument("photo")
@with_question
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True)
@json_flag
@with_settings(Group.MODEL, Group.IMAGES, Group.SUGGESTIONS)
def suggest(settings: Settings, photo: str, question: Question, limit: int, as_json: bool) -> None:
    """Suggest tags for a photo (a path or URL), and say where each came from.

    They are learnt by `ingest` and the workers when PLACEGRAPH_SUGGEST=1 is set.

    \b
    placegraph suggest IMG_0042.jpg
    placegraph suggest IMG_0042.jpg --landmarks landmarks/ --json
    """
    with ExitStack() as stack:
        needs_store = settings.landmarks is None or settings.has_store
        store = stack.enter_context(opened_store(settings)) if needs_store else None
        answer = asyncio.run(_answer(settings, store, photo, question, limit))
    if as_json:
        print_json(answer)
        return
    if answer.tags:
        rows = ((one.tag, f"{one.score:.2f}", one.source) for one in answer.tags)
        print_table([("tag", "score", "source"), *rows])
    else:
        click.echo("No tag to suggest.")
    if answer.new_landmark:
        click.echo("\nIf this shows a landmark, it is a new landmark.")


async def _answer(
    settings: Settings, store: Store | None, photo: str, question: Question, limit: int
) -> "Suggestions":
    top = (store.method if store else Method()).top_categories
    async with opened_pipeline(settings, top, store.model() if store else None) as pipeline:
        image = await fetch_photo(pipeline, image_named(photo), Memory().share())
        service = await suggestion_service(settings, store, pipeline)
        return await service.answer(pipeline, image, question, limit)
