"""Photos as the product describes them. The classifier's work is cached, since it takes minutes."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

from placegraph.cli.local.tools import cache_folder
from placegraph.inference.network import Network
from placegraph.suggest.description import Description, describe

MODEL = "timm/resnet50.a1_in1k"


@cache
def _network() -> Network:
    return Network.load(MODEL)


def _cached(kind: str, image: bytes) -> np.ndarray:
    path = cache_folder() / "bench" / MODEL / kind / f"{hashlib.sha1(image).hexdigest()}.npy"
    if not path.exists():
        made = (
            _network().embed(image) if kind == "features" else _network().classify([image], 10)[0]
        )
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
