"""Keeps the store's examples equal to the choice that its photos and graph call for.

It works in passes, apart from the stream, which never waits for it. A pass reads every user's
photos, but fetches and describes only those newly chosen.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from ..concepts.events import FILE_PARTITION, Image, ImageFailure
from ..concepts.graph import Concept
from ..inference.fetch import is_url
from ..state.examples import Example, Key, Shelf, publish_entropies, read_examples
from ..state.published import read_snapshot, read_version
from ..state.records import Live, split_tags
from ..state.store import Store
from ..state.writer import Batch
from ..streams import metrics
from ..streams.events import INLINE
from ..streams.images import Looker
from ..streams.patience import Patience
from . import choice
from .choice import Candidate
from .description import Description, describe
from .thumbnails import Thumbnails
from .visualness import PHOTOS_A_DRAW, Visualness

_IMAGES_AT_ONCE = 4
_LEAST_REST_SECONDS = 2.0
_RESTS_A_PASS = 10  # so that reading the store takes at most a tenth of a core
_FAILURE_SECONDS = 3600.0

log = logging.getLogger(__name__)


class _Source(NamedTuple):
    image: str
    record: bytes


class Learner:
    def __init__(self, store: Store, looker: Looker, patience: Patience) -> None:
        self.on_example: Callable[[], None] = lambda: None
        self.opens_stream_paths = True
        """Off where there is no image root, which alone makes a producer's path safe to open."""
        self._store, self._looker, self._patience = store, looker, patience
        self._examples, self._thumbnails = Shelf(store, "examples"), Thumbnails(store)
        self._failed_at: dict[Key, float] = {}
        self._model: str | None = None
        self._measured: object = None
        self._busy = 0.0

    async def offer(self, batch: Batch) -> None:
        await self._patience.in_thread(self._thumbnails.offer, batch)

    async def keep_learning(self, is_leading: Callable[[], bool]) -> None:
        """One worker is enough: the one that is the refresher."""
        learnt_from = None
        while True:
            self._busy = 0.0
            if (
                is_leading()
                and (state := await self._patience.in_thread(self._state)) != learnt_from
            ):
                await self.learn()
                learnt_from = state
            await asyncio.sleep(max(_LEAST_REST_SECONDS, _RESTS_A_PASS * self._busy))

    async def learn(self) -> int:
        """One pass, which returns the number of examples.

        A photo whose image cannot be had gives up its place to the next.
        """
        now = time.monotonic()
        self._failed_at = {k: t for k, t in self._failed_at.items() if now - t < _FAILURE_SECONDS}
        concepts, photos, sources, have = await self._patience.in_thread(self._survey)
        tried: set[Key] = set()
        while True:
            usable = [photo for photo in photos if photo.key not in self._failed_at]
            chosen = await asyncio.to_thread(choice.samples, usable, concepts)
            wanted = {photo.key: photo for theirs in chosen.values() for photo in theirs}
            if not (missing := wanted.keys() - have - tried):
                break
            tried |= missing
            await self._describe_all([(wanted[key], sources[key]) for key in sorted(missing)])
        count = await self._patience.in_thread(self._finish, chosen)
        if failed := len(tried & self._failed_at.keys()):
            log.warning("%d images could not be had again, and so are not examples", failed)
        return count

    def _state(self) -> object:
        version = read_version(self._store)
        return version and version.id, self._examples.state(), time.monotonic() // _FAILURE_SECONDS

    def _survey(self) -> tuple[dict[str, Concept], list[Candidate], dict[Key, _Source], set[Key]]:
        """The concepts, the photos to choose among, their images, and the examples there are."""
        began, store = time.thread_time(), self._store
        snapshot, model = read_snapshot(store), store.model()
        concepts = choice.studied(snapshot.concepts if snapshot else {})
        if model != self._model:
            self._read_usable_examples()
            self._model = model
        have = self._examples.keys()
        at_hand = have | self._thumbnails.shelf.keys()
        photos, sources = [], {}
        for _, user, album in (one for shard in store.shards for one in shard.scan_albums()):
            theirs = {
                Candidate(
                    (user, photo_id), split_tags(record.tags), record.categories
                ): record.image
                for photo_id, record in album.records()
                if isinstance(record, Live) and record.image and record.categories
                if (user, photo_id) in at_hand or self._can_fetch(record)
            }
            for photo in choice.own_choice(theirs, concepts):
                photos.append(photo)
                sources[photo.key] = _Source(theirs[photo], album.packed[photo.key[1]])
        self._busy += time.thread_time() - began
        return concepts, photos, sources, have

    def _can_fetch(self, record: Live) -> bool:
        is_trusted = self.opens_stream_paths or record.stamp.partition == FILE_PARTITION
        return is_url(record.image) or (is_trusted and not record.image.startswith(INLINE))

    async def _describe_all(self, photos: list[tuple[Candidate, _Source]]) -> None:
        async def work() -> None:
            while photos:
                await self._describe(*photos.pop())

        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(_IMAGES_AT_ONCE):
                    tasks.create_task(work())
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _describe(self, photo: Candidate, source: _Source) -> None:
        image: bytes | ImageFailure | None
        if source.image.startswith(INLINE):
            image = await self._patience.in_thread(self._thumbnails.shelf.get, photo.key)
        else:
            image = await self._looker.fetcher.fetch(Image(source.image))
        if isinstance(image, bytes):
            model, features = await self._looker.embed(image)
            made = await asyncio.to_thread(describe, image, features)
            if isinstance(made, Description):
                value = msgspec.msgpack.encode(
                    Example(photo.tags, photo.categories, model, made.pack())
                )
                await self._patience.in_thread(self._examples.put, photo.key, source.record, value)
                self.on_example()
                return
        self._failed_at[photo.key] = time.monotonic()

    def _finish(self, chosen: Mapping[str, list[Candidate]]) -> int:
        """Let go of what is not chosen, and measure the concepts if their examples changed."""
        began, have = time.thread_time(), self._examples.keys()
        kept = have & {photo.key for photos in chosen.values() for photo in photos}
        self._examples.open()
        self._examples.drop(have - kept)
        waiting = self._thumbnails.shelf.keys()
        self._thumbnails.shelf.drop(waiting & kept)
        self._thumbnails.thin_out(waiting - kept, kept)
        if (state := (chosen, self._examples.state())) != self._measured:
            publish_entropies(self._store, _entropies(chosen, self._read_usable_examples()))
            self._measured = state
        metrics.EXAMPLES.set(len(kept))
        self._busy += time.thread_time() - began
        return len(kept)

    def _read_usable_examples(self) -> dict[Key, Example]:
        """Those that another model described are dropped, so that they are described again."""
        examples, model = read_examples(self._store), self._store.model()
        usable = {key: example for key, example in examples.items() if example.model == model}
        self._examples.drop(examples.keys() - usable.keys())
        return usable


def _entropies(
    chosen: Mapping[str, list[Candidate]], examples: Mapping[Key, Example]
) -> dict[str, float]:
    regions = {
        key: Description.unpack(examples[key].description).regions for key in sorted(examples)
    }
    samples = {tag: [regions[p.key] for p in chosen[tag] if p.key in regions] for tag in chosen}
    enough = {tag: photos for tag, photos in samples.items() if len(photos) >= PHOTOS_A_DRAW}
    if not enough:
        return {}
    base = Visualness(list(regions.values()))
    return {tag: base.entropy(photos) for tag, photos in enough.items()}
