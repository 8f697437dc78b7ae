"""A bounded cache of users' albums and tallies. It is never trusted: every write checks it."""

from collections import OrderedDict
from collections.abc import Iterable

from .keys import UserKey
from .records import Album, Tombstone
from .shard import Shard
from .tally import Tally

CACHED_PHOTOS = 1_000_000
_USER_WEIGHT = 5  # an empty user takes as much memory as this many photos
_USERS_A_READ = 200


class User:
    def __init__(self, album: Album) -> None:
        self.album = album
        self.tally = Tally(album.live())
        self.weight = 0
        self.swept: Tombstone | None = None
        """The marker whose erased records are known to be gone."""


class UserCache:
    """Drops the least recently used, between batches only."""

    def __init__(self, photos: int = CACHED_PHOTOS) -> None:
        self._users: OrderedDict[UserKey, User] = OrderedDict()
        self._capacity = photos
        self._weight = 0

    def fetch(self, shard: Shard, keys: Iterable[UserKey]) -> dict[UserKey, User]:
        keys = list(keys)
        absent = [key for key in keys if key not in self._users]
        for start in range(0, len(absent), _USERS_A_READ):
            some = absent[start : start + _USERS_A_READ]
            self._users.update(zip(some, map(User, shard.albums(some)[1]), strict=True))
        for key in keys:
            self._users.move_to_end(key)
            user = self._users[key]
            weight = len(user.album.packed) + _USER_WEIGHT
            self._weight += weight - user.weight
            user.weight = weight
        return {key: self._users[key] for key in keys}

    def forget(self, keys: Iterable[UserKey]) -> None:
        for key in keys:
            self._weight -= self._users.pop(key).weight

    def shrink(self) -> None:
        while self._weight > self._capacity and len(self._users) > 1:
            self.forget([next(iter(self._users))])
