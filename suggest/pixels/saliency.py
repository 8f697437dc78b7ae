"""Where the eye goes in a photo, by the three detectors that the landmark paper combines.

Each gives a map of SIDE by SIDE cells, in which only the order of the values counts.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from .arrays import Pixels, Vectors

SIDE = 24
_SALIENT_SHARE = 0.2
"""Of each map's cells."""

_GABORS = [cv2.getGaborKernel((9, 9), 2, angle, 5, 0.8) for angle in np.arange(4) * np.pi / 4]
_CELLS = np.indices((SIDE, SIDE), np.float32).reshape(2, -1)
_SQUARED_DISTANCES = ((_CELLS[:, :, None] - _CELLS[:, None]) ** 2).sum(axis=0)
_NEARNESS = np.exp(-_SQUARED_DISTANCES / (2 * (0.15 * SIDE) ** 2))


def salient_cells(pixels: Pixels) -> NDArray[np.bool_]:
    """The union of what the three detectors find most salient."""
    channels = _channels(pixels)
    maps = [centre_surround(channels), graph_based(channels), spectral_residual(pixels)]
    found: NDArray[np.bool_] = np.logical_or.reduce(
        [values > np.quantile(values, 1 - _SALIENT_SHARE) for values in maps]
    )
    return found


def centre_surround(channels: list[list[Vectors]]) -> Vectors:
    """Itti, Koch and Niebur: fine against coarse scales, with lone peaks promoted."""
    total = np.zeros((SIDE, SIDE))
    for kind in channels:
        contrasts = np.zeros((SIDE, SIDE))
        for channel in kind:
            for centre in (2 * SIDE, SIDE):
                for surround in (centre // 4, centre // 8):
                    fine, coarse = (
                        _scaled(_scaled(channel, s), 2 * SIDE) for s in (centre, surround)
                    )
                    contrasts += _promoted(_scaled(np.abs(fine - coarse), SIDE))
        total += _promoted(contrasts)
    return total


def graph_based(channels: list[list[Vectors]]) -> Vectors:
    """Harel, Koch and Perona: where a walk rests that prefers to step to a near, unlike cell.

    The weights are symmetric, so the walk's equilibrium is each cell's share of them.
    """
    total = np.zeros(SIDE * SIDE)
    for kind in channels:
        for channel in kind:
            values = _scaled(channel, SIDE).ravel()
            weights = (np.abs(values[:, None] - values) * _NEARNESS).sum(axis=1)
            total += weights / (weights.sum() or 1) / len(kind)
    return total.reshape(SIDE, SIDE)


def spectral_residual(pixels: Pixels) -> Vectors:
    """Hou and Zhang: what stands out from the smooth spectrum of natural scenes."""
    detector = cv2.saliency.StaticSaliencySpectralResidual.create()
    _, values = detector.computeSaliency(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    return _scaled(np.nan_to_num(values), SIDE)


def _channels(pixels: Pixels) -> list[list[Vectors]]:
    """Of three kinds: intensity, opponent colours, and orientations."""
    red, green, blue = np.moveaxis(pixels.astype(np.float32) / 255, -1, 0)
    grey = (red + green + blue) / 3
    edges = [np.abs(cv2.filter2D(grey, -1, kernel - kernel.mean())) for kernel in _GABORS]
    return [[grey], [red - green, blue - (red + green) / 2], edges]


def _promoted(values: Vectors) -> Vectors:
    """From zero to one, times the square of how far the top peak stands above the others."""
    values = (values - values.min()) / (np.ptp(values) or 1)
    is_peak = values == cv2.dilate(values, np.ones((3, 3), np.uint8))
    others = values[is_peak & (values < 1)]
    promoted: Vectors = values * (1 - (others.mean() if others.size else 0)) ** 2
    return promoted


def _scaled(values: Vectors, side: int) -> Vectors:
    how = cv2.INTER_AREA if side < len(values) else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, (side, side), interpolation=how), np.float32)
