"""The tag recommendation paper's features: 45 colour moments and 128 of texture."""

import numpy as np
import pywt
from skimage.color import rgb2gray, rgb2lab

from .arrays import Pixels, Vectors


def colour_moments(pixels: Pixels) -> Vectors:
    """Three moments of L*, a* and b*, in each quarter and in a central block of the same size."""
    lab = rgb2lab(pixels)
    height, width = len(lab) // 2, lab.shape[1] // 2
    corners = [(0, 0), (0, width), (height, 0), (height, width), (height // 2, width // 2)]
    moments = []
    for top, left in corners:
        block = lab[top : top + height, left : left + width].reshape(-1, 3)
        offsets = block - block.mean(axis=0)
        moments += [block.mean(axis=0), block.std(axis=0), np.cbrt((offsets**3).mean(axis=0))]
    return np.concatenate(moments)


def wavelet_texture(pixels: Pixels) -> Vectors:
    """The mean magnitude and the deviation of each of the 64 bands of a three-level packet tree."""
    packets = pywt.WaveletPacket2D(rgb2gray(pixels), "db2", mode="periodization", maxlevel=3)
    bands = np.stack([node.data.ravel() for node in packets.get_level(3)])
    return np.concatenate([np.abs(bands).mean(axis=1), bands.std(axis=1)])
