"""What events do: a user's stored photos and new events in, the records to change out.

1. For each photo the latest event wins, as precedence.py has it. A duplicate changes nothing.
2. A delete or retraction leaves a tombstone, even for a photo never seen. That of an upload
   is idle, and so short-lived, until the photo is known to have counted or been deleted.
3. An erasure leaves a marker, and everything of the user that the marker covers goes.
4. A file's row without a date never brings back what an erasure or an earlier run removed.
5. A photo whose image is unchanged keeps its categories. Any other image joins the queue.
6. An upload from beyond the horizon replaces its photo, and counts for nothing.

Resolving the same events again changes nothing, which is what makes every retry safe.
"""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from ...concepts.events import (
    Basis,
    Delete,
    Erase,
    Event,
    Photo,
    Stamp,
    Upload,
)
from .horizon import Horizon, idle_since
from .precedence import Marker, carried_past, supersedes
from .records import (
    ANY_RUN,
    NO_RUN,
    Live,
    Passing,
    Record,
    Tombstone,
    Unclassified,
    unhidden,
)
from .user_photos import UserPhotos

_MOST_SKEW_MICROS = 24 * 3600 * 1_000_000
"""An erasure is not carried past a clock that is further ahead: it would bar the user for years."""


class Outcome(StrEnum):
    UPLOADED = "uploaded"
    SKIPPED = "skipped"  # an upload with no position or no tags
    EXPIRED = "expired"  # by rule 6
    DELETED = "deleted"
    ERASED = "erased"
    OUTDATED = "outdated"  # a duplicate, or beaten by a later event
    WITHHELD = "withheld"  # by rule 4
    UNAPPLIED = "unapplied"  # an undated removal of what the stream or a dated event put there


Input = Event | Marker
"""A marker is merged into the user's: it comes from `erase` or `ban`, or back from the ledger."""


class Terms(NamedTuple):
    """What a write depends on, beside its events and the stored photos."""

    horizon: Horizon = Horizon()
    answers_topic: str = ""
    keeps_text: bool = False


class Resolution:
    def __init__(self, stored: UserPhotos, events: Iterable[Input], terms: Terms) -> None:
        """Events of one partition or file come in their order there."""
        self.winners: dict[str, Upload | Delete] = {}
        """The event behind each change."""
        self._horizon, self._answers_topic, self._keeps_text = terms
        self.marker = stored.marker
        self.changes: dict[str, Record] = {}
        self.outcomes: Counter[Outcome] = Counter()
        self.unapplied: list[Stamp] = []
        self.has_marks = False
        """Some event is an erasure or a marker, if only a duplicate."""
        self._stored = stored
        for event in events:
            if isinstance(event, Marker):
                self.outcomes[self._mark((self.marker or Marker()).merged(event))] += 1
            else:
                outcome = self._erase(event) if isinstance(event, Erase) else self._replace(event)
                self.outcomes[outcome] += 1
                if outcome is Outcome.UNAPPLIED:
                    self.unapplied.append(event.stamp)

    def _current(self, photo_id: str) -> Record | None:
        record = self.changes.get(photo_id) or self._stored.get(photo_id)
        if record is None or (self.marker and self.marker.covers(record.stamp)):
            return None
        return record.tombstone if isinstance(record, Passing) else unhidden(record)

    def _current_of(self, stored_ids: Iterable[str]) -> dict[str, Record]:
        """With all that have changed."""
        ids = self.changes.keys() | stored_ids
        return {photo_id: record for photo_id in ids if (record := self._current(photo_id))}

    def _erase(self, event: Erase) -> Outcome:
        marker, stamp, stored = self.marker or Marker(), event.stamp, self._stored
        if stamp.basis is not Basis.UNDATED:
            later = (key for key, record in stored.records() if record.stamp.micros > stamp.micros)
            stamps = (record.stamp for record in self._current_of(later).values())
            credible = (one for one in stamps if one.micros < stamp.micros + _MOST_SKEW_MICROS)
            return self._mark(marker.with_erasure(carried_past(stamp, credible)))
        marker, records = marker.with_erasure(stamp), self._current_of(stored.packed)
        live = {key: record for key, record in records.items() if isinstance(record, Live)}
        outcome = self._mark(marker.with_photos(k for k in live if marker.covers(live[k].stamp)))
        is_whole = all(record.stamp.basis is Basis.UNDATED for record in live.values())
        return outcome if is_whole else Outcome.UNAPPLIED

    def _mark(self, marker: Marker) -> Outcome:
        self.has_marks = True
        if marker == self.marker:
            return Outcome.OUTDATED
        self.marker = marker
        for photo_id, record in list(self.changes.items()):
            if marker.covers(record.stamp):
                del self.changes[photo_id]
        return Outcome.ERASED

    def _replace(self, event: Upload | Delete) -> Outcome:
        before, stamp = self._current(event.id), event.stamp
        photo = event.photo if isinstance(event, Upload) else None
        if before or self.marker:
            stamp = self._placed(stamp, before)
            if refusal := self._refusal(event.id, stamp, before, is_removal=photo is None):
                self._note_kept_out(event, before)
                return refusal
        if isinstance(event, Upload) and photo and not self._horizon.is_past(stamp, photo.day):
            is_timeless = stamp.basis is Basis.UNDATED and not photo.day
            if is_timeless and self._horizon.has_forgotten and not before:
                return Outcome.WITHHELD
            self.winners[event.id] = event
            self._upload(event, stamp, photo, before)
            return Outcome.UPLOADED
        if before or not photo or stamp.basis is not Basis.UNDATED:
            self.winners[event.id] = event
            tombstone = self._tombstone(event, stamp, before)
            self.changes[event.id] = self._passing(event, tombstone) or tombstone
        if isinstance(event, Delete):
            return Outcome.DELETED
        return Outcome.EXPIRED if photo else Outcome.SKIPPED

    def _tombstone(self, event: Upload | Delete, stamp: Stamp, before: Record | None) -> Tombstone:
        was_idle = before is None or (isinstance(before, Tombstone) and idle_since(before))
        if isinstance(event, Upload) and was_idle:
            return self._horizon.idle_tombstone(stamp, _yields_to(event, before))
        return Tombstone(stamp, _yields_to(event, before))

    def _note_kept_out(self, event: Upload | Delete, before: Record | None) -> None:
        """A late event can show that an idle tombstone did remove something."""
        record = self.changes.get(event.id) or self._stored.get(event.id)
        is_real = isinstance(event, Delete) or (
            event.photo and not self._horizon.is_past(event.stamp, event.photo.day)
        )
        if before and is_real and isinstance(record, Tombstone | Passing) and record.idle_since:
            self.changes[event.id] = replace(record, idle_since=0)

    def _placed(self, stamp: Stamp, before: Record | None) -> Stamp:
        if self.marker and self.marker.stamps:
            if stamp.basis is Basis.SENT and isinstance(before, Live):
                stamp = stamp._replace(basis=Basis.STREAM)  # an edit, which brings nothing back
            stamp = carried_past(stamp, self.marker.stamps)
        return carried_past(stamp, [before.stamp]) if before else stamp

    def _refusal(
        self, photo_id: str, stamp: Stamp, before: Record | None, is_removal: bool
    ) -> Outcome | None:
        is_undated = stamp.basis is Basis.UNDATED
        if is_undated and isinstance(before, Tombstone) and not is_removal:
            if before.yields_to not in (ANY_RUN, stamp.offset):
                return Outcome.WITHHELD
        elif is_undated and isinstance(before, Live) and before.stamp.basis is not Basis.UNDATED:
            return Outcome.UNAPPLIED if is_removal else Outcome.OUTDATED
        if before and not supersedes(stamp, before.stamp):
            return Outcome.OUTDATED
        # What a marker keeps out leaves not even a tombstone, which would store the photo's id.
        is_sent = stamp.basis is Basis.SENT
        if self.marker and (self.marker.covers(stamp) or (is_sent and self.marker.lists(photo_id))):
            return Outcome.WITHHELD if is_undated or is_sent else Outcome.OUTDATED
        return None

    def _upload(self, event: Upload, stamp: Stamp, photo: Photo, before: Record | None) -> None:
        image = event.image.reference if event.image else ""
        categories, signature = photo.categories, b""
        if image and not categories and isinstance(before, Live) and before.image == image:
            categories, signature = before.categories, before.signature
        queued = self._queued(event) if image and not categories else None
        tags, spellings = " ".join(photo.tags), photo.spellings
        text = event.text if self._keeps_text else ""
        self.changes[event.id] = Live(
            stamp,
            photo.lat,
            photo.lon,
            tags,
            categories,
            image,
            queued,
            spellings,
            signature,
            photo.day,
            event.time,
            text,
        )

    def _passing(self, event: Upload | Delete, tombstone: Tombstone) -> Passing | None:
        if not (self._answers_topic and isinstance(event, Upload) and event.image):
            return None
        rest = event.rest or event.photo
        if not rest or rest.categories:
            return None
        return Passing(
            tombstone.stamp,
            rest.lat,
            rest.lon,
            " ".join(rest.tags),
            image=event.image.reference,
            unclassified=self._queued(event),
            day=rest.day,
            idle_since=tombstone.idle_since,
        )

    def _queued(self, event: Upload) -> Unclassified:
        return Unclassified(event.user, answers_topic=self._answers_topic)


def _yields_to(event: Upload | Delete, before: Record | None) -> int:
    if event.stamp.basis is not Basis.UNDATED:
        return NO_RUN
    if isinstance(before, Tombstone) and before.yields_to != ANY_RUN:
        return before.yields_to
    # A row that merely lacks a position or tags removed nothing: a corrected file may add it.
    removes = isinstance(event, Delete) or isinstance(before, Live)
    return event.stamp.offset if removes else ANY_RUN
