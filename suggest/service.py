"""Answers for the command and the endpoint, from knowledge that is renewed as the store changes."""

import asyncio
import logging
import time

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.recognition.recognizer import Question
from ..state.graph.published import read_version
from ..state.photos.attachments import Attachments
from ..state.reader import GraphReader
from ..state.store import Store
from ..streams.images.pipeline import ImagePipeline
from ..streams.images.queries import readable, with_photo
from .examples import EXAMPLES, read_examples
from .learnt_landmarks import LearntLandmarks
from .neighbours import Features
from .pixels.description import describe
from .suggester import Knowledge, Suggestions, suggest

_LEAST_REST_SECONDS = 1.0
_RESTS_A_RENEWAL = 4

log = logging.getLogger(__name__)


class NoExamples(PlacegraphError):
    pass


class Service:
    def __init__(
        self, store: Store | None, features: Features, folder: LearntLandmarks | None
    ) -> None:
        self._store, self._features, self._folder = store, features, folder
        self._reader = store and GraphReader(store.connection.client, store.prefix)
        self._knowledge: Knowledge | None = None
        self._made_from: object = None
        self._model: str | None = None
        self._renewing = asyncio.Lock()

    async def answer(
        self, pipeline: ImagePipeline, image: bytes, question: Question, limit: int
    ) -> Suggestions:
        """A position that is not given comes from EXIF."""
        classified = readable(await pipeline.classify(image, with_features=True))
        photo = readable(await asyncio.to_thread(describe, image, classified.features))
        question = await with_photo(question, image, classified)
        if self._knowledge is None or self._model != classified.model:
            await self._renew()
        needs_examples = self._folder is None and not (question.position or question.tags)
        if needs_examples and not await asyncio.to_thread(self._has_learnt):
            raise NoExamples(
                "The photo has no position, and this store has learnt no examples. Run `ingest` "
                "or the workers with PLACEGRAPH_SUGGEST=1, on uploads that have images."
            )
        arguments = question, photo, self._knowledge, self._folder, self._store, limit
        return await asyncio.to_thread(suggest, *arguments)

    async def follow(self) -> None:
        """Keep up with the store, so that a deleted example is forgotten though nobody asks."""
        while True:
            began = time.monotonic()
            try:
                await self._renew()
            except (Outage, PlacegraphError) as error:
                log.debug("Not renewing the suggestions: %s", error)
            await asyncio.sleep(
                max(_LEAST_REST_SECONDS, _RESTS_A_RENEWAL * (time.monotonic() - began))
            )

    def _has_learnt(self) -> bool:
        return self._store is not None and any(Attachments(self._store, EXAMPLES).state())

    async def _renew(self) -> None:
        if self._store:
            async with self._renewing:
                await asyncio.to_thread(self._make_knowledge, self._store)

    def _make_knowledge(self, store: Store) -> None:
        version = read_version(store)
        state = version and version.id, Attachments(store, EXAMPLES).state()
        if state != self._made_from and self._reader and (snapshot := self._reader.snapshot()):
            model, method = snapshot.version.model, snapshot.version.method
            examples = {key: e for key, e in read_examples(store).items() if e.model == model}
            recognizer = self._reader.recognizer(snapshot)
            self._knowledge = Knowledge(
                snapshot.concepts,
                method,
                examples,
                self._features,
                recognizer,
                self._folder,
                self._knowledge,
            )
            self._made_from, self._model = state, model
