"""What `recognize` and `suggest` share: a photo, and what is known of it, on the command line."""

import functools
import math
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from ..concepts.events import Image, is_url
from ..concepts.globe import Position
from ..concepts.recognition.recognizer import Question
from ..concepts.tags import normalize_tags

DATE = click.DateTime(["%Y-%m-%d"])


def position_of(lat: float | None, lon: float | None) -> Position | None:
    if (lat is None) != (lon is None) or not all(math.isfinite(x or 0) for x in (lat, lon)):
        raise click.UsageError("Give both --lat and --lon, in degrees.")
    return None if lat is None or lon is None else (lat, lon)


def with_question(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --lat, --lon, --date and --tag, as its `question`."""

    @click.option("--lat", type=click.FloatRange(-90, 90), help="[default: from the photo's EXIF]")
    @click.option("--lon", type=click.FloatRange(-180, 180))
    @click.option("--date", type=DATE, help="Favour what is in season.  [default: from EXIF]")
    @click.option("--tag", multiple=True, help="A tag that its owner has typed. Repeatable.")
    @functools.wraps(command)
    def run(tag: tuple[str, ...], date: datetime | None, **arguments: Any) -> None:
        position = position_of(arguments.pop("lat"), arguments.pop("lon"))
        month = date.month if date else None
        command(question=Question(position, tags=normalize_tags(tag), month=month), **arguments)

    return run


def image_named(photo: str) -> Image:
    return Image(photo if is_url(photo) else str(Path(photo).absolute()))
