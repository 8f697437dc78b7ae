"""A bounded cache of users' counts. It is never trusted: every write checks its revision.

A user's photos are read whole to make their counts, and to erase them. Otherwise a batch reads only
the records that its events name.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from ...concepts.events import Erase
from ..counters.user_counts import UserCounts
from ..keys import UserKey
from ..shard import Shard
from .order import Input
from .precedence import Marker
from .records import UserPhotos

CACHE_BYTES = 1_000_000_000
_USER_BYTES = 1000  # on top of their counts
_USERS_A_READ = 200
_ERASURES = (Erase, Marker)

Events = Mapping[UserKey, Sequence[Input]]


class User:
    def __init__(self, stored: UserPhotos) -> None:
        self.stored = stored
        """Its records are let go after each batch."""
        self.counts = UserCounts(stored.live())
        self.swept: Marker | None = None
        """The marker whose erased records are known to be gone."""
        self.size = 0


class UserCache:
    """Drops the least recently used, between batches only."""

    def __init__(self, capacity: int = CACHE_BYTES) -> None:
        self._users: OrderedDict[UserKey, User] = OrderedDict()
        self._in_use: dict[UserKey, User] = {}
        self._capacity = capacity
        self._size = 0

    def fetch(self, shard: Shard, events: Events) -> dict[UserKey, User]:
        """Each user, with all the records that their events need, until `release`."""
        wanted = [key for key in events if key not in self._in_use]
        cached = {key: self._users.pop(key) for key in wanted if key in self._users}
        self._size -= sum(user.size for user in cached.values())
        ids = {
            key: [event.id for event in events[key] if not isinstance(event, _ERASURES)]
            for key, user in cached.items()
            if user.swept == user.stored.marker
            and not any(isinstance(event, _ERASURES) for event in events[key])
        }
        for key, stored in shard.some_photos_of(ids).items():
            if stored.revision == cached[key].stored.revision:
                self._in_use[key] = cached[key]
                cached[key].stored = stored
        for some in _in_reads(key for key in wanted if key not in self._in_use):
            self._in_use.update(zip(some, map(User, shard.stored_photos(some)[1]), strict=True))
        return {key: self._in_use[key] for key in events}

    def forget(self, keys: Iterable[UserKey]) -> None:
        for key in keys:
            del self._in_use[key]

    def clear(self) -> None:
        """But for those in use."""
        self._users.clear()
        self._size = 0

    def release(self) -> None:
        for key, user in self._in_use.items():
            user.stored.packed = {}
            user.size = _USER_BYTES + user.counts.size
            self._users[key] = user
            self._size += user.size
        self._in_use.clear()
        while self._size > self._capacity and len(self._users) > 1:
            self._size -= self._users.popitem(last=False)[1].size


def _in_reads(keys: Iterator[UserKey]) -> Iterator[list[UserKey]]:
    while some := list(islice(keys, _USERS_A_READ)):
        yield some
