"""A photo's regions: where they lie, which are salient, and what the classifier sees in each."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from skimage.segmentation import slic
from skimage.transform import resize_local_mean

from ...inference.networks.classifier import FeatureMap
from .arrays import Pixels, Vectors, unit
from .saliency import SIDE, salient_cells

REGION_DIMENSIONS = 256
_SIDE, _SEGMENTS = 4 * SIDE, 12
_LEAST_SALIENT_SHARE = 0.4

Masks = NDArray[np.bool_]
"""Shape (regions, side, side), over the photo's middle square."""


def middle_square(picture: Image.Image, side: int = _SIDE) -> Pixels:
    """The part that a classifier's crop shows."""
    return np.asarray(ImageOps.fit(picture, (side, side), Image.Resampling.BICUBIC))


def segment(pixels: Pixels) -> Masks:
    labels = slic(pixels, _SEGMENTS, compactness=20, sigma=1)
    masks: Masks = labels == np.unique(labels)[:, None, None]
    return masks


def are_salient(pixels: Pixels, masks: Masks) -> NDArray[np.bool_]:
    """Those that the detectors cover well enough, and always the one that they cover best."""
    covered = _shares(masks, (SIDE, SIDE)) @ salient_cells(pixels).ravel()
    salient: NDArray[np.bool_] = covered >= min(_LEAST_SALIENT_SHARE, covered.max())
    return salient


def pool(features: FeatureMap, masks: Masks | None = None) -> Vectors:
    """The mean over the photo, or over each region. Roots keep a few channels from ruling."""
    cells = features.reshape(-1, features.shape[-1]).astype(np.float32)
    means = cells.mean(axis=0) if masks is None else _shares(masks, features.shape[:2]) @ cells
    roots = np.sign(means) * np.sqrt(np.abs(means))
    return unit(roots if masks is None else roots @ _projection(cells.shape[1]))


def _shares(masks: Masks, grid: tuple[int, ...]) -> Vectors:
    """How each region's area is spread over the cells of a grid."""
    cells = resize_local_mean(masks, grid, channel_axis=0)  # type: ignore[no-untyped-call]
    areas = cells.reshape(len(masks), -1)
    shares: Vectors = areas / areas.sum(axis=1, keepdims=True)
    return shares


@cache
def _projection(channels: int) -> Vectors:
    """It shrinks what is stored and keeps distances. RandomState's numbers never change."""
    return np.random.RandomState(0).standard_normal((channels, REGION_DIMENSIONS))
