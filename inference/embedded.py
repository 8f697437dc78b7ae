"""The classifier in this process, for when there is no Triton."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from .classifier import Answer, Embedding, ModelUnavailable

if TYPE_CHECKING:
    from .network import Network


class EmbeddedClassifier:
    """Loads the model when the first image comes, so a stream of categories needs no torch."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._network: Network | None = None
        self._thread = ThreadPoolExecutor(1, "classifier")

    def load(self) -> "Network":
        if self._network is None:
            try:
                from .tuned import load_network
            except ModuleNotFoundError as error:
                raise ModelUnavailable(
                    f"Classifying images in this process needs {error.name}. Install the model "
                    "extra (pip install '.[model]' in a checkout), or give --triton-url."
                ) from None
            self._network = load_network(self._model)
        return self._network

    async def classify(self, images: Sequence[bytes], top: int) -> Answer:
        looks = self._thread.submit(lambda: self.load().classify(images, top))
        return Answer(self._model, await asyncio.wrap_future(looks))

    async def embed(self, image: bytes) -> Embedding:
        features = self._thread.submit(lambda: self.load().embed(image))
        return Embedding(self._model, await asyncio.wrap_future(features))

    async def check(self) -> None:
        """It cannot be down while this process is up."""

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
