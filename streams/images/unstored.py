"""Classifying the images of uploads that are in no store."""

import asyncio
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ...concepts.events import Photo, Upload
from ...concepts.recognition.recognizer import Question
from .pipeline import ImagePipeline
from .queries import BadPhoto, complete

_IMAGES_AT_ONCE = 16


async def classified(
    pipeline: ImagePipeline,
    uploads: Sequence[Upload],
    on_tried: Callable[[Upload, BadPhoto | None], None],
) -> list[Photo]:
    """The photo of each of these live uploads. One whose image fails stays as it was."""
    photos = [upload.photo for upload in uploads if upload.photo]
    unseen = (n for n, upload in enumerate(uploads) if upload.image and not photos[n].categories)

    async def classify() -> None:
        for number in unseen:
            upload, photo = uploads[number], photos[number]
            try:
                seen = await complete(pipeline, Question(photo.degrees), upload.image)
            except BadPhoto as error:
                on_tried(upload, error)
                continue
            photos[number] = replace(photo, categories=seen.categories, signature=seen.signature)
            on_tried(upload, None)

    await asyncio.gather(*(classify() for _ in range(_IMAGES_AT_ONCE)))
    return photos
