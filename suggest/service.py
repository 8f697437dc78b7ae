"""Answers for the command and the endpoint, from knowledge that is renewed as the store changes."""

import asyncio
import logging
import time

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.globe import Position
from ..state.examples import Shelf, read_examples
from ..state.published import read_snapshot, read_version
from ..state.store import Store
from ..streams.queries import Eyes, Query, exif_position
from .atlas import Atlas
from .looking import describe_with
from .neighbours import Features
from .suggester import Knowledge, Suggestions, suggest

_LEAST_REST_SECONDS = 1.0
_RESTS_A_RENEWAL = 4

log = logging.getLogger(__name__)


class Service:
    def __init__(self, store: Store | None, features: Features, folder: Atlas | None) -> None:
        self._store, self._features, self._folder = store, features, folder
        self._knowledge: Knowledge | None = None
        self._made_from: object = None
        self._model: str | None = None
        self._renewing = asyncio.Lock()

    async def answer(
        self, eyes: Eyes, image: bytes, position: Position | None, limit: int
    ) -> Suggestions:
        """A position that is not given comes from EXIF."""
        photo = await describe_with(eyes, image)
        position = position or await asyncio.to_thread(exif_position, image)
        # Only recognition needs the categories, and it needs a position too.
        query = await eyes.look(image, position) if position else Query()
        if self._knowledge is None or self._model != await eyes.model():
            await self._renew()
        needs_examples = self._folder is None and query.position is None
        if needs_examples and not await asyncio.to_thread(self._has_learnt):
            raise PlacegraphError(
                "The photo has no position, and this store has learnt no examples. Run `ingest` "
                "or the workers with PLACEGRAPH_SUGGEST=1, on uploads that have images."
            )
        arguments = query, photo, self._knowledge, self._folder, self._store, limit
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
        return self._store is not None and any(Shelf(self._store, "examples").state())

    async def _renew(self) -> None:
        if self._store:
            async with self._renewing:
                await asyncio.to_thread(self._make_knowledge, self._store)

    def _make_knowledge(self, store: Store) -> None:
        version = read_version(store)
        state = version and version.id, Shelf(store, "examples").state()
        if state != self._made_from and (snapshot := read_snapshot(store)):
            model, method = snapshot.version.model, snapshot.version.method
            examples = {key: e for key, e in read_examples(store).items() if e.model == model}
            self._knowledge = Knowledge(
                snapshot.concepts, method, examples, self._features, self._folder, self._knowledge
            )
            self._made_from, self._model = state, model
