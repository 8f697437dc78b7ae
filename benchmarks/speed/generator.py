"""A generated year of uploads, with the totals of the paper's Flickr data and the habits of parks.

Users go on outings, each to one spot, and upload them in bursts. An outing's photos mostly repeat
their tags and often their position. Tags name the spot, its town and region, its theme, the user's
habits, anything at all, or something that nobody else will ever write. Categories follow the theme.
"""

import itertools
from bisect import bisect
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import accumulate
from math import exp
from random import Random
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

UPLOADS, USERS = 2_206_873, 28_945

NEW_YEAR = 1_672_531_200 + 12 * 3600
_SECONDS = 365 * 86_400

_THEMES, _CORE = 200, 11
GOLDEN_RATIO = (1 + 5**0.5) / 2
SYLLABLES = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]

Upload = dict[str, Any]


class Spot(NamedTuple):
    lat: float
    lon: float
    theme: int
    names: tuple[str, str, str]
    """Of its region, its town and itself."""


class Zipf:
    """Draws the item of rank r in proportion to (r + shift) ** -power."""

    def __init__(self, items: list[Any], power: float, shift: float = 1) -> None:
        self.items = items
        self.sums = list(accumulate((rank + shift) ** -power for rank in range(len(items))))

    def draw(self, random: Random) -> Any:
        return self.items[bisect(self.sums, random.random() * self.sums[-1])]


class User(NamedTuple):
    name: str
    photos: int
    home: Zipf
    wordiness: float
    habits: Zipf


class Shot(NamedTuple):
    user: str
    theme: int
    lat: float
    lon: float
    tags: list[str]


class Looks:
    """Ten categories for a photo: seven of its theme's eleven, and three from anywhere."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._orders = np.array([self._random.permutation(1000) for _ in range(_THEMES)])

    def of(self, themes: NDArray[np.int64]) -> list[list[int]]:
        random, count = self._random, len(themes)
        strays = random.random(count) < 0.25  # an outing's photos do not all show its theme
        themes = np.where(strays, random.integers(_THEMES, size=count), themes % _THEMES)
        core = np.argsort(np.linspace(0, 2, _CORE) - random.gumbel(size=(count, _CORE)))[:, :7]
        rest = _CORE + 3 * random.integers((1000 - _CORE) // 3, size=(count, 3)) + np.arange(3)
        return self._orders[themes[:, None], np.hstack([core, rest])].tolist()


class Year:
    def __init__(self, seed: int = 0) -> None:
        self._random = Random(seed)
        self._looks = Looks(seed)
        self._words: set[str] = set()
        self._users: list[User] = []
        self._clock: Iterator[float] = iter(())
        self._ids = iter(range(30_000_000_000, 2**62, 7))  # as long as Flickr's
        self.common = Zipf(self._new_words(120_000), 1.15, 25)
        self.themed = [Zipf(self._new_words(400), 1.45) for _ in range(_THEMES)]
        self._theme = Zipf(list(range(_THEMES)), 0.8, 3)
        self.regions = Zipf([self._region() for _ in range(50)], 0.9, 2)

    def uploads(self, count: int = UPLOADS, users: int = USERS) -> Iterator[Upload]:
        """Those of so many new users, in the order of time, evenly over 2023. `more` goes on so."""
        outings, self._clock = [], itertools.count(NEW_YEAR, _SECONDS / count)
        for photos in sizes(count, users):
            self._users.append(user := self._new_user(photos))
            while photos:
                outings.append(self._outing(user, most=photos))
                photos -= len(outings[-1])
        return self._in_bursts(outings)

    def more(self, count: int) -> Iterator[Upload]:
        """From the same users, each as active as before."""
        outings, sums = [], list(accumulate(user.photos for user in self._users))
        while count:
            (user,) = self._random.choices(self._users, cum_weights=sums)
            outings.append(self._outing(user, most=count))
            count -= len(outings[-1])
        return self._in_bursts(outings)

    def themes_of_spots(self) -> dict[str, list[str]]:
        """For each spot's own name, the words of its theme, the commonest first."""
        spots = (spot for region in self.regions.items for spot in region.items)
        return {spot.names[2]: self.themed[spot.theme].items for spot in spots}

    def _in_bursts(self, outings: list[list[Shot]]) -> Iterator[Upload]:
        random, timed, count = self._random, [], sum(map(len, outings))
        for outing in outings:
            time = random.random() * count
            for shot in outing:
                time += random.expovariate(3.5)
                timed.append((time, shot))
        timed.sort(key=lambda pair: pair[0])
        for start in range(0, count, 10_000):
            shots = [shot for _, shot in timed[start : start + 10_000]]
            looks = self._looks.of(np.array([shot.theme for shot in shots]))
            for (user, _, lat, lon, tags), categories in zip(shots, looks, strict=True):
                where = {"id": str(next(self._ids)), "user": user, "lat": lat, "lon": lon}
                taken = f"{datetime.fromtimestamp(next(self._clock), UTC):%Y-%m-%dT%H:%M:%SZ}"
                yield where | {"tags": tags, "categories": categories, "taken": taken}

    def _new_user(self, photos: int) -> User:
        random, number = self._random, len(self._users)
        # Spread evenly and not drawn, or a few busy users would decide the totals.
        wordiness = exp(NormalDist(1.875, 0.78).inv_cdf((number * GOLDEN_RATIO + 0.5) % 1))
        habits = self._new_words(random.random() < 0.5)
        habits += [self.common.draw(random) for _ in range(3 + int(photos**0.55))]
        name = f"{10_000_000 + number}@N00"
        return User(name, photos, self.regions.draw(random), wordiness, Zipf(habits, 1.1))

    def _outing(self, user: User, most: int) -> list[Shot]:
        random, shots = self._random, []
        spot = (user.home if random.random() < 0.7 else self.regions.draw(random)).draw(random)
        count = min(75, max(1, round(user.wordiness * random.lognormvariate(0, 0.58))))
        base = [name for name in spot.names if random.random() < 0.5][:count]
        base += [self._tag(spot, user) for _ in range(count - len(base))]
        tags = list(dict.fromkeys(base))
        for number in range(min(most, 1 + int(random.lognormvariate(1.65, 1.45)), 500)):
            if number == 0 or random.random() < 0.42:
                lat, lon = (round(random.gauss(mean, 0.003), 6) for mean in spot[:2])
            if number and random.random() < 0.28:
                extras = [self._tag(spot, user) for _ in range(1 + count // 5)]
                tags = list(dict.fromkeys(base + extras))[:75]
            shots.append(Shot(user.name, spot.theme, lat, lon, tags))
        return shots

    def _tag(self, spot: Spot, user: User) -> str:
        kind = self._random.random()
        if kind < 0.0937:
            return self._new_words(1)[0]
        if kind < 0.313:
            return self.common.draw(self._random)
        return (self.themed[spot.theme] if kind < 0.6 else user.habits).draw(self._random)

    def _region(self) -> Zipf:
        random, spots = self._random, []
        lat, lon, name = random.uniform(27, 47), random.uniform(-122, -71), *self._new_words(1)
        towns = [
            (random.gauss(lat, 0.9), random.gauss(lon, 1.2), town) for town in self._new_words(60)
        ]
        nearby = Zipf(towns, 0.9)
        for own in self._new_words(900):
            lat, lon, town = nearby.draw(random)
            where = random.gauss(lat, 0.04), random.gauss(lon, 0.05)
            spots.append(Spot(*where, self._theme.draw(random), (name, town, own)))
        return Zipf(spots, 1.15, 4)

    def _new_words(self, count: int) -> list[str]:
        """Nine or ten letters on average, however common or rare they turn out to be."""
        words: list[str] = []
        while len(words) < count:
            length = 2 + int(self._random.gammavariate(3, 1.03))
            word = "".join(self._random.choices(SYLLABLES, k=length))
            if word not in self._words:
                self._words.add(word)
                words.append(word)
        return words


def sizes(uploads: int, users: int) -> list[int]:
    """Each user's uploads: log-normal, at least one, and exactly the total."""
    shares = np.exp([2.05 * NormalDist().inv_cdf((n + 0.5) / users) for n in range(users)])
    running = np.round(shares.cumsum() / shares.sum() * (uploads - users)).astype(int)
    return (1 + np.diff(running, prepend=0)).tolist()


def with_categories(uploads: list[Upload], seed: int = 0) -> list[Upload]:
    """Real uploads, with generated categories whose theme changes every tenth of a degree."""
    cells = [int(10 * (u.get("lat") or 0)) * 31 + int(10 * (u.get("lon") or 0)) for u in uploads]
    looks = Looks(seed).of(np.array(cells))
    return [upload | {"categories": look} for upload, look in zip(uploads, looks, strict=True)]
