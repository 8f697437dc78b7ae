"""A bounded cache of users' tallies. It is never trusted: every write checks its revision.

A user's album is read whole to make their tally, and to erase them. Otherwise a batch reads only
the records that its events name.
"""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice

from ..concepts.events import Erase, Event
from .keys import UserKey
from .order import Retry
from .records import Album, Tombstone
from .shard import Shard
from .tally import Tally

CACHE_BYTES = 1_000_000_000
_USER_BYTES = 1000  # on top of their tally
_USERS_A_READ = 200

Events = Mapping[UserKey, Sequence[Event | Retry]]


class User:
    def __init__(self, album: Album) -> None:
        self.album = album
        """Its records are let go after each batch."""
        self.tally = Tally(album.live())
        self.swept: Tombstone | None = None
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
            key: [event.id for event in events[key] if not isinstance(event, Erase)]
            for key, user in cached.items()
            if user.swept == user.album.marker and Erase not in map(type, events[key])
        }
        for key, album in shard.parts_of_albums(ids).items():
            if album.revision == cached[key].album.revision:
                self._in_use[key] = cached[key]
                cached[key].album = album
        for some in _in_reads(key for key in wanted if key not in self._in_use):
            self._in_use.update(zip(some, map(User, shard.albums(some)[1]), strict=True))
        return {key: self._in_use[key] for key in events}

    def forget(self, keys: Iterable[UserKey]) -> None:
        for key in keys:
            del self._in_use[key]

    def release(self) -> None:
        for key, user in self._in_use.items():
            user.album.packed = {}
            user.size = _USER_BYTES + user.tally.size
            self._users[key] = user
            self._size += user.size
        self._in_use.clear()
        while self._size > self._capacity and len(self._users) > 1:
            self._size -= self._users.popitem(last=False)[1].size


def _in_reads(keys: Iterator[UserKey]) -> Iterator[list[UserKey]]:
    while some := list(islice(keys, _USERS_A_READ)):
        yield some
