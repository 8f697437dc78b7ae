"""An operator's labels: JSON Lines of {"image", "evidence", "passable"}."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..concepts.errors import PlacegraphError
from ..concepts.events import Image, is_url
from ..files.backfill import beside
from ..files.row import Unreadable, name_of
from ..files.source import READ_ERRORS, as_text, decompressed, lines_of, open_raw

_LOOKS_LIKE = '{"image": "photos/1.jpg", "evidence": true, "passable": false}'
_LABELS = {None: "`evidence` false", True: "`passable` true", False: "`passable` false"}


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


def check_index(rows: Sequence[Labelled]) -> None:
    """For what can be found out before any photo is read, which takes minutes."""
    labels = {row.passable for row in rows}
    if absent := [words for label, words in _LABELS.items() if label not in labels]:
        raise PlacegraphError(
            f"No photo has {' or '.join(absent)}. Learning needs all three kinds of photo: "
            "passable, not passable, and no evidence."
        )
    files = (row for row in rows if not is_url(row.image.reference))
    if missing := [row for row in files if not Path(row.image.reference).is_file()]:
        raise PlacegraphError(
            f"{missing[0].where}: there is no file {missing[0].image.reference!r}. A relative path "
            f"starts at the index's folder. Missing in all: {len(missing):,} of {len(rows):,}."
        )


def _rows(path: Path) -> Iterator[Labelled]:
    with open_raw(path) as raw:
        for number, text in enumerate(lines_of(as_text(decompressed(raw), None)), 1):
            if text.strip():
                yield _row(path, f"{name_of(path)}:{number}", text)


def _row(path: Path, where: str, text: str) -> Labelled:
    try:
        fields = json.loads(text, parse_constant=lambda _: None)  # pandas has NaN for null
        line = msgspec.convert(fields, _Line, strict=False)
    except json.JSONDecodeError as error:
        cause = f"not JSON at column {error.colno} ({error.msg})"
        raise PlacegraphError(f"{where}: {cause}. Each line should be like {_LOOKS_LIKE}") from None
    except (ValueError, RecursionError) as error:
        raise PlacegraphError(f"{where}: {error}. Each line should be like {_LOOKS_LIKE}") from None
    if line.evidence and line.passable is None:
        raise PlacegraphError(f"{where}: it has evidence, so `passable` must be true or false.")
    image = beside(path, Image(line.image))
    assert image
    return Labelled(where, image, line.passable if line.evidence else None)
