"""The landmark paper's own features, to compare with: GIST, and 2,500 visual words of SIFT."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import fft
from skimage.filters import gabor_kernel
from sklearn.cluster import MiniBatchKMeans

from placegraph.suggest.pixels.arrays import unit
from placegraph.suggest.pixels.regions import are_salient, middle_square, segment

_WORDS, _SIDE, _GIST_SIDE = 2500, 288, 64
_GABORS = np.array(
    [
        np.abs(fft.fft2(gabor_kernel(0.3 / 1.8**scale, turn * np.pi / 8), (_GIST_SIDE, _GIST_SIDE)))
        for scale in range(4)
        for turn in range(8)
    ],
    np.float32,
)


def gist_and_sift(paths: Sequence[Path]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Of each whole photo, and of its salient regions. The words are learnt from all of them."""
    photos = [_measure(path) for path in paths]
    points = np.concatenate([descriptors for _, descriptors, _ in photos])
    words = MiniBatchKMeans(
        _WORDS, init="random", n_init=1, max_iter=3, batch_size=8192, random_state=0
    )
    words.fit(points[:: 1 + len(points) // 150_000])
    features = []
    for gists, descriptors, within in photos:
        theirs = words.predict(descriptors) if len(descriptors) else np.zeros(0, int)
        counts = np.array([np.bincount(theirs[inside], minlength=_WORDS) for inside in within])
        features.append(np.hstack([unit(gists), unit(np.sqrt(counts))]).astype(np.float32))
    return np.array([rows[0] for rows in features]), [rows[1:] for rows in features]


def _measure(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the whole and then each region: its GIST, and which of SIFT's descriptors it holds."""
    picture = Image.open(path).convert("RGB")
    small, grey = middle_square(picture), middle_square(picture.convert("L"), _SIDE)
    masks, scale = segment(small), _SIDE // len(small)
    masks = [np.ones_like(masks[0]), *masks[are_salient(small, masks)]]
    masks = np.array(masks).repeat(scale, axis=1).repeat(scale, axis=2)
    points, descriptors = cv2.SIFT_create().detectAndCompute(grey, None)
    x, y = np.array([point.pt for point in points], int).reshape(-1, 2).T
    gists = [_gist(grey[np.ix_(mask.any(axis=1), mask.any(axis=0))]) for mask in masks]
    return (
        np.array(gists),
        descriptors if points else np.zeros((0, 128), np.float32),
        masks[:, y, x],
    )


def _gist(grey: np.ndarray) -> np.ndarray:
    patch = cv2.resize(grey, (_GIST_SIDE, _GIST_SIDE), interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    energy = np.abs(fft.ifft2(fft.fft2(patch - patch.mean()) * _GABORS))
    return np.sqrt(energy.reshape(32, 4, _GIST_SIDE // 4, 4, -1).mean(axis=(2, 4)).ravel())
