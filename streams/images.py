"""Looking at a batch's images: fetching many at once while earlier ones are being classified."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.events import Image, ImageFailure, Look
from ..inference.classifier import Classifier, Embedding
from ..inference.embedded import EmbeddedClassifier
from ..inference.fetch import Fetcher
from ..state.store import Store
from . import metrics
from .patience import Patience

# Together these bound the images in memory.
FETCHES_IN_FLIGHT = 32
REQUESTS_IN_FLIGHT = 8
MOST_IMAGES_A_REQUEST = 32  # Triton refuses a request above its max_batch_size for good
_BYTES_A_REQUEST = 16 << 20

_FEWEST_IMAGES_A_REQUEST = 2
_QUICK_SECONDS, _SLOW_SECONDS = 1.0, 5.0

log = logging.getLogger(__name__)

_Queue = asyncio.Queue[tuple[Image, bytes]]


class Looker:
    def __init__(
        self, store: Store, fetcher: Fetcher, classifier: Classifier, patience: Patience
    ) -> None:
        self.on_look: Callable[[Look], None] = lambda look: None
        self._store = store
        self.fetcher = fetcher
        self.classifier = classifier
        self._patience = patience
        self._request_size = _FEWEST_IMAGES_A_REQUEST

    async def look(self, images: Collection[Image]) -> dict[Image, Look]:
        """A bad image gets a failure. Only a classifier that is down makes this wait."""
        looks: dict[Image, Look] = {}
        unfetched, fetched = iter(images), _Queue(MOST_IMAGES_A_REQUEST)
        try:
            async with asyncio.TaskGroup() as tasks:
                classifying = [
                    tasks.create_task(self._classify(fetched, looks))
                    for _ in range(REQUESTS_IN_FLIGHT)
                ]
                await asyncio.wait(
                    [
                        tasks.create_task(self._fetch(unfetched, fetched, looks))
                        for _ in range(FETCHES_IN_FLIGHT)
                    ]
                )
                await fetched.join()
                for task in classifying:
                    task.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        _log_failures(looks.values())
        return looks

    async def embed(self, image: bytes) -> Embedding:
        async def ask() -> Embedding:
            embedding = await self.classifier.embed(image)
            await self._require_model(embedding.model)
            return embedding

        return await self._patience.call(ask)

    async def _fetch(
        self, images: Iterator[Image], fetched: _Queue, looks: dict[Image, Look]
    ) -> None:
        for image in images:
            with metrics.STAGE_SECONDS.labels("fetch").time():
                data = await self.fetcher.fetch(image)
            if isinstance(data, ImageFailure):
                self._record(image, data, looks)
            else:
                await fetched.put((image, data))

    async def _classify(self, fetched: _Queue, looks: dict[Image, Look]) -> None:
        while True:
            some = [await fetched.get()]
            while not fetched.empty() and self._has_room([data for _, data in some]):
                some.append(fetched.get_nowait())
            answers = await self._patience.call(partial(self._ask, [data for _, data in some]))
            for (image, _), look in zip(some, answers, strict=True):
                self._record(image, look, looks)
                fetched.task_done()

    def _has_room(self, request: list[bytes]) -> bool:
        return len(request) < self._request_size and sum(map(len, request)) < _BYTES_A_REQUEST

    async def _ask(self, images: list[bytes]) -> list[Look]:
        metrics.CLASSIFIER_BATCH.observe(len(images))
        began = time.monotonic()
        try:
            answer = await self.classifier.classify(images, self._store.method.top_categories)
        finally:
            seconds = time.monotonic() - began
            metrics.STAGE_SECONDS.labels("classify").observe(seconds)
            self._request_size = next_request_size(self._request_size, seconds)
        await self._require_model(answer.model)
        return answer.looks

    async def _require_model(self, model: str) -> None:
        expected = await self._patience.in_thread(self._store.claim_model, model)
        try:
            check_model(model, expected)
        except PlacegraphError as error:
            if isinstance(self.classifier, EmbeddedClassifier):
                raise  # a restart loads the store's model
            raise Outage("Triton", error) from None  # it is about to be restarted with that model

    def _record(self, image: Image, look: Look, looks: dict[Image, Look]) -> None:
        looks[image] = look
        metrics.IMAGES.labels(look.reason if isinstance(look, ImageFailure) else "classified").inc()
        self.on_look(look)


def next_request_size(size: int, seconds: float) -> int:
    """A GPU needs hundreds of images in flight, and so many would run out a CPU's deadline."""
    if seconds < _QUICK_SECONDS:
        return min(size + 2, MOST_IMAGES_A_REQUEST)
    return max(size // 2, _FEWEST_IMAGES_A_REQUEST) if seconds > _SLOW_SECONDS else size


def check_model(used: str, stored: str | None) -> None:
    if stored not in (None, used):
        raise PlacegraphError(
            f"The classifier is {used}, but this store's photos are classified by {stored}. "
            f"Use that model, or switch new photos over: placegraph configure --model {used}"
        )


def _log_failures(looks: Collection[Look]) -> None:
    failures = Counter(look.detail for look in looks if isinstance(look, ImageFailure))
    if failures:
        causes = "; ".join(f"{detail} ({count})" for detail, count in failures.most_common(3))
        log.warning("%d of %d images gave no categories: %s", failures.total(), len(looks), causes)
