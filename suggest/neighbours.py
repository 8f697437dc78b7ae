"""Tag suggestion: the nearest examples of each class vote for their tags, by weighted tf-idf.

Our copy of the paper has lost its equations. This is how we read its six steps:

1-3. For each kind of feature, take the nearest few examples of each class, and merge them all.
     The nearest of the examples that are in no class join them.
4.   A neighbour weighs exp(-z / 3) / (40 + r). It is the r-th nearest of all examples, by all the
     features, and z standard deviations further than the first. A tag's tf is its share of weight.
5-6. Its score is tf * log(1 + NN / Nt), where Nt of the NN neighbours have it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Literal

import numpy as np
from sklearn.preprocessing import MinMaxScaler

from ..concepts.steps.areas import Ints
from .pixels.arrays import Vectors, unit
from .pixels.description import Description

Features = Literal["embedding", "paper"]

NEIGHBOURS_A_CLASS, NEIGHBOURS_OF_NO_CLASS = 5, 100
_DEVIATIONS, _RANKS = 3.0, 40


class Space:
    """Distances from a photo to some examples."""

    def __init__(self, examples: Sequence[Description], features: Features) -> None:
        self._features = features
        raw = self._raw(examples)
        self._mean = raw[0].mean(axis=0)
        self._scalers = [MinMaxScaler(clip=True).fit(kind) for kind in raw]
        self._points = self._scaled(raw)
        self._squares = [(points**2).sum(axis=1) for points in self._points]

    def distances(self, photo: Description) -> Vectors:
        """Shape (kinds of feature, examples): colour and texture, or the embedding alone."""
        kinds = zip(self._points, self._squares, self._scaled(self._raw([photo])), strict=True)
        squared = [squares - 2 * points @ own + own @ own for points, squares, (own,) in kinds]
        return np.sqrt(np.maximum(squared, 0))

    def _raw(self, photos: Sequence[Description]) -> list[Vectors]:
        kinds = ("embedding",) if self._features == "embedding" else ("colour", "texture")
        return [np.array([getattr(photo, kind) for photo in photos], np.float32) for kind in kinds]

    def _scaled(self, raw: list[Vectors]) -> list[Vectors]:
        if self._features == "embedding":
            return [unit(raw[0] - self._mean)]
        return [scaler.transform(kind) for scaler, kind in zip(self._scalers, raw, strict=True)]


class Neighbours:
    def __init__(
        self,
        space: Space,
        tags: Sequence[Collection[str]],
        classes: Mapping[str, Sequence[int]],
    ) -> None:
        """`tags` has each example's, and a class lists its examples by number."""
        self._space, self._tags = space, tags
        width = max(map(len, classes.values()), default=0)
        self._members = np.full((len(classes), width), -1)
        for row, members in zip(self._members, classes.values(), strict=True):
            row[: len(members)] = members
        self._others = np.setdiff1d(np.arange(len(tags)), self._members)

    def rank(self, photo: Description) -> list[tuple[str, float]]:
        """The best first. Ties go to the lesser tag."""
        by_kind = self._space.distances(photo)
        neighbours = np.unique(np.concatenate([self._nearest(d) for d in by_kind]))
        fused = np.linalg.norm(by_kind, axis=0)
        further = (fused[neighbours] - fused.min()) / (fused.std() or 1)
        ranks = np.searchsorted(np.sort(fused), fused[neighbours])
        weights = np.exp(-further / _DEVIATIONS) / (_RANKS + ranks)
        frequency: dict[str, float] = defaultdict(float)
        carriers: Counter[str] = Counter()
        for number, share in zip(neighbours.tolist(), weights / weights.sum(), strict=True):
            carriers.update(self._tags[number])
            for tag in self._tags[number]:
                frequency[tag] += share
        scores = {t: f * math.log(1 + len(neighbours) / carriers[t]) for t, f in frequency.items()}
        return sorted(((t, float(s)) for t, s in scores.items()), key=lambda one: (-one[1], one[0]))

    def _nearest(self, distances: Vectors) -> Ints:
        padded = np.append(distances, np.inf)[self._members]
        order = np.argsort(padded, axis=1, kind="stable")[:, :NEIGHBOURS_A_CLASS]
        nearest = np.take_along_axis(self._members, order, axis=1).ravel()
        others = self._others[np.argsort(distances[self._others], kind="stable")]
        found: Ints = np.concatenate([nearest[nearest >= 0], others[:NEIGHBOURS_OF_NO_CLASS]])
        return found
