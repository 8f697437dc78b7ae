"""Keeps the store's examples equal to the choice that its photos and graph call for.

It works in passes, apart from the stream, which never waits for it. A pass reads every user's
photos, and gives the image stage those that are newly chosen and were not candidates.
"""

import asyncio
import base64
import logging
import time
from collections.abc import Callable, Mapping

from ..concepts.events import Image
from ..concepts.graph import Concept
from ..monitor import metrics
from ..monitor.outages import OutageWaiter
from ..state.graph.published import publish_entropies, read_snapshot, read_version
from ..state.keys import PhotoKey
from ..state.photos.attachments import Attachments
from ..state.photos.records import Live, StoredPhoto, split_tags
from ..streams.images.stage import ImageStage, Job
from . import choice
from .candidates import Candidates
from .choice import Candidate
from .examples import EXAMPLES, Describer, Example, decode_example, read_examples
from .pixels.description import Description
from .visualness import PHOTOS_A_DRAW, Visualness

_LEAST_REST_SECONDS = 2.0
_RESTS_A_PASS = 10  # so that reading the store takes at most a tenth of a core
_FAILURE_SECONDS = 3600.0

log = logging.getLogger(__name__)

_Survey = tuple[dict[str, Concept], list[Candidate], dict[PhotoKey, StoredPhoto], set[PhotoKey]]


class Learner:
    def __init__(self, images: ImageStage, waiter: OutageWaiter) -> None:
        """From now on, the stage also describes candidates."""
        store = self._store = images.store
        self._images, self._waiter = images, waiter
        self._describer, self._candidates = Describer(store, EXAMPLES), Candidates(store)
        self._examples = self._describer.kept
        self._thumbnails = Attachments(store, "thumbnails")
        """What a store of format 1 kept of its inline images."""
        self._failed_at: dict[PhotoKey, float] = {}
        self._model: str | None = None
        self._measured: object = None
        self._busy = 0.0
        images.extensions.append(self._candidates)

    async def keep_learning(self, is_leading: Callable[[], bool]) -> None:
        """One worker is enough: the one that is the refresher."""
        learnt_from = None
        while True:
            self._busy = 0.0
            if is_leading() and (state := await self._waiter.in_thread(self._state)) != learnt_from:
                await self.learn()
                learnt_from = state
            await asyncio.sleep(max(_LEAST_REST_SECONDS, _RESTS_A_PASS * self._busy))

    async def learn(self) -> int:
        """One pass, which returns the number of examples.

        A photo whose image cannot be had gives up its place to the next.
        """
        now = time.monotonic()
        self._failed_at = {k: t for k, t in self._failed_at.items() if now - t < _FAILURE_SECONDS}
        concepts, photos, sources, have = await self._waiter.in_thread(self._survey)
        tried: set[PhotoKey] = set()
        while True:
            usable = [photo for photo in photos if photo.key not in self._failed_at]
            chosen = await asyncio.to_thread(choice.samples, usable, concepts)
            wanted = {photo.key: photo for theirs in chosen.values() for photo in theirs}
            if not (missing := wanted.keys() - have - tried):
                break
            tried |= missing
            jobs = await self._waiter.in_thread(self._jobs, [sources[k] for k in sorted(missing)])
            await self._images.work_on(jobs)
            have = await self._waiter.in_thread(self._examples.keys)
            self._failed_at |= dict.fromkeys(missing - have, time.monotonic())
        count = await self._waiter.in_thread(self._finish, chosen)
        if failed := len(tried & self._failed_at.keys()):
            log.warning("%d images could not be had again, and so are not examples", failed)
        return count

    def _state(self) -> object:
        version = read_version(self._store)
        return version and version.id, self._examples.state(), time.monotonic() // _FAILURE_SECONDS

    def _survey(self) -> _Survey:
        """The concepts, the photos to choose among, their images, and the examples there are."""
        began, store = time.thread_time(), self._store
        snapshot, model = read_snapshot(store), store.model()
        concepts = choice.studied(snapshot.concepts if snapshot else {})
        if model != self._model:
            self._read_usable_examples()
            self._model = model
        have = self._examples.keys()
        at_hand = have | self._candidates.kept.keys() | self._thumbnails.keys()
        photos, sources = [], {}
        for _, user, stored in (one for shard in store.shards for one in shard.scan_users()):
            theirs = {
                Candidate((user, photo_id), split_tags(record.tags), record.categories): record
                for photo_id, record in stored.records()
                if isinstance(record, Live) and record.image and record.categories
                if (user, photo_id) in at_hand or self._images.can_fetch(record)
            }
            for photo in choice.own_choice(theirs, concepts):
                photos.append(photo)
                sources[photo.key] = StoredPhoto(
                    photo.key, theirs[photo], stored.packed[photo.key[1]]
                )
        self._busy += time.thread_time() - began
        return concepts, photos, sources, have

    def _jobs(self, chosen: list[StoredPhoto]) -> list[Job]:
        """A candidate becomes an example as it is. The others need their images again."""
        jobs = []
        for photo in chosen:
            described = self._candidates.kept.get(photo.key)
            if described and decode_example(described).model == self._model:
                self._examples.put(photo, described)
            else:
                thumbnail = self._thumbnails.get(photo.key)
                image = Image("", base64.b64encode(thumbnail).decode()) if thumbnail else None
                jobs.append(Job(photo, [self._describer], image))
        return jobs

    def _finish(self, chosen: Mapping[str, list[Candidate]]) -> int:
        """Let go of what is not chosen, and measure the concepts if their examples changed."""
        began, have = time.thread_time(), self._examples.keys()
        kept = have & {photo.key for photos in chosen.values() for photo in photos}
        self._examples.open()
        self._examples.drop(have - kept)
        self._candidates.thin_out(kept)
        self._thumbnails.drop(self._thumbnails.keys() & kept)
        if (state := (chosen, self._examples.state())) != self._measured:
            publish_entropies(self._store, _entropies(chosen, self._read_usable_examples()))
            self._measured = state
        metrics.EXAMPLES.set(len(kept))
        self._busy += time.thread_time() - began
        return len(kept)

    def _read_usable_examples(self) -> dict[PhotoKey, Example]:
        """Those that another model described are dropped, so that they are described again."""
        examples, model = read_examples(self._store), self._store.model()
        usable = {key: example for key, example in examples.items() if example.model == model}
        self._examples.drop(examples.keys() - usable.keys())
        return usable


def _entropies(
    chosen: Mapping[str, list[Candidate]], examples: Mapping[PhotoKey, Example]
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
