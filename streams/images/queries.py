"""From a photo, a position or a row that names them, to what recognition needs."""

import asyncio
from typing import TypeVar

from ...concepts.errors import PlacegraphError
from ...concepts.events import Image, ImageFailure
from ...concepts.globe import Position
from ...concepts.recognition.recognizer import Question
from ...inference.images.memory import Share
from .pipeline import Classified, ImagePipeline

T = TypeVar("T")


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


async def complete(pipeline: ImagePipeline, question: Question, image: Image | None) -> Question:
    """Add what its image shows, if it needs that."""
    if image is None or question.categories:
        return question
    with pipeline.memory.share() as share:
        photo = await fetch_photo(pipeline, image, share)
        return await with_photo(question, photo, readable(await pipeline.classify(photo)))


async def with_photo(question: Question, photo: bytes, classified: Classified) -> Question:
    """A position that is not given comes from EXIF."""
    position = question.position or await asyncio.to_thread(_exif_position, photo)
    return Question(position, classified.categories, classified.signature, question.tags)


def _exif_position(photo: bytes) -> Position | None:
    try:
        from ...files.formats.metadata import read_position
    except ModuleNotFoundError:
        raise PlacegraphError(
            "Reading a photo's position needs Pillow: pip install '.[photos]' in a checkout."
        ) from None
    return read_position(photo)
