"""What events do: a user's stored photos and new events in, the records to change out.

1. For each photo the latest event wins, as precedence.py has it. A duplicate changes nothing.
2. A delete or retraction leaves a tombstone, even for a photo never seen.
3. An erasure leaves a marker, and everything of the user that the marker covers goes.
4. A file's row without a date never brings back what an erasure or an earlier run removed.
5. A photo whose image is unchanged keeps its categories. Any other image joins the queue.

Resolving the same events again changes nothing, which is what makes every retry safe.
"""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from ...concepts.events import (
    Basis,
    Delete,
    Erase,
    Event,
    Photo,
    Stamp,
    Upload,
)
from .precedence import Marker, carried_past, supersedes
from .records import (
    ANY_RUN,
    NO_RUN,
    Live,
    Passing,
    Record,
    Tombstone,
    Unclassified,
    UserPhotos,
    unhidden,
)

_MOST_SKEW_MICROS = 24 * 3600 * 1_000_000
"""An erasure is not carried past a clock that is further ahead: it would bar the user for years."""


class Outcome(StrEnum):
    UPLOADED = "uploaded"
    SKIPPED = "skipped"  # an upload with no position or no tags
    DELETED = "deleted"
    ERASED = "erased"
    OUTDATED = "outdated"  # a duplicate, or beaten by a later event
    WITHHELD = "withheld"  # by rule 4
    UNAPPLIED = "unapplied"  # an undated removal of what the stream or a dated event put there


Input = Event | Marker
"""A marker is merged into the user's: it comes from `erase` or `ban`, or back from the ledger."""


class Resolution:
    def __init__(
        self, stored: UserPhotos, events: Iterable[Input], answers_topic: str = ""
    ) -> None:
        """Events of one partition or file come in their order there."""
        self.winners: dict[str, Upload | Delete] = {}
        """The event behind each change."""
        self._answers_topic = answers_topic
        self.marker = stored.marker
        self.changes: dict[str, Record] = {}
        self.outcomes: Counter[Outcome] = Counter()
        self.unapplied: list[Stamp] = []
        self._new: set[str] = set()
        self._stored = stored
        for event in events:
            if isinstance(event, Marker):
                self.outcomes[self._mark((self.marker or Marker()).merged(event))] += 1
            else:
                outcome = self._erase(event) if isinstance(event, Erase) else self._replace(event)
                self.outcomes[outcome] += 1
                if outcome is Outcome.UNAPPLIED:
                    self.unapplied.append(event.stamp)

    def new_photos(self) -> list[Live]:
        is_banned = self.marker and self.marker.is_banned
        records = (self.changes.get(photo_id) for photo_id in (() if is_banned else self._new))
        return [record for record in records if isinstance(record, Live)]

    def _current(self, photo_id: str) -> Record | None:
        record = self.changes.get(photo_id) or self._stored.get(photo_id)
        if record is None or (self.marker and self.marker.covers(record.stamp)):
            return None
        return Tombstone(record.stamp, NO_RUN) if isinstance(record, Passing) else unhidden(record)

    def _all_current(self) -> dict[str, Record]:
        ids = self._stored.packed.keys() | self.changes.keys()
        return {photo_id: record for photo_id in ids if (record := self._current(photo_id))}

    def _erase(self, event: Erase) -> Outcome:
        marker, stamp, records = self.marker or Marker(), event.stamp, self._all_current()
        if stamp.basis is not Basis.UNDATED:
            stamps = (record.stamp for record in records.values())
            credible = (one for one in stamps if one.micros < stamp.micros + _MOST_SKEW_MICROS)
            return self._mark(marker.with_erasure(carried_past(stamp, credible)))
        marker = marker.with_erasure(stamp)
        live = {key: record for key, record in records.items() if isinstance(record, Live)}
        outcome = self._mark(marker.with_photos(k for k in live if marker.covers(live[k].stamp)))
        is_whole = all(record.stamp.basis is Basis.UNDATED for record in live.values())
        return outcome if is_whole else Outcome.UNAPPLIED

    def _mark(self, marker: Marker) -> Outcome:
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
                return refusal
        self.winners[event.id] = event
        if isinstance(event, Upload) and photo:
            self._upload(event, stamp, photo, before)
            return Outcome.UPLOADED
        passing = self._passing(event, stamp) if self._answers_topic else None
        self.changes[event.id] = passing or Tombstone(stamp, _yields_to(event, before))
        return Outcome.DELETED if isinstance(event, Delete) else Outcome.SKIPPED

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
        if before is None:
            self._new.add(event.id)
        image = event.image.reference if event.image else ""
        categories, signature = photo.categories, b""
        if image and not categories and isinstance(before, Live) and before.image == image:
            categories, signature = before.categories, before.signature
        queued = self._queued(event) if image and not categories else None
        tags, spellings = " ".join(photo.tags), photo.spellings
        self.changes[event.id] = Live(
            stamp, photo.lat, photo.lon, tags, categories, image, queued, spellings, signature
        )

    def _passing(self, event: Upload | Delete, stamp: Stamp) -> Passing | None:
        if not (isinstance(event, Upload) and event.image and event.rest) or event.rest.categories:
            return None
        rest, image = event.rest, event.image.reference
        return Passing(
            stamp, rest.lat, rest.lon, " ".join(rest.tags), (), image, self._queued(event)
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
