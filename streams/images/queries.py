"""From a photo, a position or a row that names them, to what recognition needs."""

import asyncio
from typing import NamedTuple, TypeVar

from ...concepts.errors import PlacegraphError
from ...concepts.events import Categories, Image, ImageFailure
from ...concepts.globe import Position
from ...inference.images.memory import Share
from .pipeline import Classified, ImagePipeline

T = TypeVar("T")


class Query(NamedTuple):
    categories: Categories = ()
    position: Position | None = None
    image: Image | None = None


class BadPhoto(PlacegraphError):
    pass


def readable(result: T | ImageFailure) -> T:
    if isinstance(result, ImageFailure):
        raise BadPhoto(f"The photo cannot be read: {result.detail}.")
    return result


async def fetch_photo(pipeline: ImagePipeline, image: Image, share: Share) -> bytes:
    data = await pipeline.fetch(image, share)
    if isinstance(data, ImageFailure):
        raise BadPhoto(f"The photo cannot be had: {data.detail}.")
    return data


async def complete(pipeline: ImagePipeline, query: Query) -> Query:
    """Fill in its categories from its image, if it needs that."""
    if query.image is None or query.categories:
        return query
    with pipeline.memory.share() as share:
        photo = await fetch_photo(pipeline, query.image, share)
        return await query_for(photo, readable(await pipeline.classify(photo)), query.position)


async def query_for(photo: bytes, classified: Classified, position: Position | None) -> Query:
    """A position that is not given comes from EXIF."""
    return Query(classified.categories, position or await asyncio.to_thread(_exif_position, photo))


def _exif_position(photo: bytes) -> Position | None:
    try:
        from ...files.formats.metadata import read_position
    except ModuleNotFoundError:
        raise PlacegraphError(
            "Reading a photo's position needs Pillow: pip install '.[photos]' in a checkout."
        ) from None
    return read_position(photo)
