"""A concept's pictures, and the background work that keeps their candidates current."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from ...concepts.errors import Outage, PlacegraphError
from ...concepts.graph import Concept
from ...state.connection import Connection
from ...state.photos.records import Live
from ..errors import warn
from ..live import LiveGraph
from .candidates import Candidates
from .choice import best_first
from .thumbnails import Sources, Thumbnails

MOST_PICTURES = 6
_SECONDS_TO_ANSWER = 5
_RESTS = 4
"""After each page, and again after each walk. So a large store takes a 25th of a core."""
_LEAST_REST_SECONDS = 0.5


@asynccontextmanager
async def opened_gallery(
    connection: Connection, prefix: str, sources: Sources, live: LiveGraph
) -> AsyncIterator["Gallery"]:
    thumbnails = Thumbnails(sources.policy)
    gallery = Gallery(Candidates(connection, prefix, sources.allow), thumbnails)
    following = asyncio.create_task(gallery.follow(live))
    try:
        yield gallery
    finally:
        following.cancel()
        await thumbnails.close()


class Gallery:
    def __init__(self, candidates: Candidates, thumbnails: Thumbnails) -> None:
        self._candidates, self._thumbnails = candidates, thumbnails

    async def pictures(self, tag: str, concepts: Mapping[str, Concept]) -> list[str]:
        """URLs, the best first. An alias has its leader's."""
        leader = concepts[tag].same_as or tag
        photos = await asyncio.to_thread(self._ranked, leader, concepts[leader])
        return await self._first_that_load(photos)

    async def follow(self, live: LiveGraph) -> None:
        walked = None
        while True:
            began = time.monotonic()
            try:
                if live.view and (version := live.view.version.id) != walked:
                    await self._walk(live.view.concepts)
                    walked = version
            except (Outage, PlacegraphError) as error:
                warn(f"Example pictures cannot be looked for: {error}")
                began = time.monotonic()
            await asyncio.sleep(max(_LEAST_REST_SECONDS, _RESTS * (time.monotonic() - began)))

    def _ranked(self, leader: str, concept: Concept) -> list[Live]:
        return best_first(self._candidates.of(leader, concept), concept)

    async def _first_that_load(self, photos: Sequence[Live]) -> list[str]:
        untried, urls = enumerate(photos), dict[str, int]()

        async def load_one() -> None:
            for rank, photo in untried:
                url = await self._thumbnails.get(photo.image, photo.stamp)
                if url and url not in urls:  # two users may have posted one picture
                    urls[url] = rank
                    return

        with suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_ANSWER):
                await asyncio.gather(*(load_one() for _ in range(MOST_PICTURES)))
        return sorted(urls, key=urls.__getitem__)

    async def _walk(self, concepts: Mapping[str, Concept]) -> None:
        pages, began = self._candidates.renew(concepts), time.monotonic()
        while not await asyncio.to_thread(next, pages, True):
            await asyncio.sleep(_RESTS * (time.monotonic() - began))
            began = time.monotonic()
