"""One atomic step of a batch on one shard: as many resolved changes as fit in a script call."""

from collections.abc import Iterator

from msgspec.structs import replace

from ...concepts.steps.areas import Cuts
from ..counters.entries import Deltas
from ..facts import Marked, as_text
from ..keys import UserKey, photo_member
from ..shard import Reply, Shard, cuts_to_text
from .changes import PhotoChanges, photo_changes
from .horizon import Horizon, idle_since
from .lanes import lane_of, queue_member
from .order import Resolution
from .plan import Edit, Plan, new_token
from .precedence import Marker
from .records import (
    MARKER_FIELD,
    PHOTO_FIELD_PREFIX,
    Hidden,
    Live,
    Passing,
    Record,
    Tombstone,
    Uploaded,
    encode,
    unhidden,
)
from .users import User

STEP_BYTES = 32 << 20
"""Roughly the most of Redis's memory that a step may touch, which keeps it answering others."""

_FIELD_BYTES = 64  # what Redis spends on a field of a large hash, beside its name


class _Staged:
    """A user's part of a step."""

    def __init__(self, user: User, marker: Marker | None) -> None:
        self.user = user
        self.marker = marker
        self.packed: dict[str, bytes | None] = {}
        self.added: list[Live] = []
        self.removed: list[Live] = []
        self.whole = True


class Step:
    """Staging changes the cached counts, so it must be followed by `commit` or `undo`."""

    def __init__(self, cuts: Cuts, horizon: Horizon, budget: int = STEP_BYTES) -> None:
        self.plan = Plan(
            expected_cuts=cuts_to_text(cuts), expected_horizon=horizon.text, advance=True
        )
        self.records = 0
        """Those that it writes, not counting removals by an erasure."""
        self.written: list[tuple[UserKey, str, Record | None]] = []
        self._values: list[bytes] = []
        self._log: PhotoChanges = {}
        self._deltas = Deltas()
        self._cuts, self._horizon = cuts, horizon
        self._budget = budget
        self._staged: list[_Staged] = []

    @property
    def is_last(self) -> bool:
        return self.plan.advance

    def stage(self, key: UserKey, user: User, resolution: Resolution, is_sweep: bool) -> None:
        # Checked even if nothing changes: only Redis knows that the cache was right about that.
        self.plan.revisions[key] = user.stored.revision
        staged = _Staged(user, resolution.marker)
        for photo_id, record in self._changes(user, resolution, is_sweep):
            if self._budget <= 0:
                staged.whole = self.plan.advance = False
                break
            self._stage_record(key, staged, photo_id, record)
            self.written.append((key, photo_id, record))
        user.counts.change(staged.added, staged.removed, self._cuts, self._deltas)
        self._staged.append(staged)
        if staged.marker and staged.whole:
            self.plan.swept.append(key)
        if staged.packed or staged.marker != user.stored.marker:
            self._write_down(key, staged)

    def send(self, shard: Shard) -> Reply:
        plan, deltas = self.plan, self._deltas
        plan.photos, plan.pairs = deltas.photos, deltas.pairs
        plan.folds = deltas.tags_that_lose_a_user()
        return shard.write(plan, deltas.entries(), self._values, self._log)

    def commit(self) -> None:
        for staged in self._staged:
            stored = staged.user.stored
            if self.plan.token and (staged.packed or staged.marker != stored.marker):
                stored.revision = self.plan.token
            stored.marker = staged.marker
            if staged.whole:
                staged.user.swept = staged.marker
            for photo_id, packed in staged.packed.items():
                if packed:
                    stored.packed[photo_id] = packed
                else:
                    del stored.packed[photo_id]

    def undo(self) -> None:
        for staged in self._staged:
            staged.user.counts.change(staged.removed, staged.added, self._cuts, Deltas())

    def _changes(
        self, user: User, resolution: Resolution, is_sweep: bool
    ) -> Iterator[tuple[str, Record | None]]:
        """Each record to write, then each stored one that a new marker or the horizon changes."""
        marker = resolution.marker
        for photo_id, record in resolution.changes.items():
            wanted = self._left_of(record, marker)
            if wanted or photo_id in user.stored.packed:
                yield photo_id, wanted
        if is_sweep or (marker and marker != user.swept):
            for photo_id, record in user.stored.records():
                if photo_id not in resolution.changes:
                    is_erased = marker and marker.covers(record.stamp)
                    wanted = None if is_erased else self._left_of(record, marker)
                    if wanted != record:
                        yield photo_id, wanted

    def _left_of(self, record: Record, marker: Marker | None) -> Record | None:
        if isinstance(record, Live) and not (marker or self._horizon.retention_days):
            return record
        left = self._horizon.left_of(_under(marker, record) if marker else record)
        if left is None and isinstance(record, Tombstone) and not idle_since(record):
            self.plan.new_horizon = replace(self._horizon, has_forgotten=True).text
        return left

    def _stage_record(
        self, key: UserKey, staged: _Staged, photo_id: str, record: Record | None
    ) -> None:
        packed = staged.packed[photo_id] = encode(record) if record else None
        self._budget -= _FIELD_BYTES + len(photo_id) + len(packed or b"")
        if record:
            self.records += 1
        else:
            self.plan.erases = True
        before, photo = staged.user.stored.get(photo_id), (key, photo_id)
        if isinstance(before, Live):
            staged.removed.append(before)
            self._budget -= _cost(before)
            if not _looks_the_same(before, record):
                self.plan.detach.append(photo_member(*photo))
        if isinstance(before, Uploaded) and before.unclassified:
            self.plan.expect(photo, staged.user.stored.packed[photo_id])
            self.plan.dequeue(photo, before)
        if isinstance(record, Live):
            staged.added.append(record)
            self._budget -= _cost(record)
        if isinstance(record, Uploaded) and record.unclassified:
            self.plan.enqueue(photo, record)
            if _awaits_the_same_image(before, record):  # any claim on it still stands
                del self.plan.queue[queue_member(photo, record)]

    def _write_down(self, key: UserKey, staged: _Staged) -> None:
        self.plan.token = self.plan.token or new_token()
        unswept = not staged.whole and staged.marker != staged.user.swept
        edit = Edit(key, erasing=unswept)
        self.plan.edits.append(edit)
        if staged.marker and staged.marker != staged.user.stored.marker:
            self.plan.facts.append(as_text(Marked(key, staged.marker)))
            self.plan.erases |= (
                staged.marker.stamps != (staged.user.stored.marker or Marker()).stamps
            )
            edit.put.append(MARKER_FIELD)
            self._values.append(encode(staged.marker))
        for photo_id, packed in staged.packed.items():
            (edit.put if packed else edit.drop).append(PHOTO_FIELD_PREFIX + photo_id)
            if packed:
                self._values.append(packed)
        self._log[key] = photo_changes(staged.added, staged.removed)


def _under(marker: Marker, record: Record) -> Record:
    record = unhidden(record)
    if marker.is_banned and isinstance(record, Passing):
        return record.tombstone
    return Hidden(record) if marker.is_banned and isinstance(record, Live) else record


def _looks_the_same(before: Live, after: Record | None) -> bool:
    return isinstance(after, Live) and all(
        getattr(before, name) == getattr(after, name)
        for name in ("image", "tags", "categories", "text")
    )


def _awaits_the_same_image(before: Record | None, after: Uploaded) -> bool:
    return (
        isinstance(before, Uploaded)
        and before.unclassified is not None
        and (before.image, lane_of(before)) == (after.image, lane_of(after))
    )


def _cost(photo: Live) -> int:
    """The bytes of its counters, if all were new. Each pair stores the name of one of its tags."""
    tags = photo.tags.count(" ") + 1
    fields = tags * (tags // 2 + len(photo.categories) + 3)
    return fields * _FIELD_BYTES + tags * len(photo.tags.encode())
