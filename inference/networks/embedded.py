"""The classifier in this process, for when there is no Triton."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from .classifier import Network, Reply
from .loading import load_network


class EmbeddedClassifier:
    """Loads the model when the first image comes, so a stream of categories needs no model."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._network: Network | None = None
        self._thread = ThreadPoolExecutor(1, "classifier")

    def load(self) -> Network:
        self._network = self._network or load_network(self._model)
        return self._network

    async def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> Reply:
        outputs = self._thread.submit(lambda: self.load().classify(images, top, with_features))
        return Reply(self._model, await asyncio.wrap_future(outputs))

    async def check(self) -> None:
        """It cannot be down while this process is up."""

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
