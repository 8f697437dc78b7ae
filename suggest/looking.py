"""Describing a photo that somebody has asked about."""

import asyncio

from ..concepts.events import ImageFailure
from ..streams.queries import Eyes, unreadable
from .description import Description, describe


async def describe_with(eyes: Eyes, image: bytes) -> Description:
    description = await asyncio.to_thread(describe, image, await eyes.embed(image))
    if isinstance(description, ImageFailure):
        raise unreadable(description)
    return description
