"""What `recognize` and `suggest` share: a photo, a position and tags on the command line."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..concepts.events import Image
from ..concepts.recognition.recognizer import Question
from ..concepts.tags import normalize_tags
from ..inference.images.fetch import is_url


def with_question(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --lat, --lon and --tag, as its `question`."""

    @click.option("--lat", type=click.FloatRange(-90, 90), help="[default: from the photo's EXIF]")
    @click.option("--lon", type=click.FloatRange(-180, 180))
    @click.option("--tag", multiple=True, help="A tag that its owner has typed. Repeatable.")
    @functools.wraps(command)
    def run(lat: float | None, lon: float | None, tag: tuple[str, ...], **arguments: Any) -> None:
        if (lat is None) != (lon is None) or not all(math.isfinite(x or 0) for x in (lat, lon)):
            raise click.UsageError("Give both --lat and --lon, in degrees.")
        position = None if lat is None or lon is None else (lat, lon)
        command(question=Question(position, tags=normalize_tags(tag)), **arguments)

    return run


def image_named(photo: str) -> Image:
    return Image(photo if is_url(photo) else str(Path(photo).absolute()))
