"""The uploads that one process has yet to judge. Adding never waits, and its memory is bounded."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import NamedTuple

from ..state.keys import PhotoKey, UserKey

MOST_UPLOADS = 100_000
MOST_BYTES = 64 << 20


class Fetched(NamedTuple):
    reference: str
    data: bytes


class Backlog:
    """Users take turns, each with their latest first, so that one with many holds up nobody."""

    def __init__(self, most_uploads: int = MOST_UPLOADS, most_bytes: int = MOST_BYTES) -> None:
        self._users: OrderedDict[UserKey, dict[str, Fetched | None]] = OrderedDict()
        self._most_uploads, self._room = most_uploads, most_bytes
        self._uploads = 0
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return self._uploads

    def add(self, key: PhotoKey, image: Fetched | None = None) -> None:
        """An image that does not fit is fetched again. An upload that does not awaits a sweep."""
        user, photo_id = key
        with self._lock:
            if photo_id not in self._users.get(user, ()):
                if self._uploads >= self._most_uploads:
                    return
                self._users.setdefault(user, {})[photo_id] = None
                self._uploads += 1
            if image and not self._users[user][photo_id] and len(image.data) <= self._room:
                self._users[user][photo_id] = image
                self._room -= len(image.data)

    def pop(self, may_start: Callable[[PhotoKey], bool]) -> tuple[PhotoKey, Fetched | None] | None:
        """A user whose next upload may not start is passed over."""
        with self._lock:
            nexts = ((user, next(reversed(theirs))) for user, theirs in self._users.items())
            if (key := next(filter(may_start, nexts), None)) is None:
                return None
            user, photo_id = key
            theirs = self._users.pop(user)
            image = theirs.pop(photo_id)
            if theirs:
                self._users[user] = theirs
            self._uploads -= 1
            self._room += len(image.data) if image else 0
            return key, image
