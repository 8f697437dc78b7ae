"""From a photo, a position or a row that names them, to what recognition needs."""

import asyncio
import time
from typing import TypeVar

from ...concepts.errors import PlacegraphError
from ...concepts.events import Image, ImageFailure
from ...concepts.globe import Position
from ...concepts.recognition.recognizer import Question
from ...concepts.time.days import month_of
from ...events.times import NEVER, photo_time
from ...inference.images.memory import Share
from .pipeline import Classified, ImagePipeline

T = TypeVar("T")


class BadPhoto(PlacegraphError):
    def __init__(self, verb: str, failure: ImageFailure) -> None:
        super().__init__(f"The photo cannot be {verb}: {failure.detail}.")
        self.failure = failure


def readable(result: T | ImageFailure) -> T:
    if isinstance(result, ImageFailure):
        raise BadPhoto("read", result)
    return result


async def fetch_photo(pipeline: ImagePipeline, image: Image, share: Share) -> bytes:
    data = await pipeline.fetch(image, share)
    if isinstance(data, ImageFailure):
        raise BadPhoto("had", data)
    return data


async def complete(pipeline: ImagePipeline, question: Question, image: Image | None) -> Question:
    """Add what its image shows, if it needs that."""
    if image is None or question.categories:
        return question
    with pipeline.memory.share() as share:
        photo = await fetch_photo(pipeline, image, share)
        return await with_photo(question, photo, readable(await pipeline.classify(photo)))


async def with_photo(question: Question, photo: bytes, classified: Classified) -> Question:
    """A position or a month that is not given comes from EXIF."""
    position, month = await asyncio.to_thread(_from_exif, photo, is_needed=not question.position)
    return question._replace(
        position=question.position or position,
        categories=classified.categories,
        signature=classified.signature,
        month=question.month or month,
    )


def _from_exif(photo: bytes, is_needed: bool) -> tuple[Position | None, int | None]:
    try:
        from ...files.formats.metadata import read_where_and_when
    except ModuleNotFoundError:
        if not is_needed:
            return None, None
        raise PlacegraphError(
            "Reading a photo's position needs Pillow: pip install '.[photos]' in a checkout."
        ) from None
    position, taken = read_where_and_when(photo)
    return position, month_of((photo_time(taken, int(time.time())) or NEVER).day)
