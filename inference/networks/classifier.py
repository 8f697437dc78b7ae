"""What every classifier offers, and how models are named. Importing this needs no torch."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...concepts.errors import PlacegraphError
from ...concepts.events import Categories, ImageFailure

DEFAULT_MODEL = "timm/legacy_xception.tf_in1k"
SMALL_MODEL = "timm/resnet18.a1_in1k"

MODEL_REPOSITORY = Path(__file__).parents[1] / "models"
"""For Triton. It holds one model, TRITON_MODEL, which serves the network in $PLACEGRAPH_MODEL."""
TRITON_MODEL = "classifier"

ONE_PIXEL_GIF = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")
"""An image that any network in working order classifies."""


class ModelUnavailable(PlacegraphError):
    pass


FeatureMap = NDArray[np.float16]
"""What the network has made of each part of its crop: shape (rows, columns, channels)."""


class Output(NamedTuple):
    """What one forward pass makes of an image."""

    categories: Categories
    signature: bytes
    """Of its pooled features, without the model's mark."""
    features: FeatureMap | None = None
    """The last layer before it is pooled, if that was asked for."""


class Network(Protocol):
    def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> list[Output | ImageFailure]:
        """Of encoded images. One bad image never fails the others."""


class Reply(NamedTuple):
    model: str
    outputs: list[Output | ImageFailure]


class Classifier(Protocol):
    """A network, here or on Triton."""

    async def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> Reply:
        """Raises Outage."""

    async def check(self) -> None:
        """Raise Outage unless it can classify. Being busy is no outage."""

    async def close(self) -> None: ...


def as_feature_map(features: NDArray[np.floating]) -> FeatureMap:
    largest = np.finfo(np.float16).max
    return np.ascontiguousarray(np.clip(features, -largest, largest), np.float16)


def check_model(used: str, stored: str | None) -> None:
    if stored not in (None, used):
        raise PlacegraphError(
            f"The classifier is {used}, but this store's photos are classified by {stored}. "
            f"Use that model, or switch new photos over: placegraph configure --model {used}"
        )


def model_name(given: str) -> str:
    """One spelling for each model: a folder's absolute path, or OWNER/NAME, as in timm/NAME."""
    if Path(given).expanduser().is_dir():
        return str(Path(given).expanduser().resolve())
    name = given.removeprefix("hf-hub:").removeprefix("hf_hub:")
    return name if "/" in name else f"timm/{name}"
