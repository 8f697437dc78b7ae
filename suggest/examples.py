"""The photos that suggestions learn from, as they are attached in the store."""

import msgspec
from msgspec import Struct

from ..state.keys import PhotoKey
from ..state.photos.attachments import Attachments
from ..state.photos.records import StoredPhoto, split_tags
from ..state.store import Store
from ..streams.images.pipeline import Classified
from .pixels.description import Description, describe

EXAMPLES = "examples"


class Example(Struct, frozen=True, array_like=True, gc=False):
    tags: tuple[str, ...]
    categories: tuple[int, ...]
    model: str
    description: bytes
    """As pixels/description.py packs it."""


decode_example = msgspec.msgpack.Decoder(Example).decode


class Describer:
    """Makes an Example of each photo that the image stage gives it, and attaches that."""

    def __init__(self, store: Store, kind: str) -> None:
        self.kept = Attachments(store, kind)

    def take(self, photo: StoredPhoto, image: bytes, classified: Classified) -> None:
        if isinstance(made := describe(image, classified.features), Description):
            tags, categories = split_tags(photo.record.tags), photo.record.categories
            example = Example(tags, categories, classified.model, made.pack())
            self.kept.put(photo, msgspec.msgpack.encode(example))


def read_examples(store: Store) -> dict[PhotoKey, Example]:
    return {key: decode_example(value) for key, value in Attachments(store, EXAMPLES).items()}
