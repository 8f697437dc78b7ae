"""Region tags: k-means names for salient regions, and which of them make up a landmark."""

from collections.abc import Sequence

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from .pixels.arrays import Vectors, unit

REGION_TAGS = 400
TAGS_A_REGION = 8
_SHARPNESS = 10.0
_REGIONS_A_TAG = 4  # with few regions, there are fewer tags
_HIGHLIGHT_SHARE = 0.5


class RegionTags:
    def __init__(self, photos: Sequence[Vectors], tags_a_region: int = TAGS_A_REGION) -> None:
        """Each photo is the features of its salient regions. The paper gives a region one tag."""
        regions = np.concatenate(photos).astype(np.float32)
        self._mean = regions.mean(axis=0)
        count = max(1, min(REGION_TAGS, len(np.unique(regions, axis=0)) // _REGIONS_A_TAG))
        means = MiniBatchKMeans(count, n_init=1, max_iter=20, reassignment_ratio=0, random_state=0)
        self._centres = unit(means.fit(unit(regions - self._mean)).cluster_centers_)
        self._tags_a_region = tags_a_region

    def of_regions(self, regions: Vectors) -> Vectors:
        """Shape (regions, tags). Each region shares a weight of one among its nearest tags."""
        likeness = unit(regions - self._mean) @ self._centres.T
        ranks = np.argsort(np.argsort(-likeness, axis=1, kind="stable"), axis=1)
        weights = np.exp(_SHARPNESS * likeness) * (ranks < self._tags_a_region)
        shares: Vectors = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def bag(self, regions: Vectors) -> Vectors:
        """How strongly a photo has each tag."""
        strongest: Vectors = self.of_regions(regions).max(axis=0)
        return strongest


class Profile:
    """One landmark, from the bags of its photos: shape (photos, tags)."""

    def __init__(self, bags: Vectors) -> None:
        presence = bags.mean(axis=0)
        self.highlights = presence >= _HIGHLIGHT_SHARE * presence.max()
        """The tags that its photos show most often (equation 2)."""
        beside = bags[bags[:, self.highlights].any(axis=1)].any(axis=0)
        self.secondaries = beside & ~self.highlights
        """Those seen beside a highlight (equation 3)."""
        self._shares = _shares(bags * (self.highlights | self.secondaries))

    def distance(self, bag: Vectors, leaving_out: int | None = None) -> float:
        """Equation 6, from 0 to 1: half the L1 distance between two co-occurrence matrices.

        Each sums to one, so that a landmark with few tags is not near to everything. Then only the
        cells that the photo has need to be looked at.
        """
        (tags,) = bag.nonzero()
        ours, theirs = self._shares[:, tags], _shares(bag)[tags]
        if leaving_out is not None:
            ours = np.delete(ours, leaving_out, axis=0)
        together = ours.T @ ours / max(1, len(ours))
        return 1 - float(np.minimum(together, np.outer(theirs, theirs)).sum())


def _shares(bags: Vectors) -> Vectors:
    shares: Vectors = bags / np.maximum(bags.sum(axis=-1, keepdims=True), 1e-9)
    return shares
