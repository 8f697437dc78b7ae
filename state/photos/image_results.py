"""Adding what came of images to their photos, exactly once in effect.

Categories change no count of users. So this needs nothing of a user but the one record, and
checks only that. The agents' caches stay good, in this process and in every other.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ...concepts.events import Categories, ImageFailure
from ..counters.entries import CLASSIFIED, Deltas
from ..keys import PhotoKey
from ..shard import Shard
from ..store import Store
from .changes import PhotoChanges, photo_changes
from .plan import Edit, Plan, new_token
from .records import PHOTO_FIELD_PREFIX, Live, StoredPhoto, encode, split_tags

RETRY_DELAYS = (60, 600, 3600, 6 * 3600, 24 * 3600)
"""Seconds to wait after the first failure, the second, and so on. Then the photo is given up."""

_NEVER = "inf"


class Result(NamedTuple):
    photo: StoredPhoto
    """As it was when its image was fetched."""
    outcome: Categories | ImageFailure


def add_results(
    store: Store, results: Iterable[Result], now: float | None = None
) -> dict[PhotoKey, StoredPhoto]:
    """Returns the photos that still have those images, as they now are."""
    by_shard = defaultdict(list)
    for result in results:
        by_shard[store.shard_of(result.photo.key[0])].append(result)
    photos: dict[PhotoKey, StoredPhoto] = {}
    for shard, theirs in by_shard.items():
        while (written := _try_to_add(shard, theirs, now or time.time())) is None:
            shard.wait_while_held()
        photos |= written
    return photos


def _try_to_add(
    shard: Shard, results: Sequence[Result], now: float
) -> dict[PhotoKey, StoredPhoto] | None:
    current = {photo.key: photo for photo in shard.photos({r.photo.key for r in results})}
    photos: dict[PhotoKey, StoredPhoto] = {}
    plan, deltas, values = Plan(token=new_token()), Deltas(), []
    log: PhotoChanges = defaultdict(list)
    for result in results:
        key = user, photo_id = result.photo.key
        before = current.get(key)
        if key in photos or not before or before.record.image != result.photo.record.image:
            continue
        photos[key] = before
        if record := _changed(before.record, result):
            photos[key] = StoredPhoto(key, record, encode(record))
            plan.expect(key, before.packed)
            plan.edits.append(Edit(user, [PHOTO_FIELD_PREFIX + photo_id], is_revision=False))
            values.append(photos[key].packed)
            plan.dequeue(key, before.record)
            if isinstance(result.outcome, ImageFailure):
                plan.enqueue(key, record, _next_try(record, result.outcome, now))
            else:
                deltas.fields[1][split_tags(record.tags)] += (CLASSIFIED, *record.categories)
                log[user] += photo_changes([record], [before.record])
    if values and shard.write(plan, deltas.entries(), values, log).verdict != "done":
        return None
    return photos


def _changed(record: Live, result: Result) -> Live | None:
    """A failure is void if the photo has been sent again, or tried again, meanwhile."""
    why, tried, outcome = record.unclassified, result.photo.record, result.outcome
    if why is None:
        return None
    if not isinstance(outcome, ImageFailure):
        return replace(record, categories=outcome, unclassified=None)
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
