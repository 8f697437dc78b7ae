"""Adding what came of images to their photos, exactly once in effect.

Categories change no count of users. So this needs nothing of a user but the one record, and
checks only that. The agents' caches stay good, in this process and in every other.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...concepts.events import Categories, ImageFailure
from ...concepts.rows import PhotoRows
from ..counters.counting import photo_amounts
from ..counters.folding import fold
from ..keys import PhotoKey
from ..shard import Shard
from ..store import Store
from .answers import Owed, SendAnswers
from .changes import Change
from .plan import Edit, Plan, new_token
from .records import (
    PHOTO_FIELD_PREFIX,
    Live,
    Passing,
    StoredPhoto,
    Tombstone,
    Uploaded,
    encode,
)

RETRY_DELAYS = (60, 600, 3600, 6 * 3600, 24 * 3600)
"""Seconds to wait after the first failure, the second, and so on. Then the photo is given up."""

_NEVER = "inf"


class Result(NamedTuple):
    photo: StoredPhoto
    """As it was when its image was fetched."""
    outcome: Categories | ImageFailure
    signature: bytes = b""


def add_results(
    store: Store,
    results: Iterable[Result],
    now: float | None = None,
    send_answers: SendAnswers | None = None,
) -> dict[PhotoKey, StoredPhoto]:
    """Returns the live photos that still have those images, as they now are."""
    photos: dict[PhotoKey, StoredPhoto] = {}
    for shard, theirs in store.by_shard(results, lambda result: result.photo.key[0]).items():
        answered: dict[PhotoKey, Owed] = {}
        while True:
            write = _Write(shard, theirs, now or time.time())
            if send_answers:
                send_answers([*write.owed.values(), *write.corrections(answered)])
                answered = write.owed
            if write.send():
                break
            shard.wait_while_held()
        photos |= write.photos
    return photos


class _Write:
    def __init__(self, shard: Shard, results: Sequence[Result], now: float) -> None:
        self.photos: dict[PhotoKey, StoredPhoto] = {}
        self.owed: dict[PhotoKey, Owed] = {}
        self._shard, self._now = shard, now
        self._current = {one.key: one for one in shard.photos({r.photo.key for r in results})}
        self._plan = Plan(token=new_token())
        self._values: list[bytes] = []
        self._classified: dict[PhotoKey, Live] = {}
        for key, result in {result.photo.key: result for result in reversed(results)}.items():
            before = self._current.get(key)
            if before and before.record.image == result.photo.record.image:
                record = _changed(before.record, result)
                if isinstance(before.record, Live):
                    self.photos[key] = (
                        StoredPhoto(key, record, encode(record)) if record else before
                    )
                if record:
                    self._stage(before, record, result)

    def corrections(self, answered: Mapping[PhotoKey, Owed]) -> Iterator[Owed]:
        """An answer sent for a write that then failed may have overtaken a later event's."""
        for key in answered.keys() - self.owed.keys():
            (user, photo_id), sent = key, answered[key]
            record = self._shard.some_photos_of({user: [photo_id]})[user].get(photo_id)
            if isinstance(record, Live) and not record.unclassified:
                yield sent._replace(photo=record.photo)
            # A passing photo leaves a tombstone also when another process gave the same answer.
            elif not record or (
                isinstance(record, Tombstone) and sent.photo and sent.photo.is_whole
            ):
                yield sent._replace(photo=None)

    def send(self) -> bool:
        if not self._values:
            return True
        rows = PhotoRows.of([user for user, _ in self._classified], [*self._classified.values()])
        rows = rows._replace(photos=0 * rows.photos)
        reply = self._shard.write(self._plan, Change(rows, photo_amounts(rows)), self._values)
        if reply.verdict == "done":
            fold(self._shard, reply.details)
        return reply.verdict == "done"

    def _stage(self, before: StoredPhoto, record: Uploaded, result: Result) -> None:
        key, plan, why = before.key, self._plan, before.record.unclassified
        assert why
        if why.answers_topic and (record.categories or not why.attempts):
            self.owed[key] = Owed(why.answers_topic, why.user, key[1], record.photo)
        plan.expect(key, before.packed)
        plan.edits.append(Edit(key[0], [PHOTO_FIELD_PREFIX + key[1]], unpacked_at=int(self._now)))
        plan.dequeue(key, before.record)
        if isinstance(record, Passing):
            self._values.append(encode(record.tombstone))
            return
        assert isinstance(record, Live)
        self._values.append(self.photos[key].packed)
        if isinstance(result.outcome, ImageFailure):
            plan.enqueue(key, record, _next_try(record, result.outcome, self._now))
        else:
            self._classified[key] = record


def _changed(record: Uploaded, result: Result) -> Uploaded | None:
    """A failure is void if the photo has been sent again, or tried again, meanwhile."""
    why, tried, outcome = record.unclassified, result.photo.record, result.outcome
    if why is None:
        return None
    if not isinstance(outcome, ImageFailure):
        return replace(record, categories=outcome, signature=result.signature, unclassified=None)
    if (record.stamp, why) != (tried.stamp, tried.unclassified):
        return None
    attempts = max(1, why.attempts + outcome.was_tried)
    why = replace(
        why,
        reason=outcome.reason,
        detail=outcome.detail,
        attempts=attempts,
        lasting=outcome.lasting,
    )
    return replace(record, unclassified=why)


def _next_try(record: Live, failure: ImageFailure, now: float) -> str:
    attempts = record.unclassified.attempts if record.unclassified else 0
    if failure.lasting or attempts > len(RETRY_DELAYS):
        return _NEVER
    return str(round(now + max(RETRY_DELAYS[attempts - 1], failure.rest_seconds)))
