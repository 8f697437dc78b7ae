"""A folder of photos: which files are photos, which others tell of them, and each as an upload."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from ...concepts.tags import normalize_tag
from ...events.mapping.cells import to_event
from ...events.mapping.tag_cells import WHOLE
from ...events.parsing import InvalidEvent
from ..row import Reading, Row, Seen, Unreadable

PICTURES = {".jpg", ".jpeg", ".heic", ".heif", ".hif", ".avif", ".png", ".webp", ".tif", ".tiff"}
RAW = (".arw", ".cr2", ".cr3", ".dng", ".iiq", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2")
SUFFIXES = {*PICTURES, *RAW}

_KEPT_APART = re.compile(r"\..*|@eadir|[#$]recycle(\.bin)?|.*\.(lrdata|photoslibrary)", re.I)
_TAKEOUT_COPY = re.compile(r"(.*?)(?:-edited|-bearbeitet|-modifié|-editado)?(\(\d+\))?$", re.S)


def read_photos(path: Path, reading: Reading, seen: Seen) -> Iterator[Row]:
    """A photo's id is its path within the folder, so a moved folder holds the same photos."""
    try:
        from .metadata import read_metadata
    except ModuleNotFoundError:
        raise Unreadable("holds photos, which need Pillow: pip install '.[photos]'.") from None
    folder, photo = (path if path.is_dir() else path.parent).resolve(), None
    for photo in photos_under(folder, seen) if path.is_dir() else [folder / path.name]:
        id = place = photo.relative_to(folder).as_posix()
        try:
            told = read_metadata(_sources(photo, seen), reading.encoding or "utf-8")
            if (is_raw := photo.suffix.lower() in RAW) and not any(told):
                seen.notes["Passed over, as RAW files that can be read only with a sidecar"] += 1
                continue
            if not (user := reading.user or told.creator):
                user = folder.name
                seen.notes[f"With no creator or --user, so the user is the folder, {user!r}"] += 1
            is_taken = seen.photos.setdefault((user, id), photo) != photo
            if is_taken or reading.columns.get("id") == "path":
                id = str(photo)  # cameras reuse names, and one photo must not replace another
            lat, lon = told.position or (None, None)
            values = {"id": id, "user": user, "lat": lat, "lon": lon, "taken": told.taken}
            values["image"] = None if is_raw or reading.columns.get("image") == "" else str(photo)
            tags = _tags(told.keywords or [], reading.tag_separator)
            yield Row(path, place, to_event({**values, "tags": tags}), photo=photo)
        except InvalidEvent as problem:
            yield Row(path, place, os.fsencode(photo), problem)
    if photo is None:
        raise Unreadable("is a folder with no photos in it. To read the files there, name them.")


def photos_under(folder: Path, seen: Seen) -> Iterator[Path]:
    paths = sorted(folder.iterdir())
    photos = {path for path in paths if path.suffix.lower() in SUFFIXES and path.is_file()}
    companions = {file for photo in photos for file in _sources(photo, seen) if file != photo}
    for path in paths:
        if _KEPT_APART.fullmatch(path.name):
            seen.notes["Passed over, as hidden, a bin or a photo manager's own"] += 1
        elif path.is_dir() and not path.is_symlink():
            yield from photos_under(path, seen)
        elif path in companions:
            seen.notes["Sidecars and RAW files, read with their photos"] += 1
        elif path in photos:
            yield path
        else:
            kind = "links" if path.is_symlink() else f"{path.suffix.lower() or 'other'} files"
            seen.notes[f"Passed over, as {kind} that are neither a photo nor its sidecar"] += 1


def _sources(photo: Path, seen: Seen) -> list[Path]:
    """Its sidecars, where edits go, then itself, then its RAW file's sidecar and that file."""
    if (files := seen.listings.get(photo.parent)) is None:
        files = seen.listings[photo.parent] = {p.name.lower(): p for p in photo.parent.iterdir()}
    stem, suffix = photo.stem.lower(), photo.suffix.lower()
    takeout = next((name for name in _takeout_names(stem, suffix) if name in files), "")
    sidecars = [f"{stem}{suffix}.xmp", f"{stem}.xmp", takeout]
    raws = [stem + raw + end for end in (".xmp", "") for raw in RAW if suffix in PICTURES]
    return list(filter(None, [*map(files.get, sidecars), photo, *map(files.get, raws)]))


def _takeout_names(stem: str, suffix: str) -> Iterator[str]:
    """Takeout cuts a name at 46 characters, and puts a copy's number last: a.jpg.supp(1).json."""
    for name, number in (_TAKEOUT_COPY.findall(stem)[0], (stem, "")):
        whole = f"{name}{suffix}.supplemental-metadata"
        for length in reversed(range(min(len(name), 46), len(whole) + 1)):
            yield f"{whole[:length]}{number}.json"


def _tags(keywords: list[str], separator: str | None) -> list[str]:
    """Some programs join all keywords into one, and Flickr quotes a machine tag with a space."""
    if separator != WHOLE and (separator or len(keywords) == 1):
        mark = re.escape(separator) if separator else "[,;]"
        keywords = [part for keyword in keywords for part in re.split(mark, keyword)]
    tags = dict.fromkeys(keyword.strip(' "') for keyword in keywords)
    return [tag for tag in tags if tag and ("=" not in tag or normalize_tag(tag))]
