"""Landmarks from a folder that holds one folder of photos for each, named after it."""

import asyncio
import hashlib
import logging
import os
import pickle
from collections import defaultdict
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from ..concepts.errors import PlacegraphError
from ..concepts.events import Image
from ..concepts.tags import normalize_tag
from ..files.formats.photos import RAW, photos_under
from ..files.row import Seen
from ..inference.networks.classifier import ONE_PIXEL_GIF
from ..streams.images.pipeline import ImagePipeline
from ..streams.images.queries import BadPhoto, fetch_photo, readable
from .learnt_landmarks import LearntLandmarks, learn_landmarks
from .pixels.description import describe

log = logging.getLogger(__name__)


async def learn_folder(
    folder: Path,
    pipeline: ImagePipeline,
    cache: Path,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> LearntLandmarks:
    """What was learnt last time is in `cache`, so only new photos and landmarks take any work."""
    photos = await asyncio.to_thread(_list, folder)
    model = readable(await pipeline.classify(ONE_PIXEL_GIF)).model
    file = _cache_file(cache, folder, model)
    before, previous = await asyncio.to_thread(_load, file)
    known: dict[bytes, bytes] = {}
    sources = defaultdict(list)
    for number, (tag, path) in enumerate(photos):
        progress(number, len(photos))
        try:
            with pipeline.memory.share() as share:
                image = await fetch_photo(pipeline, Image(str(path.absolute())), share)
                digest = hashlib.sha256(image).digest()
                known[digest] = before.get(digest) or await _describe(pipeline, image)
            sources[tag].append(known[digest])
        except BadPhoto as error:
            log.warning("Leaving out %r. %s", str(path), error)
    learnt = await asyncio.to_thread(learn_landmarks, dict(sources), previous)
    if learnt is None:
        raise PlacegraphError(
            f"{folder} should hold a folder of photos for each landmark, and at least two of them."
        )
    if previous is None or learnt.sources != previous.sources:
        await asyncio.to_thread(_save, file, known, learnt)
    return learnt


async def _describe(pipeline: ImagePipeline, image: bytes) -> bytes:
    features = readable(await pipeline.classify(image, with_features=True)).features
    return readable(await asyncio.to_thread(describe, image, features)).pack()


def _list(folder: Path) -> list[tuple[str, Path]]:
    pictures = (path for path in photos_under(folder, Seen()) if path.suffix.lower() not in RAW)
    photos = [path for path in pictures if path.parent != folder]
    labelled = [(path.relative_to(folder).parts[0], path) for path in photos]
    for name, _ in labelled:
        if not normalize_tag(name):
            raise PlacegraphError(f"The folder {name!r} needs a letter or number in its name.")
    return [(normalize_tag(name), path) for name, path in labelled]


def _cache_file(cache: Path, folder: Path, model: str) -> Path:
    name = hashlib.sha256(repr((folder.resolve(), model, version("placegraph"))).encode())
    return cache / f"{name.hexdigest()[:32]}.pickle"


def _load(file: Path) -> tuple[dict[bytes, bytes], LearntLandmarks | None]:
    try:
        saved: tuple[dict[bytes, bytes], LearntLandmarks] = pickle.loads(file.read_bytes())
    except Exception:  # absent, cut short, or from other releases of the libraries
        return {}, None
    return saved


def _save(file: Path, known: dict[bytes, bytes], learnt: LearntLandmarks) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    part = file.with_suffix(f".{os.getpid()}")
    part.write_bytes(pickle.dumps((known, learnt)))
    part.replace(file)
