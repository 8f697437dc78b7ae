"""Image-region entropy: in bits, how scattered the regions that stand for a tag are. Low is visual.

A Gaussian mixture over the regions of all photos is the generic base. Which of a tag's regions
stand for it, and which components do, depend on each other, so the two are estimated in turns.
"""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.stats import entropy
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from ..concepts.steps.areas import Ints
from .pixels.arrays import Vectors, unit

COMPONENTS = 250
PHOTOS_A_DRAW = 8
"""Entropy grows with the sample, so every tag is measured on this many photos at a time."""
_DRAWS, _TURNS = 30, 5
_DIMENSIONS = 32
_REGIONS_A_COMPONENT, _MOST_REGIONS = 40, 50_000


class Visualness:
    def __init__(self, photos: Sequence[Vectors]) -> None:
        """Each photo is the features of its regions. It takes PHOTOS_A_DRAW or more."""
        regions = np.concatenate(photos).astype(np.float32)
        regions = regions[np.random.default_rng(0).permutation(len(regions))[:_MOST_REGIONS]]
        self._axes = PCA(min(_DIMENSIONS, len(regions)), random_state=0).fit(regions)
        components = min(COMPONENTS, 1 + len(regions) // _REGIONS_A_COMPONENT)
        self._base = GaussianMixture(
            components, covariance_type="diag", reg_covar=1e-3, tol=0.05, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._base.fit(self._reduced(regions))  # copies of one photo give fewer clusters

    def entropy(self, photos: Sequence[Vectors]) -> float:
        """It takes PHOTOS_A_DRAW photos or more."""
        memberships = self._base.predict_proba(self._reduced(np.concatenate(photos)))
        owners = np.repeat(np.arange(len(photos)), [len(regions) for regions in photos])
        random, entropies = np.random.default_rng(0), []
        for _ in range(_DRAWS):
            drawn = np.isin(owners, random.choice(len(photos), PHOTOS_A_DRAW, replace=False))
            selected = self.select(memberships[drawn], owners[drawn])
            entropies.append(entropy(selected @ memberships[drawn], base=2))
        return float(np.mean(entropies))

    def select(self, memberships: Vectors, owners: Ints) -> Vectors:
        """P(tag | region), given P(component | region) and the photo that each region is from.

        A component stands for the tag as far as it is commoner among the tag's selected regions
        than in the base. Only the other photos count, or every region would vouch for itself.
        """
        elsewhere = owners[:, None] != owners
        selected: Vectors = np.ones(len(owners))
        for _ in range(_TURNS):
            votes = (elsewhere * selected) @ memberships + self._base.weights_
            among_selected = votes / votes.sum(axis=1, keepdims=True)
            for_tag = among_selected / (among_selected + self._base.weights_)
            selected = (memberships * for_tag).sum(axis=1)
        return selected

    def _reduced(self, regions: Vectors) -> Vectors:
        return unit(self._axes.transform(regions.astype(np.float32)).astype(np.float64))
