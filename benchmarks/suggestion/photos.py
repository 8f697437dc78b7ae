"""Photos as the product describes them. The classifier's work is cached, since it takes minutes."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from placegraph.inference.networks.classifier import Network
from placegraph.inference.networks.loading import load_network
from placegraph.machine.tools import cache_folder
from placegraph.suggest.pixels.description import Description, describe

MODEL = "timm/resnet50.a1_in1k"


@cache
def _network() -> Network:
    return load_network(MODEL)


def _cached(kind: str, image: bytes) -> np.ndarray:
    path = cache_folder() / "bench" / MODEL / kind / f"{hashlib.sha1(image).hexdigest()}.npy"
    if not path.exists():
        made = getattr(_network().classify([image], 10, with_features=True)[0], kind)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path.with_suffix(".part.npy"), made)
        path.with_suffix(".part.npy").rename(path)
    return np.load(path)


@cache
def described(path: Path) -> Description:
    image = path.read_bytes()
    return Description.unpack(describe(image, _cached("features", image)).pack())


def categories(path: Path) -> tuple[int, ...]:
    return tuple(_cached("categories", path.read_bytes()).tolist())
