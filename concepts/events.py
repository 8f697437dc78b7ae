"""What can happen to a photo, and the stamp that puts those happenings in order."""

import hashlib
import re
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

MICRODEGREES = 1_000_000
FILE_PARTITION = -1


def pseudonym(user: str) -> str:
    """What stands for a user's id wherever it is stored or counted."""
    return hashlib.blake2b(user.encode(), digest_size=16).hexdigest()


class Basis(IntEnum):
    """What places an event in time. The numbers are stored."""

    DATED = 0
    """It says when it happened."""
    STREAM = 1
    """It happened as it was produced, so its offset and its record's timestamp do."""
    SENT = 2
    """The same, but an upload from a file, by `send`: it may be older than any erasure."""
    UNDATED = 3
    """A row of a backfill, which may be years old."""


class Stamp(NamedTuple):
    """When an event happened and where it came in. state/photos/precedence.py compares them.

    A row of an ingested file has FILE_PARTITION, and its offset identifies that run of `ingest`.
    """

    micros: int
    partition: int
    offset: int
    line: int
    topic: int = 0
    """A digest of the topic's id, since offsets begin again in another topic. 0 if unknown."""
    basis: Basis = Basis.DATED

    @property
    def source(self) -> tuple[int, int]:
        return self.topic, self.partition

    @property
    def position(self) -> tuple[int, int]:
        return self.offset, self.line


class Photo(Struct, frozen=True, gc=False):
    """All that the method knows of a live photo. It has microdegrees, and sorted tags."""

    lat: int
    lon: int
    tags: tuple[str, ...]
    categories: tuple[int, ...] = ()
    spellings: str = ""
    """How its tags were typed, as `tags.spellings_of` gives them."""
    signature: bytes = b""
    """There if it was classified here. See signatures.py."""
    day: int = 0
    """When it was taken, or else uploaded. See time/days.py."""

    @property
    def is_whole(self) -> bool:
        """It has tags and a position, without which it counts for nothing."""
        return bool(self.tags and (self.lat or self.lon))

    @property
    def degrees(self) -> tuple[float, float]:
        return self.lat / MICRODEGREES, self.lon / MICRODEGREES


INLINE = "inline:"
"""Begins the reference of an image that came inside its event."""

SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_HOST = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?([^/?#\x00-!]{0,100})", re.IGNORECASE)


class Image(Struct, frozen=True, gc=False):
    """Where a photo's pixels are: at a URL or path, or inline, with a digest as the reference."""

    reference: str
    base64: str | None = None


def is_url(reference: str) -> bool:
    return SCHEME.match(reference) is not None


def host_of(reference: str) -> str:
    """A URL's host or bucket, INLINE, or "" for a path. It has no space, nor any "!"."""
    if url := _HOST.match(reference):
        return url[1].lower()
    return INLINE if reference.startswith(INLINE) else ""


class ImageFailure(Struct, frozen=True, gc=False, omit_defaults=True):
    """Why an image gave no categories. A lasting failure is not worth another try."""

    reason: str
    detail: str
    lasting: bool = False
    rest_seconds: float = 0.0
    """For how long its host is to be left alone."""
    was_tried: bool = True


Categories = tuple[int, ...]


class Upload(Struct, frozen=True, gc=False):
    """Replaces a photo whole. Without a position or tags, `photo` is None, which retracts it."""

    user: str
    id: str
    stamp: Stamp
    photo: Photo | None
    image: Image | None = None
    rest: Photo | None = None
    """What it has if it is no photo. There may be no tags, and 0,0 is no position."""
    time: int = 0
    """The moment of its photo's `day`, in Unix seconds."""
    text: str = ""
    is_misdated: bool = False
    """It has a `taken` that cannot be read or believed."""


class Delete(Struct, frozen=True, gc=False):
    user: str
    id: str
    stamp: Stamp


class Erase(Struct, frozen=True, gc=False):
    """Removes every event of the user that came before it."""

    user: str
    stamp: Stamp


Event = Upload | Delete | Erase
