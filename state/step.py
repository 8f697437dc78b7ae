"""One atomic step of a batch on one shard: as many resolved changes as fit in a script call."""

from collections import Counter
from collections.abc import Iterator

from ..concepts.areas import Cuts
from .counters import Deltas
from .keys import UserKey, photo_member
from .order import Resolution
from .plan import Edit, Plan, new_token
from .records import MARKER_FIELD, PHOTO_FIELD_PREFIX, Live, Record, Tombstone, encode
from .retries import next_due
from .shard import PhotoChanges, Reply, Shard, cuts_to_text
from .users import User

STEP_BUDGET = 500_000
"""Roughly the most counters that a step may touch, which keeps Redis answering other clients."""


class _Staged:
    """A user's part of a step."""

    def __init__(self, user: User, marker: Tombstone | None) -> None:
        self.user = user
        self.marker = marker
        self.packed: dict[str, bytes | None] = {}
        self.added: list[Live] = []
        self.removed: list[Live] = []
        self.whole = True


class Step:
    """Staging changes the cached tallies, so it must be followed by `commit` or `undo`."""

    def __init__(self, cuts: Cuts, now: float, budget: int = STEP_BUDGET) -> None:
        self.plan = Plan(expected_cuts=cuts_to_text(cuts), advance=True)
        self._values: list[bytes] = []
        self._log: PhotoChanges = {}
        self._deltas = Deltas()
        self._cuts = cuts
        self._now = now
        self._budget = budget
        self._staged: list[_Staged] = []

    @property
    def is_last(self) -> bool:
        return self.plan.advance

    def stage(self, key: UserKey, user: User, resolution: Resolution) -> None:
        # Checked even if nothing changes: only Redis knows that the cache was right about that.
        self.plan.revisions[key] = user.album.revision
        staged = _Staged(user, resolution.marker)
        for photo_id, record in _changes(user, resolution):
            if self._budget <= 0:
                staged.whole = self.plan.advance = False
                break
            self._stage_record(key, staged, photo_id, record)
        user.tally.change(staged.added, staged.removed, self._cuts, self._deltas)
        self._staged.append(staged)
        if staged.marker and staged.whole:
            self.plan.swept.append(key)
        if staged.packed or staged.marker != user.album.marker:
            self._write_down(key, staged)

    def send(self, shard: Shard) -> Reply:
        plan, deltas = self.plan, self._deltas
        plan.photos, plan.pairs = deltas.photos, deltas.pairs
        plan.folds = deltas.tags_that_lose_a_user()
        return shard.write(plan, deltas.entries(), self._values, self._log)

    def commit(self) -> None:
        for staged in self._staged:
            album = staged.user.album
            if self.plan.token and (staged.packed or staged.marker != album.marker):
                album.revision = self.plan.token
            album.marker = staged.marker
            if staged.whole:
                staged.user.swept = staged.marker
            for photo_id, packed in staged.packed.items():
                if packed:
                    album.packed[photo_id] = packed
                else:
                    del album.packed[photo_id]

    def undo(self) -> None:
        for staged in self._staged:
            staged.user.tally.change(staged.removed, staged.added, self._cuts, Deltas())

    def _stage_record(
        self, key: UserKey, staged: _Staged, photo_id: str, record: Record | None
    ) -> None:
        staged.packed[photo_id] = encode(record) if record else None
        self._budget -= 1
        before = staged.user.album.get(photo_id)
        if isinstance(before, Live):
            staged.removed.append(before)
            self._budget -= _cost(before)
            if before.image and not _looks_the_same(before, record):
                self.plan.unshelve.append(photo_member(key, photo_id))
            if before.unclassified:
                self.plan.retries[photo_member(key, photo_id)] = False
        if isinstance(record, Live):
            staged.added.append(record)
            self._budget -= _cost(record)
            if record.unclassified:
                due = next_due(record.unclassified, self._now)
                self.plan.retries[photo_member(key, photo_id)] = due

    def _write_down(self, key: UserKey, staged: _Staged) -> None:
        self.plan.token = self.plan.token or new_token()
        unswept = not staged.whole and staged.marker != staged.user.swept
        edit = Edit(key, erasing=unswept)
        self.plan.edits.append(edit)
        if staged.marker != staged.user.album.marker:
            edit.put.append(MARKER_FIELD)
            self._values.append(encode(staged.marker))
        for photo_id, packed in staged.packed.items():
            (edit.put if packed else edit.drop).append(PHOTO_FIELD_PREFIX + photo_id)
            if packed:
                self._values.append(packed)
        gained = Counter((photo.lat, photo.lon, photo.tags) for photo in staged.added)
        gained.subtract((photo.lat, photo.lon, photo.tags) for photo in staged.removed)
        self._log[key] = [(*sighting, photos) for sighting, photos in gained.items()]


def _changes(user: User, resolution: Resolution) -> Iterator[tuple[str, Record | None]]:
    """Each record to write, then each one that an erasure leaves to be removed."""
    yield from resolution.changes.items()
    marker = resolution.marker
    if marker and marker != user.swept:
        for photo_id, record in user.album.records():
            if record.stamp <= marker.stamp and photo_id not in resolution.changes:
                yield photo_id, None


def _looks_the_same(before: Live, after: Record | None) -> bool:
    return isinstance(after, Live) and all(
        getattr(before, name) == getattr(after, name) for name in ("image", "tags", "categories")
    )


def _cost(photo: Live) -> int:
    tags = photo.tags.count(" ") + 1
    return tags * (tags // 2 + len(photo.categories) + 3)
