"""The one way that a model is run on an image: fetched within the memory, classified in a batch.

The image stage uses it for uploads, and queries.py for a photo that somebody asks about.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

from ...concepts.events import Categories, Image, ImageFailure
from ...concepts.signatures import model_mark
from ...inference.images.fetch import Fetcher
from ...inference.images.memory import Memory, Share
from ...inference.networks.classifier import Classifier, FeatureMap
from ...monitor import metrics
from ...monitor.outages import OutageWaiter
from .batching import Batcher

REQUESTS_IN_FLIGHT = 8
MOST_IMAGES_A_REQUEST = 32  # Triton refuses a request above its max_batch_size for good

_BYTES_A_REQUEST = 16 << 20
_FEWEST_IMAGES_A_REQUEST = 2
_QUICK_SECONDS, _SLOW_SECONDS = 1.0, 5.0
_LINGER_SECONDS = 0.01

_FETCH_SECONDS = metrics.STAGE_SECONDS.labels("fetch")


class Classified(NamedTuple):
    model: str
    categories: Categories
    signature: bytes
    features: FeatureMap | None


class ImagePipeline:
    def __init__(
        self,
        fetcher: Fetcher,
        classifier: Classifier,
        top: int,
        require_model: Callable[[str], Awaitable[None]],
        waiter: OutageWaiter,
    ) -> None:
        """`require_model` is told the model of each answer, and raises if it is the wrong one."""
        self.fetcher, self.classifier = fetcher, classifier
        self.memory = Memory()
        self._top, self._require_model, self._waiter = top, require_model, waiter
        self._request_size = _FEWEST_IMAGES_A_REQUEST
        self._unanswered = 0
        self._requests = {
            with_features: Batcher(
                partial(self._request, with_features),
                self._is_full,
                REQUESTS_IN_FLIGHT,
                _LINGER_SECONDS,
            )
            for with_features in (False, True)
        }

    @property
    def appetite(self) -> int:
        """How many more images would keep the classifier busy."""
        return max(0, 2 * REQUESTS_IN_FLIGHT * self._request_size - self._unanswered)

    async def fetch(self, image: Image, share: Share) -> bytes | ImageFailure:
        began = time.monotonic()
        data = await self.fetcher.fetch(image, share)
        _FETCH_SECONDS.observe(time.monotonic() - began)
        return data

    async def classify(self, data: bytes, with_features: bool = False) -> Classified | ImageFailure:
        """A bad image gets a failure. Only a classifier that is down makes this wait."""
        self._unanswered += 1
        try:
            return await self._requests[with_features].submit(data)
        finally:
            self._unanswered -= 1

    async def close(self) -> None:
        for batcher in self._requests.values():
            batcher.close()
        await self.fetcher.close()
        await self.classifier.close()

    def _is_full(self, request: list[bytes]) -> bool:
        return len(request) >= self._request_size or sum(map(len, request)) >= _BYTES_A_REQUEST

    async def _request(
        self, with_features: bool, images: list[bytes]
    ) -> list[Classified | ImageFailure]:
        return await self._waiter.call(partial(self._ask, images, with_features))

    async def _ask(
        self, images: list[bytes], with_features: bool
    ) -> list[Classified | ImageFailure]:
        metrics.CLASSIFIER_BATCH.observe(len(images))
        began = time.monotonic()
        model, outputs = await self.classifier.classify(images, self._top, with_features)
        seconds = time.monotonic() - began
        metrics.STAGE_SECONDS.labels("classify").observe(seconds)
        self._request_size = next_request_size(self._request_size, seconds)
        await self._require_model(model)
        mark = model_mark(model)
        return [
            one
            if isinstance(one, ImageFailure)
            else Classified(model, one.categories, mark + one.signature, one.features)
            for one in outputs
        ]


def next_request_size(size: int, seconds: float) -> int:
    """A GPU needs hundreds of images in flight, and so many would run out a CPU's deadline."""
    if seconds < _QUICK_SECONDS:
        return min(size + 2, MOST_IMAGES_A_REQUEST)
    return max(size // 2, _FEWEST_IMAGES_A_REQUEST) if seconds > _SLOW_SECONDS else size
