"""What can happen to a photo, and the stamp that puts those happenings in order."""

from typing import NamedTuple

from msgspec import Struct

MICRODEGREES = 1_000_000
FILE_PARTITION = -1


class Stamp(NamedTuple):
    """For each photo, the event with the greatest stamp wins.

    A row of an ingested file has FILE_PARTITION, and its offset identifies that run of `ingest`.
    """

    micros: int
    partition: int
    offset: int
    line: int


class Photo(Struct, frozen=True, gc=False):
    """All that the method knows of a live photo. It has microdegrees, and sorted tags."""

    lat: int
    lon: int
    tags: tuple[str, ...]
    categories: tuple[int, ...] = ()

    @property
    def degrees(self) -> tuple[float, float]:
        return self.lat / MICRODEGREES, self.lon / MICRODEGREES


class Image(Struct, frozen=True, gc=False):
    """Where a photo's pixels are: at a URL or path, or inline, with a digest as the reference."""

    reference: str
    base64: str | None = None


class ImageFailure(Struct, frozen=True, gc=False):
    """Why an image gave no categories. A lasting failure is not worth another try."""

    reason: str
    detail: str
    lasting: bool = False


Look = tuple[int, ...] | ImageFailure
"""What came of looking at an image: its top categories, or why there are none."""


class Upload(Struct, frozen=True, gc=False):
    """Replaces a photo whole. Without a position or tags, `photo` is None, which retracts it."""

    user: str
    id: str
    stamp: Stamp
    photo: Photo | None
    image: Image | None = None
    undated: bool = False
    """A file's row that does not say when it happened, so it may be older than its stamp."""


class Delete(Struct, frozen=True, gc=False):
    user: str
    id: str
    stamp: Stamp
    undated: bool = False


class Erase(Struct, frozen=True, gc=False):
    """Removes every event of the user that has a smaller stamp."""

    user: str
    stamp: Stamp


Event = Upload | Delete | Erase
