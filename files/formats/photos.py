"""A folder of photos, each an upload with the position and keywords that it carries."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ...events.mapping.cells import to_event
from ...events.parsing import InvalidEvent
from ..row import Reading, Row, Seen, Unreadable

SUFFIXES = {".jpg", ".jpeg", ".heic", ".heif", ".avif", ".png", ".webp", ".tif", ".tiff"}


def read_photos(path: Path, reading: Reading, seen: Seen) -> Iterator[Row]:
    """A photo's id is its full path: cameras reuse names, and one must not replace another."""
    try:
        from .metadata import read_metadata
    except ModuleNotFoundError:
        raise Unreadable(
            "holds photos, which need Pillow: pip install '.[photos]' in a checkout."
        ) from None
    folder, found = (path if path.is_dir() else path.parent).resolve(), False
    for photo in photos_under(folder, seen.notes) if path.is_dir() else [folder / path.name]:
        found, place = True, str(photo.relative_to(folder))
        try:
            metadata = read_metadata(photo, reading.encoding or "utf-8")
            if isinstance(metadata, str):
                raise InvalidEvent("field", metadata)
            lat, lon = metadata.position or (None, None)
            values = {"id": str(photo), "user": reading.user or metadata.creator or folder.name}
            values |= {} if reading.columns.get("image") == "" else {"image": str(photo)}
            told = {"lat": lat, "lon": lon, "tags": metadata.keywords, "taken": metadata.taken}
            event = to_event({**values, **told})
            yield Row(path, place, event)
        except InvalidEvent as problem:
            yield Row(path, place, os.fsencode(photo), problem)
    if not found:
        raise Unreadable("is a folder with no photos in it. To read the files there, name them.")


def photos_under(folder: Path, notes: Counter[str] | None = None) -> Iterator[Path]:
    """Hidden files are thumbnails, resource forks and the bin."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "@eaDir")):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from photos_under(path, notes)
        elif path.suffix.lower() in SUFFIXES and path.is_file():
            yield path
        elif notes is not None and path.suffix.lower() != ".xmp":
            notes["Passed over, as not photos"] += 1
