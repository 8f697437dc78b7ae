"""Chunks: photos as columns, with all of a user's photos in one chunk.

So a count of distinct users is the plain sum over the chunks, and only one need be in memory.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from ..events import Photo
from ..rows import Counted, PhotoRows
from .workspace import Pile, Workspace

PHOTOS_A_CHUNK = 100_000
_USERS_A_PASS = 500


class Chunks:
    """It can be read again and again."""

    def __init__(self, workspace: Workspace) -> None:
        self.photos = 0
        self._pile: Pile[PhotoRows] = workspace.pile()
        self._users: list[str] = []
        self._waiting: list[Counted] = []

    def add(self, user: str, photos: Sequence[Counted]) -> None:
        """Once for each user."""
        self.photos += len(photos)
        self._users += [user] * len(photos)
        self._waiting += photos
        if len(self._waiting) >= PHOTOS_A_CHUNK:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            self._pile.append(PhotoRows.of(self._users, self._waiting))
            self._users, self._waiting = [], []

    def __iter__(self) -> Iterator[PhotoRows]:
        self.flush()
        return iter(self._pile)


def photos_in(rows: PhotoRows, users: Collection[str]) -> Iterator[tuple[int, str, Photo]]:
    """The number, user and photo of each row of these users."""
    is_wanted = np.array([user in users for user in rows.users], bool)
    for row in np.flatnonzero(is_wanted[rows.user]).tolist():
        yield row, rows.users[rows.user[row]], rows.photo(row)


def photos_of(chunks: Iterable[PhotoRows], users: Sequence[str]) -> Iterator[list[Photo]]:
    """Each one's in turn, read as they are needed."""
    for start in range(0, len(users), _USERS_A_PASS):
        some = dict.fromkeys(users[start : start + _USERS_A_PASS])
        found = defaultdict(list)
        for rows in chunks:
            for _, user, photo in photos_in(rows, some):
                found[user].append(photo)
        yield from map(found.__getitem__, some)
