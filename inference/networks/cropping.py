"""The part of an image that a network sees, as timm's transform makes it, but without torch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...concepts.events import ImageFailure
from ..images.decode import decode

_OVERSAMPLING = 2
"""A large image is decoded at no less than this many times the size that it is scaled to."""


class Cropper:
    def __init__(self, config: Mapping[str, Any]) -> None:
        """`config` is timm's data config for the model."""
        _, self._height, self._width = config["input_size"]
        self._frame = [math.floor(s / config["crop_pct"]) for s in (self._width, self._height)]
        self._mode = config["crop_mode"]
        self._filter = Image.Resampling[config["interpolation"].upper()]
        self._border = tuple(round(255 * mean) for mean in config["mean"])

    def __call__(self, data: bytes) -> NDArray[np.uint8] | ImageFailure:
        """Shape (height, width, 3)."""
        picture = decode(data, least_side=_OVERSAMPLING * max(self._frame))
        if isinstance(picture, ImageFailure):
            return picture
        scaled = picture.resize(self._scaled_size(*picture.size), self._filter)
        crop = Image.new("RGB", (self._width, self._height), self._border)
        margins = scaled.width - self._width, scaled.height - self._height
        left, top = (round(margin / 2) if margin > 0 else -(-margin // 2) for margin in margins)
        crop.paste(scaled, (-left, -top))
        return np.asarray(crop)

    def _scaled_size(self, width: int, height: int) -> tuple[int, int]:
        across, down = self._frame
        if self._mode == "squash":
            return across, down
        if self._mode == "border" or across != down:
            ratio = (max if self._mode == "border" else min)(width / across, height / down)
            return round(width / ratio), round(height / ratio)
        shorter = min(width, height)
        return across * width // shorter, down * height // shorter
