"""What `recognize` and `suggest` share: a photo and a position on the command line."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..concepts.events import Image
from ..inference.images.fetch import is_url


def with_position(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --lat and --lon, as its `position`."""

    @click.option("--lat", type=click.FloatRange(-90, 90), help="[default: from the photo's EXIF]")
    @click.option("--lon", type=click.FloatRange(-180, 180))
    @functools.wraps(command)
    def run(lat: float | None, lon: float | None, **arguments: Any) -> None:
        if (lat is None) != (lon is None) or not all(math.isfinite(x or 0) for x in (lat, lon)):
            raise click.UsageError("Give both --lat and --lon, in degrees.")
        command(position=None if lat is None else (lat, lon), **arguments)

    return run


def image_named(photo: str) -> Image:
    return Image(photo if is_url(photo) else str(Path(photo).absolute()))
