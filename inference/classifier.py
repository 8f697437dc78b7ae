"""What every classifier offers, and how models are named. Importing this needs no torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..concepts.errors import PlacegraphError
from ..concepts.events import ImageFailure, Look

DEFAULT_MODEL = "timm/legacy_xception.tf_in1k"
SMALL_MODEL = "timm/resnet18.a1_in1k"

MODEL_REPOSITORY = Path(__file__).parent / "models"
"""For Triton. It holds one model, TRITON_MODEL, which serves the network in $PLACEGRAPH_MODEL."""
TRITON_MODEL = "classifier"


class ModelUnavailable(PlacegraphError):
    pass


class Answer(NamedTuple):
    model: str
    looks: list[Look]


FeatureMap = NDArray[np.float16]
"""What the network has made of each part of its crop: shape (rows, columns, channels)."""


class Embedding(NamedTuple):
    model: str
    features: FeatureMap | ImageFailure


class Classifier(Protocol):
    async def classify(self, images: Sequence[bytes], top: int) -> Answer:
        """Each encoded image's top categories, or why it has none. Raises Outage."""

    async def embed(self, image: bytes) -> Embedding:
        """The network's last layer before it is pooled. Raises Outage."""

    async def check(self) -> None:
        """Raise Outage unless it is ready."""

    async def close(self) -> None: ...


def model_name(given: str) -> str:
    """One spelling for each model: a folder's absolute path, or OWNER/NAME on Hugging Face."""
    if Path(given).expanduser().is_dir():
        return str(Path(given).expanduser().resolve())
    name = given.removeprefix("hf-hub:").removeprefix("hf_hub:")
    return name if "/" in name else f"timm/{name}"
