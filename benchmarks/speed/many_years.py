"""A generated decade: the year's world and habits, with ten times its users, made in arrays.

Only a few thousand outings are in memory at once. Each user's are spread over the whole time.
"""

from collections.abc import Iterator
from itertools import pairwise
from statistics import NormalDist

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from placegraph.concepts.grouping import ranges

from .generator import GOLDEN_RATIO, NEW_YEAR, SYLLABLES, UPLOADS, USERS, Looks, Upload, Year, sizes

Ints = NDArray[np.int64]

_SECONDS = 3652 * 86_400
_FIRST_SECOND = NEW_YEAR + 365 * 86_400 - _SECONDS
_OUTINGS_AT_ONCE = 4000
_UPLOADS_A_CHANGE = 100


class Row(Struct, gc=False):
    id: str
    user: str
    lat: float
    lon: float
    tags: list[str]
    categories: list[int]
    taken: str


class Delete(Struct, gc=False, tag_field="op", tag="delete"):
    id: str
    user: str


class Decade:
    def __init__(self, uploads: int, seed: int = 0) -> None:
        self.uploads, self.deletes, self.edits = uploads, 0, 0
        self._random, self._looks = np.random.default_rng(seed), Looks(seed)
        self._world = world = Year(seed)
        spots = [spot for region in world.regions.items for spot in region.items]
        self._spots = np.array([spot[:2] for spot in spots])
        self._themes = np.array([spot.theme for spot in spots])
        self._names = np.array([spot.names for spot in spots], object)
        self._common = np.array(world.common.items, object)
        self._common_sums = np.array(world.common.sums)
        self._themed = np.array([theme.items for theme in world.themed], object)
        self._make_users(max(1, round(uploads * USERS / UPLOADS)))

    def _make_users(self, count: int) -> None:
        self.photos = np.array(sizes(self.uploads, count))
        self.users = np.array([f"{10_000_000 + number}@N00" for number in range(count)], object)
        self._homes = self._draw(self._world.regions.sums, count)
        spread = ((np.arange(count) * GOLDEN_RATIO + 0.5) % 1).tolist()
        self._wordiness = np.exp(list(map(NormalDist(1.875, 0.78).inv_cdf, spread)))
        has_own = self._random.random(count) < 0.5
        self._habit_counts = 3 + (self.photos**0.55).astype(int) + has_own
        self._habit_starts = self._habit_counts.cumsum() - self._habit_counts
        self._habits = self._common[self._draw(self._common_sums, self._habit_counts.sum())]
        self._habits[self._habit_starts[has_own]] = self._new_words(has_own.sum())
        self._habit_sums = np.cumsum(np.arange(1.0, self._habit_counts.max() + 1) ** -1.1)

    def events(self) -> Iterator[list[Row | Delete]]:
        """In order. One upload in a hundred brings an edit or a delete of any earlier photo."""
        random, done, earlier = self._random, 0, []
        user, size = self._outings()
        for start in range(0, len(user), _OUTINGS_AT_ONCE):
            some = slice(start, start + _OUTINGS_AT_ONCE)
            rows = self._rows(user[some], size[some], done, _SECONDS / self.uploads)
            changes = (done + len(rows)) // _UPLOADS_A_CHANGE - done // _UPLOADS_A_CHANGE
            done += len(rows)
            chosen = random.choice(len(rows), min(len(rows), 2 * changes), replace=False)
            earlier += (msgspec.msgpack.encode(rows[at]) for at in chosen)
            yield rows + [self._change(earlier) for _ in range(min(changes, len(earlier)))]

    def more(self, count: int, after: int) -> list[Upload]:
        """From the same users, each as active as before. `after` numbers them, past any others."""
        self._random = np.random.default_rng(after)
        size = self._sizes(count)
        size = size[: np.searchsorted(size.cumsum(), count) + 1]
        user = self._draw(self.photos.cumsum(), len(size))
        rows = self._rows(user, size, after, _SECONDS / self.uploads)
        return msgspec.to_builtins(rows[:count])

    def _change(self, earlier: list[bytes]) -> Row | Delete:
        at = self._random.integers(len(earlier))
        earlier[at], earlier[-1] = earlier[-1], earlier[at]
        row = msgspec.msgpack.decode(earlier.pop(), type=Row)
        if self.deletes < self.edits:
            self.deletes += 1
            return Delete(row.id, row.user)
        self.edits += 1
        (tag,) = self._common[self._draw(self._common_sums, 1)]
        return replace(row, tags=[*row.tags[1:], tag], lat=round(row.lat + 0.002, 6))

    def _outings(self) -> tuple[Ints, Ints]:
        """The user and the size of each."""
        users, left, parts = np.arange(len(self.photos)), self.photos, []
        while len(users):
            size = np.minimum(left, self._sizes(len(users)))
            parts.append(np.stack([users, size]))
            users, left = users[left > size], (left - size)[left > size]
        user, size = self._random.permutation(np.hstack(parts), axis=1)
        return user, size

    def _rows(self, user: Ints, size: Ints, first: int, seconds_apart: float) -> list[Row]:
        random, world, count = self._random, self._world, int(size.sum())
        away = self._draw(world.regions.sums, len(user))
        region = np.where(random.random(len(user)) < 0.7, self._homes[user], away)
        ranks = world.regions.items[0].sums
        spot = region * len(ranks) + self._draw(ranks, len(user))
        outing, starts = np.repeat(np.arange(len(user)), size), size.cumsum() - size
        moves, retags = random.random(count) < 0.42, random.random(count) < 0.28
        moves[starts] = retags[starts] = True
        positions = random.normal(self._spots[spot[outing[moves]]], 0.003).round(6)
        tag_sets = self._tag_sets(user, spot, outing[retags])
        clock = random.exponential(1 / 3.5, count).cumsum()
        order = np.argsort(clock + (random.random(len(user)) * count - clock[starts])[outing])
        numbers = first + np.arange(count)
        taken = (_FIRST_SECOND + numbers * seconds_apart).astype("datetime64[s]")
        return list(
            map(
                Row,
                map(str, (30_000_000_000 + 7 * numbers).tolist()),
                self.users[user[outing[order]]].tolist(),
                *positions[(moves.cumsum() - 1)[order]].T.tolist(),
                map(tag_sets.__getitem__, (retags.cumsum() - 1)[order].tolist()),
                self._looks.of(self._themes[spot[outing[order]]]),
                np.datetime_as_string(taken, timezone="UTC").tolist(),
            )
        )

    def _tag_sets(self, user: Ints, spot: Ints, outing: Ints) -> list[list[str]]:
        """`outing` is that of each set. An outing's first set is its base, and others add to it."""
        random = self._random
        wanted = (self._wordiness[user] * random.lognormal(0, 0.58, len(user))).round()
        wanted = wanted.clip(1, 75).astype(int)
        is_named = random.random((len(user), 3)) < 0.5
        is_named &= is_named.cumsum(axis=1) <= wanted[:, None]
        named = is_named.sum(axis=1)
        words = self._tags(np.repeat(user, wanted), np.repeat(spot, wanted))
        words[ranges(wanted.cumsum() - wanted, named)] = self._names[spot][is_named]
        bases = _split(words, wanted)
        added = np.where(np.diff(outing, prepend=-1), 0, 1 + wanted[outing] // 5)
        whose = np.repeat(outing, added)
        extras = _split(self._tags(user[whose], spot[whose]), added)
        pairs = zip(outing.tolist(), extras, strict=True)
        return [list(dict.fromkeys(bases[at] + more))[:75] for at, more in pairs]

    def _tags(self, user: Ints, spot: Ints) -> NDArray[np.object_]:
        random, world = self._random, self._world
        reach = self._habit_sums[self._habit_counts[user] - 1]
        rank = np.searchsorted(self._habit_sums, random.random(len(user)) * reach)
        tags = self._habits[self._habit_starts[user] + rank]
        kind = np.searchsorted([0.0937, 0.313, 0.6], random.random(len(user)))
        new, common, themed = (np.flatnonzero(kind == number) for number in range(3))
        tags[new] = self._new_words(len(new))
        tags[common] = self._common[self._draw(self._common_sums, len(common))]
        rank = self._draw(world.themed[0].sums, len(themed))
        tags[themed] = self._themed[self._themes[spot[themed]], rank]
        return tags

    def _new_words(self, count: int) -> list[str]:
        """Of four to six syllables, so that hardly any comes twice."""
        syllables = self._random.choice(SYLLABLES, (count, 6))
        syllables[np.arange(6) >= self._random.integers(4, 7, (count, 1))] = ""
        return syllables.view("U12").ravel().tolist()

    def _sizes(self, count: int) -> Ints:
        return np.minimum(500, 1 + self._random.lognormal(1.65, 1.45, count).astype(int))

    def _draw(self, sums: NDArray[np.float64], count: int) -> Ints:
        return np.searchsorted(sums, self._random.random(count) * sums[-1])


def _split(words: NDArray[np.object_], counts: Ints) -> list[list[str]]:
    every = words.tolist()
    return [every[start:end] for start, end in pairwise([0, *counts.cumsum().tolist()])]
