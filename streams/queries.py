"""From a photo, a position or a row that names them, to what recognition needs."""

import asyncio
from typing import NamedTuple

from ..concepts.errors import PlacegraphError
from ..concepts.events import Image, ImageFailure
from ..concepts.globe import Position
from ..inference.classifier import Classifier, FeatureMap
from ..inference.fetch import Fetcher
from .images import check_model


class Query(NamedTuple):
    categories: tuple[int, ...] = ()
    position: Position | None = None
    image: Image | None = None


class BadPhoto(PlacegraphError):
    pass


def unreadable(failure: ImageFailure) -> BadPhoto:
    return BadPhoto(f"The photo cannot be read: {failure.detail}.")


class Eyes:
    """Classifies with the store's model: another's categories would not match the features."""

    def __init__(
        self, fetcher: Fetcher, classifier: Classifier, top: int, model: str | None
    ) -> None:
        self._fetcher = fetcher
        self._classifier = classifier
        self._top = top
        self._model = model

    async def complete(self, query: Query) -> Query:
        if query.image is None or query.categories:
            return query
        return await self.look(await self.fetch(query.image), query.position)

    async def fetch(self, image: Image) -> bytes:
        data = await self._fetcher.fetch(image)
        if isinstance(data, ImageFailure):
            raise BadPhoto(f"The photo cannot be had: {data.detail}.")
        return data

    async def model(self) -> str:
        """The store's, or else the one that the classifier turns out to have."""
        return self._model or (await self._classifier.classify([b""], 1)).model

    async def embed(self, photo: bytes) -> FeatureMap | ImageFailure:
        model, features = await self._classifier.embed(photo)
        check_model(model, self._model)
        return features

    async def look(self, photo: bytes, position: Position | None) -> Query:
        """A position that is not given comes from EXIF."""
        answer = await self._classifier.classify([photo], self._top)
        check_model(answer.model, self._model)
        (look,) = answer.looks
        if isinstance(look, ImageFailure):
            raise unreadable(look)
        return Query(look, position or await asyncio.to_thread(exif_position, photo))


def exif_position(photo: bytes) -> Position | None:
    try:
        from ..inference.metadata import read_position
    except ModuleNotFoundError:
        raise PlacegraphError(
            "Reading a photo's position needs Pillow: pip install '.[photos]' in a checkout."
        ) from None
    return read_position(photo)
