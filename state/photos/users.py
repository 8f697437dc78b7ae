"""A bounded cache of users' counts. It is never trusted: every write checks its revision.

A user's photos are read whole to make their counts, and to erase them. Otherwise a batch reads only
the records that its events name.
"""

from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from ...concepts.events import Erase
from ..counters.arena import Arena
from ..counters.user_counts import UserCounts
from ..keys import UserKey
from ..shard import Shard
from .order import Input
from .precedence import Marker
from .user_photos import UserPhotos

CACHE_BYTES = 500_000_000
REVISION_LENGTH = 16
"""What may follow in a revision tells only that records were moved into blocks."""

_USER_BYTES = 500  # on top of their counts
_USERS_A_READ = 200
_ERASURES = (Erase, Marker)

Events = Mapping[UserKey, Sequence[Input]]


class User:
    """One who is being written to."""

    def __init__(self, stored: UserPhotos, counts: UserCounts | None) -> None:
        self.stored = stored
        self.counts = counts
        """None until they are needed, and then `stored` is whole."""
        self.revision = stored.revision
        """As Redis has it. A step that fails leaves `stored` ahead of that."""
        self.unswept: list[str] | None = None
        """The records that a sweep has yet to look at, the next one last."""


class UserCache:
    """Drops the least recently used, between batches only."""

    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._kept: OrderedDict[UserKey, tuple[str, UserCounts, int]] = OrderedDict()
        """With their revisions and sizes."""
        self._in_use: dict[UserKey, User] = {}
        self._capacity = capacity
        self._size = 0
        self._arena: Arena | None = None

    def fetch(self, shard: Shard, events: Events) -> dict[UserKey, User]:
        """Each user, with all the records that their events need, until `release`."""
        wanted = [key for key in events if key not in self._in_use]
        kept = {key: self._kept.pop(key) for key in wanted if key in self._kept}
        self._size -= sum(size for _, _, size in kept.values())

        def counts(key: UserKey, stored: UserPhotos) -> UserCounts | None:
            is_good = key in kept and kept[key][0] == stored.revision[:REVISION_LENGTH]
            return kept[key][1] if is_good else None

        named = ((key, _ids(events[key])) for key in kept)
        for key, stored in shard.some_photos_of({key: ids for key, ids in named if ids}).items():
            if theirs := counts(key, stored):
                self._in_use[key] = User(stored, theirs)
        missing = [key for key in wanted if key not in self._in_use]
        for start in range(0, len(missing), _USERS_A_READ):
            some = missing[start : start + _USERS_A_READ]
            for key, stored in zip(some, shard.stored_photos(some)[1], strict=True):
                self._in_use[key] = User(stored, counts(key, stored))
        return {key: self._in_use[key] for key in events}

    def forget(self, keys: Iterable[UserKey]) -> None:
        for key in keys:
            del self._in_use[key]

    def clear(self) -> None:
        """But for those in use."""
        self._kept.clear()
        self._size = 0

    def put_back(self, keys: Iterable[UserKey]) -> None:
        """Their records are read again when they are next fetched."""
        for key in keys:
            user = self._in_use.pop(key)
            if user.counts and not user.counts.is_cluttered:
                if self._arena:
                    user.counts.move_to(self._arena)
                size = _USER_BYTES + user.counts.size
                self._kept[key] = user.revision[:REVISION_LENGTH], user.counts, size
                self._size += size

    def release(self) -> None:
        self.put_back(list(self._in_use))
        if not self._arena and self._size > self._capacity // 2:
            with suppress(OSError):  # there may be no folder to write in
                self._arena = Arena()
        while self._size > self._capacity and len(self._kept) > 1:
            self._size -= self._kept.popitem(last=False)[1][2]


def _ids(events: Sequence[Input]) -> list[str]:
    """None of them if there is an erasure, which needs all the records."""
    ids = [event.id for event in events if not isinstance(event, _ERASURES)]
    return ids if len(ids) == len(events) else []
