"""What is stored of one photo.

Records are msgpack arrays, so the order of their fields is part of the store's format.
"""

from collections.abc import Callable
from sys import intern
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ...concepts.events import Photo, Stamp
from ..keys import PhotoKey

PHOTO_FIELD_PREFIX = "#"

# Which undated rows may bring back what a tombstone stands for. Any other value is
# the one run of `ingest` whose own later rows may.
NO_RUN = 0
ANY_RUN = -1


def split_tags(text: str) -> tuple[str, ...]:
    """Interned, since millions of photos share a few tags."""
    return tuple(map(intern, text.split(" ")))


class Unclassified(Struct, frozen=True, array_like=True, gc=False):
    """Why a photo's image has given no categories so far. With no attempts, it awaits its turn."""

    user: str
    reason: str = "queued"
    detail: str = ""
    attempts: int = 0
    lasting: bool = False
    answers_topic: str = ""
    """Where its answer is owed, if it is."""


class Uploaded(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    stamp: Stamp
    lat: int
    lon: int
    tags: str  # sorted, and joined with spaces
    categories: tuple[int, ...] = ()
    image: str = ""
    unclassified: Unclassified | None = None
    spellings: str = ""
    signature: bytes = b""
    day: int = 0
    time: int = 0
    text: str = ""
    """Kept only where some feature reads it."""

    @property
    def photo(self) -> Photo:
        tags = split_tags(self.tags) if self.tags else ()
        return Photo(
            self.lat, self.lon, tags, self.categories, self.spellings, self.signature, self.day
        )


class Live(Uploaded, frozen=True, tag=0):
    pass


class Passing(Uploaded, frozen=True, tag=3):
    """An upload without tags or a position, kept only until its image is classified for an answer.

    It counts for nothing, and then becomes the tombstone that it would otherwise have been.
    """

    idle_since: int = 0

    @property
    def tombstone(self) -> "Tombstone":
        return Tombstone(self.stamp, NO_RUN, self.idle_since)


class StoredPhoto(NamedTuple):
    key: PhotoKey
    record: Uploaded
    packed: bytes
    """The record as it was read. A write that rests on it checks that it is still the same."""


class Tombstone(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False, tag=1):
    """Keeps older events from bringing back a photo."""

    stamp: Stamp
    yields_to: int
    idle_since: int = 0
    """The day it was written, if it is idle: nothing is known to have been removed by it."""


class Hidden(Struct, frozen=True, array_like=True, gc=False, tag=2):
    """A photo of a banned user. It counts for nothing, and is whole when the ban is lifted."""

    photo: Live

    @property
    def stamp(self) -> Stamp:
        return self.photo.stamp


Record = Live | Tombstone | Hidden | Passing


def unhidden(record: Record) -> Live | Tombstone | Passing:
    return record.photo if isinstance(record, Hidden) else record


encode = msgspec.msgpack.Encoder().encode
decode: Callable[[bytes], Record] = msgspec.msgpack.Decoder(Record).decode
