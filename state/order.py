"""Which events win: a user's stored album and new events in, the records to change out.

1. For each photo the greatest stamp wins, and an equal one is a duplicate.
2. A delete or retraction leaves a tombstone, even for a photo never seen.
3. An erasure leaves a marker, and everything of the user with a smaller stamp goes.
4. A file's row without a date is stamped when it is read, although it may be years old. So it
   never brings back what the stream or an earlier run removed.
5. A photo whose image is unchanged keeps its categories.

Resolving the same events again changes nothing, which is what makes every retry safe.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from ..concepts.events import (
    FILE_PARTITION,
    Delete,
    Erase,
    Event,
    Image,
    ImageFailure,
    Look,
    Photo,
    Stamp,
    Upload,
)
from .records import ANY_RUN, NO_RUN, Album, Live, Record, Tombstone, Unclassified


class Outcome(StrEnum):
    UPLOADED = "uploaded"
    SKIPPED = "skipped"  # an upload with no position or no tags
    DELETED = "deleted"
    ERASED = "erased"
    OUTDATED = "outdated"  # a duplicate, or beaten by a later event
    WITHHELD = "withheld"  # by rule 4


class Retry(Struct, frozen=True):
    """Look at a photo's image again. Void if the photo has changed, or been tried, since."""

    user: str
    id: str
    stamp: Stamp
    attempts: int


class Resolution:
    def __init__(
        self, album: Album, events: Iterable[Event | Retry], looks: Mapping[Image, Look]
    ) -> None:
        self.marker = album.marker
        self.changes: dict[str, Record] = {}
        self.outcomes: Counter[Outcome] = Counter()
        self._new: set[str] = set()
        self.wanted: set[Image] = set()
        """Images that must be looked at before `changes` can be written."""

        self._album = album
        self._unseen: dict[str, tuple[Image, Live, str, int]] = {}
        for event in sorted(events, key=lambda event: event.stamp):
            if isinstance(event, Retry):
                self._retry(event)
            elif isinstance(event, Erase):
                self.outcomes[self._erase(event)] += 1
            else:
                self.outcomes[self._replace(event)] += 1
        self._fill_in(looks)

    def new_photos(self) -> list[Live]:
        records = (self.changes.get(photo_id) for photo_id in self._new)
        return [record for record in records if isinstance(record, Live)]

    def _current(self, photo_id: str) -> Record | None:
        record = self.changes.get(photo_id) or self._album.get(photo_id)
        return None if record and self._is_erased(record.stamp) else record

    def _is_erased(self, stamp: Stamp) -> bool:
        return self.marker is not None and stamp <= self.marker.stamp

    def _erase(self, event: Erase) -> Outcome:
        if self._is_erased(event.stamp):
            return Outcome.OUTDATED
        # A file that repeats an earlier run's erasure takes it over, so that ingesting the file
        # twice keeps the rows that follow the erasure. The stream's erasure is never taken over.
        by_stream = self.marker is not None and self.marker.yields_to == NO_RUN
        self.marker = Tombstone(event.stamp, NO_RUN if by_stream else _run_of(event.stamp))
        self.changes.clear()
        self._unseen.clear()
        return Outcome.ERASED

    def _replace(self, event: Upload | Delete) -> Outcome:
        before = self._current(event.id)
        if self._is_erased(event.stamp) or (before and event.stamp <= before.stamp):
            return Outcome.OUTDATED
        undated = event.undated and not isinstance(before, Live)
        if undated and _bars(self.marker, event.stamp):
            return Outcome.WITHHELD  # not even a tombstone, which would store the photo's id
        if isinstance(event, Upload) and event.photo:
            if undated and _bars(before, event.stamp):
                return Outcome.WITHHELD
            self._upload(event, event.photo, before)
            return Outcome.UPLOADED
        self._unseen.pop(event.id, None)
        self.changes[event.id] = Tombstone(event.stamp, _yields_to(event, before))
        return Outcome.DELETED if isinstance(event, Delete) else Outcome.SKIPPED

    def _upload(self, event: Upload, photo: Photo, before: Record | None) -> None:
        if before is None:
            self._new.add(event.id)
        image = event.image.reference if event.image else ""
        categories = photo.categories
        if image and not categories and isinstance(before, Live) and before.image == image:
            categories = before.categories
        record = Live(event.stamp, photo.lat, photo.lon, " ".join(photo.tags), categories, image)
        self.changes[event.id] = record
        self._unseen.pop(event.id, None)
        if event.image and not categories:
            self._unseen[event.id] = (event.image, record, event.user, 0)

    def _retry(self, retry: Retry) -> None:
        record = self._current(retry.id)
        if (
            isinstance(record, Live)
            and record.stamp == retry.stamp
            and record.unclassified
            and record.unclassified.attempts == retry.attempts
        ):
            self._unseen[retry.id] = (Image(record.image), record, retry.user, retry.attempts)

    def _fill_in(self, looks: Mapping[Image, Look]) -> None:
        for photo_id, (image, record, user, attempts) in self._unseen.items():
            look = looks.get(image)
            if look is None:
                self.wanted.add(image)
            elif isinstance(look, ImageFailure):
                why = Unclassified(user, look.reason, look.detail, attempts + 1, look.lasting)
                self.changes[photo_id] = replace(record, unclassified=why)
            else:
                self.changes[photo_id] = replace(record, categories=look, unclassified=None)


def _run_of(stamp: Stamp) -> int:
    return stamp.offset if stamp.partition == FILE_PARTITION else NO_RUN


def _bars(record: Record | None, stamp: Stamp) -> bool:
    """Does it keep out an undated row with this stamp?"""
    return isinstance(record, Tombstone) and record.yields_to not in (ANY_RUN, _run_of(stamp))


def _yields_to(event: Upload | Delete, before: Record | None) -> int:
    run = _run_of(event.stamp)
    if run == NO_RUN:
        return NO_RUN
    if isinstance(before, Tombstone) and before.yields_to != ANY_RUN:
        return before.yields_to
    # A row that merely lacks a position or tags removed nothing: a corrected file may add it.
    return ANY_RUN if isinstance(event, Upload) and not isinstance(before, Live) else run
