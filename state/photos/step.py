"""One atomic step of a batch on one shard: as many resolved changes as fit in a script call."""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from operator import attrgetter

from msgspec.structs import replace

from ...concepts.rows import PhotoRows
from ...concepts.steps.areas import Cuts
from ..counters.counting import Counting, count_anew
from ..facts import Marked, as_text
from ..keys import UserKey, photo_member
from ..shard import Reply, Shard, cuts_to_text
from .changes import Change
from .horizon import Horizon, idle_since
from .lanes import lane_of, queue_member
from .order import Resolution
from .plan import Edit, Plan, new_token
from .precedence import Marker
from .records import Hidden, Live, Passing, Record, Tombstone, Uploaded, encode, unhidden
from .user_photos import MARKER_FIELD, Writes
from .users import User

STEP_BYTES = 24 << 20
"""Roughly the most that a step may send to Redis, which keeps it answering others."""
MOST_TO_SWEEP_AT_ONCE = 2000
"""Records of one user, where a larger sweep can be left for later."""

_RECORD_BYTES, _PAIR_BYTES = 400, 20

_counted = attrgetter("lat", "lon", "tags", "spellings", "day", "categories", "signature")
_looks = attrgetter("image", "tags", "categories", "text")


class Sweep(Enum):
    """Whose stored records are checked against their marker and the horizon."""

    MARKED = auto()
    """Those who have an erasure or a marker in the batch."""
    SMALL = auto()
    """The same if they are few. Others are left as `erasing`, so that the stream goes on."""
    ALL = auto()


class Step:
    """Staging changes the users' stored records, so they must be read again unless it is done."""

    def __init__(self, cuts: Cuts, horizon: Horizon, budget: int = STEP_BYTES) -> None:
        self.plan = Plan(
            expected_cuts=cuts_to_text(cuts), expected_horizon=horizon.text, advance=True
        )
        self.records = 0
        """Those that it writes, not counting removals by an erasure."""
        self.written: list[tuple[UserKey, str, Record | None]] = []
        self.unswept: set[UserKey] = set()
        """Those whose sweep is left for later."""
        self._values: list[bytes] = []
        self._owners: list[UserKey] = []
        self._photos: list[Live] = []
        self._signs: list[int] = []
        self._users: dict[UserKey, User] = {}
        self._uncounted: dict[UserKey, list[Live]] = {}
        self._cuts, self._horizon = cuts, horizon
        self._budget = budget

    @property
    def is_last(self) -> bool:
        return self.plan.advance

    def stage(self, key: UserKey, user: User, resolution: Resolution, sweep: Sweep) -> None:
        # Checked even if nothing changes: only Redis knows that the cache was right about that.
        self.plan.revisions[key] = user.revision
        stored, marker, rows = user.stored, resolution.marker, len(self._photos)
        if user.unswept is None and (sweep is Sweep.ALL or resolution.has_marks):
            if sweep is Sweep.SMALL and len(stored.packed) > MOST_TO_SWEEP_AT_ONCE:
                self.unswept.add(key)
            else:
                user.unswept = list(reversed(stored.packed))
        records: Writes = {}
        loose: set[str] = set()
        for photo_id, record in self._changes(user, resolution):
            if self._budget <= 0:
                self.plan.advance = False
                break
            records[photo_id] = self._stage_record(key, user, photo_id, record, loose)
        if len(self._photos) > rows and user.counts is None:
            self._uncounted[key] = list(stored.live())
        if marker and user.unswept == []:
            self.plan.swept.append(key)
        if records or marker != stored.marker:
            self._write_down(key, user, marker, stored.change(records, loose))

    def send(self, shard: Shard, pause: Callable[[], None]) -> Reply:
        """The users' counts take it in if it is done."""
        if not self.plan.token:
            return shard.write(self.plan)
        for key, counts in count_anew(self._uncounted, self._cuts, pause).items():
            self._users[key].counts = counts
        rows = PhotoRows.of(self._owners, self._photos, self._signs)
        theirs = (self._users[UserKey(key)].counts for key in rows.users)
        counting = Counting(rows, list(filter(None, theirs)), self._cuts)
        self.plan.photos = sum(self._signs)
        reply = shard.write(self.plan, Change(rows, *counting.changes()), self._values)
        if reply.verdict == "done":
            counting.commit()
            for user in self._users.values():
                user.revision = self.plan.token
        return reply

    def _changes(self, user: User, resolution: Resolution) -> Iterator[tuple[str, Record | None]]:
        """Each record to write, then each stored one that a new marker or the horizon changes."""
        marker, is_plain = (
            resolution.marker,
            not (resolution.marker or self._horizon.retention_days),
        )
        for photo_id, record in resolution.changes.items():
            wanted = record if is_plain and type(record) is Live else self._left_of(record, marker)
            if wanted or photo_id in user.stored.packed:
                yield photo_id, wanted
        while user.unswept:
            photo_id = user.unswept[-1]
            if photo_id not in resolution.changes and (found := user.stored.get(photo_id)):
                is_erased = marker and marker.covers(found.stamp)
                wanted = None if is_erased else self._left_of(found, marker)
                if wanted != found:
                    yield photo_id, wanted
            user.unswept.pop()

    def _left_of(self, record: Record, marker: Marker | None) -> Record | None:
        left = self._horizon.left_of(_under(marker, record) if marker else record)
        if left is None and isinstance(record, Tombstone) and not idle_since(record):
            self.plan.new_horizon = replace(self._horizon, has_forgotten=True).text
        return left

    def _stage_record(
        self, key: UserKey, user: User, photo_id: str, record: Record | None, loose: set[str]
    ) -> bytes | None:
        self.written.append((key, photo_id, record))
        before = user.stored.get(photo_id)
        is_recounted = before is None or self._stage_removal(key, user, photo_id, before, record)
        if record is None:
            self.plan.erases = True
            self._budget -= _RECORD_BYTES
            return None
        self.records += 1
        if is_recounted and type(record) is Live:
            self._count(key, record, 1)
        if isinstance(record, Uploaded) and record.unclassified:
            loose.add(photo_id)
            self.plan.enqueue((key, photo_id), record)
            if _awaits_the_same_image(before, record):  # any claim on it still stands
                del self.plan.queue[queue_member((key, photo_id), record)]
        packed = encode(record)
        self._budget -= _RECORD_BYTES + 4 * len(packed)  # its tags are named for the counters too
        return packed

    def _stage_removal(
        self, key: UserKey, user: User, photo_id: str, before: Record, after: Record | None
    ) -> bool:
        """False if the two count alike."""
        if isinstance(before, Uploaded) and before.unclassified:
            self.plan.expect((key, photo_id), user.stored.packed[photo_id])
            self.plan.dequeue((key, photo_id), before)
        if not isinstance(before, Live):
            return True
        if not isinstance(after, Live) or _looks(before) != _looks(after):
            self.plan.detach.append(photo_member(key, photo_id))
        if isinstance(after, Live) and _counted(before) == _counted(after):
            return False
        self._count(key, before, -1)
        return True

    def _count(self, key: UserKey, photo: Live, sign: int) -> None:
        self._owners.append(key)
        self._photos.append(photo)
        self._signs.append(sign)
        self._budget -= _PAIR_BYTES * photo.tags.count(" ") ** 2 // 2

    def _write_down(self, key: UserKey, user: User, marker: Marker | None, fields: Writes) -> None:
        self.plan.token = self.plan.token or new_token()
        self._users[key], stored = user, user.stored
        if marker and marker != stored.marker:
            self.plan.facts.append(as_text(Marked(key, marker)))
            self.plan.erases |= marker.stamps != (stored.marker or Marker()).stamps
            fields[MARKER_FIELD], stored.marker = encode(marker), marker
        edit = Edit(key, revision=self.plan.token, is_new=not user.revision)
        edit.erasing = bool(marker and user.unswept) or key in self.unswept
        self._values += self.plan.edit(edit, fields)


def _under(marker: Marker, record: Record) -> Record:
    record = unhidden(record)
    if marker.is_banned and isinstance(record, Passing):
        return record.tombstone
    return Hidden(record) if marker.is_banned and isinstance(record, Live) else record


def _awaits_the_same_image(before: Record | None, after: Uploaded) -> bool:
    return (
        isinstance(before, Uploaded)
        and before.unclassified is not None
        and (before.image, lane_of(before)) == (after.image, lane_of(after))
    )
