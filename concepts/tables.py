"""All that is known of the live photos, in arrays that only grow."""

import zlib
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from .events import Photo
from .grouping import sum_by
from .steps.areas import Ints
from .steps.looks import Looks
from .steps.sightings import Sightings, take
from .tags import SPELLING_GAP
from .time.timeline import Timeline


def user_rank(user: str) -> int:
    """A number below 2^32. Every sample of users is of those with the lowest."""
    return zlib.crc32(user.encode())


class Tables:
    def __init__(self) -> None:
        self.sightings = Sightings()
        self.timeline = Timeline(self.sightings)
        self.looks = Looks()
        self.users: dict[str, int] = {}
        """Their numbers, in order."""
        self._ranks = array("I")
        self._texts: list[str] = []
        self._text_numbers: dict[str, int] = {}
        self._typed: dict[str, array[int]] = defaultdict(lambda: array("i"))
        """For each tag, (text, user, photos) triples."""

    @classmethod
    def of(cls, photos: Iterable[tuple[str, Photo]]) -> Self:
        """Without their spellings and times."""
        tables = cls()
        for user, photo in photos:
            number = tables.number_of(user)
            tables.sightings.add(number, photo.lat, photo.lon, photo.tags, 1)
            if photo.categories:
                tables.looks.add_categories(number, photo.tags, photo.categories)
            if photo.signature:
                tables.looks.add_signature(number, photo.tags, photo.signature, 1)
        return tables

    def number_of(self, user: str) -> int:
        if user not in self.users:
            self.users[user] = len(self._ranks)
            self._ranks.append(user_rank(user))
        return self.users[user]

    def ranks(self, users: Ints) -> Ints:
        return take(self._ranks, users)

    def add_spellings(self, user: int, tags: Sequence[str], spellings: str, photos: int) -> None:
        for tag, text in zip(tags, spellings.split(SPELLING_GAP), strict=False):
            if text:
                if text not in self._text_numbers:
                    self._text_numbers[text] = len(self._texts)
                    self._texts.append(text)
                self._typed[tag].extend((self._text_numbers[text], user, photos))

    def spellers(self, tag: str) -> dict[str, int]:
        """The users who typed it in each way."""
        if tag not in self._typed:
            return {}
        *columns, photos = np.array(self._typed[tag], np.int64).reshape(-1, 3).T
        (texts, _), _ = sum_by(columns, photos)
        numbers, users = np.unique(texts, return_counts=True)
        return {self._texts[n]: count for n, count in zip(numbers, users.tolist(), strict=True)}
