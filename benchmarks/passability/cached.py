"""The networks, with their work kept in the cache folder, since it takes a quarter of an hour."""

import hashlib
import json
from collections.abc import Callable

import numpy as np
from PIL.Image import Image

from placegraph.machine.tools import cache_folder
from placegraph.roads.photos.boxes import Box
from placegraph.roads.photos.networks import DETECTOR, ENCODER, Networks, Vectors


class CachedNetworks(Networks):
    def embed(self, picture: Image) -> Vectors:
        embed = super().embed
        return np.float32(_cached(ENCODER, picture, lambda: embed(picture).tolist()))

    def detect(self, picture: Image) -> list[Box]:
        detect = super().detect
        return [Box(*box) for box in _cached(DETECTOR, picture, lambda: detect(picture))]


def _cached(model: str, picture: Image, make: Callable[[], list]) -> list:
    path = cache_folder() / "bench" / model / f"{hashlib.sha1(picture.tobytes()).hexdigest()}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(make()))
        path.with_suffix(".part").rename(path)
    return json.loads(path.read_text())
