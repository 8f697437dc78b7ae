import asyncio
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ....concepts.errors import PlacegraphError
from ....concepts.events import Image, ImageFailure
from ....concepts.tags import normalize_tags
from ....inference.images.fetch import Fetcher, without_secrets
from ....inference.images.memory import Memory
from ....roads.index import check_index, read_index
from ....roads.learnt import Learnt, Method, read_learnt, save_learnt
from ....state.connection import Connection
from ....state.facts import Facts
from ....state.keys import GraphKeys
from ...images import fetch_policy
from ...output import Progress, note, plural, print_json, printable
from ...photo import image_named
from ...roads import report_reader, require_the_extra
from ...settings import Group, Settings, json_flag, with_settings
from ...stores import store_url

if TYPE_CHECKING:
    import PIL.Image


@click.group(short_help="Tell from photos of a flood which roads can be passed.")
def roads() -> None:
    """Tell from photos of a flood which roads can be passed. It is no safety advice.

    Workers and `ingest` report on uploads when they are given --roads.
    """


@roads.command(short_help="Say whether each photo shows a road, and one that can be passed.")
@click.argument("photos", nargs=-1, required=True, metavar="PHOTO...")
@click.option("--tag", multiple=True, help="A tag that goes with the photos. Repeatable.")
@click.option("--text", default="", help="A caption that goes with the photos.")
@click.option(
    "--method",
    type=click.Choice(Method, case_sensitive=False),
    help="The last four are the paper's runs.  [default: the one that was learnt for]",
)
@json_flag
@with_settings(Group.IMAGES)
def judge(
    settings: Settings,
    photos: tuple[str, ...],
    tag: tuple[str, ...],
    text: str,
    method: Method | None,
    as_json: bool,
) -> None:
    """Say whether each photo (a path or URL) shows a road, and if that can be passed.

    It needs no store and no training, and uses what `roads learn` left if there is any.
    A photo that cannot be read is named, the rest are judged, and the exit code is 1.

    \b
    placegraph roads judge IMG_0042.jpg IMG_0043.jpg --json
    """
    require_the_extra()
    from ....roads.judge import Judge
    from ....roads.photos.networks import Networks

    judge, has_failed = Judge(Networks(), _learnt(settings), method), False
    with _picture_reader(settings) as read:
        for photo in photos:
            name, picture = without_secrets(photo), read(image_named(photo))
            if isinstance(picture, ImageFailure):
                note(f"Error: {printable(name)} cannot be read: {picture.detail}.")
                has_failed = True
                continue
            verdict = judge(picture, normalize_tags(tag), text)
            answer = {
                "image": click.format_filename(name),
                "evidence": verdict.evidence,
                "passable": verdict.passable,
                "probability": round(verdict.probability, 3),
                "reason": verdict.reason,
            }
            if as_json:
                print_json(answer)
            else:
                line = f"{name}  {verdict.guess} ({verdict.probability:.2f}): {verdict.reason}"
                click.echo(printable(line))
    sys.exit(int(has_failed))


@roads.command(short_help="Improve the judge from your own labelled photos.")
@click.argument(
    "index", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option(
    "--method",
    type=click.Choice([method for method in Method if method is not Method.TEXT], False),
    default=Method.DEFAULT,
    help="What `judge` and the workers use from now on. The last three are the paper's runs.",
)
@json_flag
@with_settings(Group.IMAGES)
def learn(settings: Settings, index: Path, method: Method, as_json: bool) -> None:
    """Learn from JSON Lines of {"image", "evidence", "passable"}, in place of earlier learning.

    `evidence` says whether the photo shows if a road can be passed. A relative path starts at the
    index's folder. The result goes to the store's Redis, where `judge` and the workers find it.

    \b
    placegraph roads learn labels.jsonl
    """
    require_the_extra()
    rows = read_index(index)
    check_index(rows)
    with _facts(settings, create=True) as facts, _picture_reader(settings) as read:
        facts.chosen()  # a Redis that cannot be reached is reported before the work
        from ....roads import learning
        from ....roads.photos.networks import Networks

        networks, samples = Networks(), []
        with Progress("Loading the network") as progress:
            for number, row in enumerate(rows, 1):
                if isinstance(picture := read(row.image), ImageFailure):
                    raise PlacegraphError(
                        f"{row.where}: its image cannot be read: {picture.detail}."
                    )
                samples.append(learning.sample_of(networks, picture, row.passable, method))
                progress.update(f"{number:,} of {len(rows):,} photos")
        save_learnt(facts, learning.learn(samples, method))
    labels = Counter(row.passable for row in rows)
    counts = {"passable": labels[True], "not_passable": labels[False], "no_evidence": labels[None]}
    if as_json:
        print_json({"photos": len(rows), **counts, "method": method})
    else:
        kinds = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
        click.echo(f"Learnt from {plural(len(rows), 'photo')}: {kinds}.")


@roads.command()
@with_settings()
def forget(settings: Settings) -> None:
    """Go back to judging with no training."""
    if _learnt(settings) is None:
        click.echo("Nothing is learnt.")
        return
    with _facts(settings) as facts:
        save_learnt(facts, None)
    click.echo("Roads are now judged with no training.")


@roads.command()
@with_settings()
def reports(settings: Settings) -> None:
    """Print the current reports as GeoJSON."""
    with store_url(settings) as url, closing(Connection(url)) as connection:
        print_json(report_reader(connection, settings.prefix)())


def _learnt(settings: Settings) -> Learnt | None:
    if not settings.has_store:
        return None
    with _facts(settings) as facts:
        return read_learnt(facts)


@contextmanager
def _facts(settings: Settings, create: bool = False) -> Iterator[Facts]:
    """No store is made, since that would fix settings which are `ingest`'s or a worker's."""
    with store_url(settings, create) as url, closing(Connection(url)) as connection:
        yield Facts(connection, GraphKeys(settings.prefix))


@contextmanager
def _picture_reader(
    settings: Settings,
) -> Iterator[Callable[[Image], "PIL.Image.Image | ImageFailure"]]:
    from ....roads.photos.networks import picture_of

    def read(image: Image) -> "PIL.Image.Image | ImageFailure":
        data = runner.run(fetcher.fetch(image, Memory().share()))
        return data if isinstance(data, ImageFailure) else picture_of(data)

    async def make_fetcher() -> Fetcher:  # it needs a running loop
        return Fetcher(fetch_policy(settings, Path("/")))

    with asyncio.Runner() as runner:
        fetcher = runner.run(make_fetcher())
        try:
            yield read
        finally:
            runner.run(fetcher.close())
