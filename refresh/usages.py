"""Each concept's usage, from the refresher's arrays. concepts/batch.py has the plain way.

Like the sightings, these tables only grow: what is taken back is appended with the other sign.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..concepts.grouping import ranges, sum_by
from ..concepts.meaning.usage import (
    COMPANIONS,
    SAMPLE_USERS,
    USER_WEIGHT,
    Usage,
    sample_rank,
    summarise,
    usual_spelling,
)
from ..concepts.steps.areas import Bools, Ints
from ..concepts.steps.cells import middle_cells, user_cells
from ..concepts.steps.sightings import Sightings, take
from ..concepts.tags import SPELLING_GAP


class Usages:
    def __init__(self, sightings: Sightings) -> None:
        self._sightings = sightings
        self._ranks = array("I")
        """By the user's number."""
        self._lookers, self._categories, self._bounds = array("i"), array("h"), array("q", [0])
        """For each look, its user, and its categories end to end with where they start."""
        self._looks: dict[str, array[int]] = defaultdict(lambda: array("i"))
        self._texts: list[str] = []
        self._text_numbers: dict[str, int] = {}
        self._typed: dict[str, array[int]] = defaultdict(lambda: array("i"))
        """For each tag, (text, user, photos) triples."""

    def add_user(self, user: str) -> None:
        self._ranks.append(sample_rank(user))

    def add_categories(self, user: int, tags: Sequence[str], categories: Sequence[int]) -> None:
        """A lost category c is given as ~c."""
        look, looks = len(self._lookers), self._looks
        self._lookers.append(user)
        self._categories.extend(categories)
        self._bounds.append(len(self._categories))
        for tag in tags:
            looks[tag].append(look)

    def add_spellings(self, user: int, tags: Sequence[str], spellings: str, photos: int) -> None:
        for tag, text in zip(tags, spellings.split(SPELLING_GAP), strict=False):
            if text:
                if (number := self._text_numbers.setdefault(text, len(self._texts))) == len(
                    self._texts
                ):
                    self._texts.append(text)
                self._typed[tag].extend((number, user, photos))

    def spelling(self, tag: str, users: int) -> tuple[str, int] | None:
        return usual_spelling(self._spellers(tag), users)

    def of(self, tag: str) -> Usage | None:
        """None if its photos have gone, and the counters that made it a concept are ahead."""
        rows = self._sightings.rows(tag)
        users = np.unique(rows[:, 0])
        if len(users) == 0:
            return None
        last = np.sort(take(self._ranks, users))[:SAMPLE_USERS][-1]

        def is_asked(some: Ints) -> Bools:
            asked: Bools = take(self._ranks, some) <= last
            return asked

        others, counts = self._sightings.users_with(tag, is_asked)
        kept = counts >= max(2, np.sort(counts)[-COMPANIONS:].min(initial=2**62))
        names = map(self._sightings.tags.__getitem__, others[kept].tolist())
        looks = np.array(self._looks.get(tag, ()), np.int64)
        weights, lookers = self._weights(looks[is_asked(take(self._lookers, looks))])
        return summarise(
            users=len(users),
            cells=middle_cells(user_cells(rows[is_asked(rows[:, 0])])),
            companions=dict(zip(names, counts[kept].tolist(), strict=True)),
            weights=weights,
            lookers=lookers,
            spellers=self._spellers(tag),
        )

    def _weights(self, looks: Ints) -> tuple[dict[int, int], int]:
        """What each category weighs, and how many users have any."""
        if len(looks) == 0:
            return {}, 0
        starts = take(self._bounds, looks)
        lengths = take(self._bounds, looks + 1) - starts
        categories = take(self._categories, ranges(starts, lengths))
        user = np.repeat(np.unique(take(self._lookers, looks), return_inverse=True)[1], lengths)
        signs = np.where(categories < 0, -1, 1)
        totals = np.bincount(user, signs).astype(np.int64)
        each = np.where(totals > 0, USER_WEIGHT // np.maximum(totals, 1), 0)
        sums = np.bincount(np.maximum(categories, ~categories), signs * each[user]).astype(np.int64)
        (found,) = sums.nonzero()
        return dict(zip(found.tolist(), sums[found].tolist(), strict=True)), int((totals > 0).sum())

    def _spellers(self, tag: str) -> dict[str, int]:
        if tag not in self._typed:
            return {}
        *columns, photos = np.array(self._typed[tag], np.int64).reshape(-1, 3).T
        (texts, _), _ = sum_by(columns, photos)
        numbers, users = np.unique(texts, return_counts=True)
        return dict(
            zip(map(self._texts.__getitem__, numbers.tolist()), users.tolist(), strict=True)
        )
