"""An operator's labels: JSON Lines of {"image", "evidence", "passable"}."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..concepts.errors import PlacegraphError
from ..concepts.events import Image
from ..files.row import Unreadable, name_of
from ..files.source import READ_ERRORS, as_bytes, as_text, decompressed, lines_of, open_raw
from ..streams.ingest import beside

_LOOKS_LIKE = '{"image": "photos/1.jpg", "evidence": true, "passable": false}'


class _Line(Struct):
    image: Annotated[str, Meta(min_length=1)]
    evidence: bool
    passable: bool | None = None


class Labelled(NamedTuple):
    where: str
    image: Image
    passable: bool | None
    """None without evidence."""


def read_index(path: Path) -> list[Labelled]:
    """A relative path starts at the index's folder. An image that is listed twice counts once."""
    found: dict[Image, Labelled] = {}
    try:
        for one in _rows(path):
            if (first := found.setdefault(one.image, one)).passable != one.passable:
                raise PlacegraphError(f"{one.where}: {first.where} gives this image other labels.")
    except Unreadable as error:
        raise PlacegraphError(f"{name_of(path)} {error}") from None
    except READ_ERRORS as error:
        raise PlacegraphError(f"{name_of(path)} cannot be read: {error}") from None
    if not found:
        raise PlacegraphError(f"{name_of(path)} is empty. Each line should be like {_LOOKS_LIKE}")
    return list(found.values())


def _rows(path: Path) -> Iterator[Labelled]:
    with open_raw(path) as raw:
        for number, text in enumerate(lines_of(as_text(decompressed(raw), None)), 1):
            if text.strip():
                yield _row(path, f"{name_of(path)}:{number}", text)


def _row(path: Path, where: str, text: str) -> Labelled:
    try:
        line = msgspec.json.decode(as_bytes(text), type=_Line, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise PlacegraphError(f"{where}: {error}. Each line should be like {_LOOKS_LIKE}") from None
    if line.evidence and line.passable is None:
        raise PlacegraphError(f"{where}: it has evidence, so `passable` must be true or false.")
    image = beside(path, Image(line.image))
    assert image
    return Labelled(where, image, line.passable if line.evidence else None)
