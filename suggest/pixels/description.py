"""All that the three methods need of a photo's pixels. The pixels themselves are not kept."""

from typing import NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...concepts.events import ImageFailure
from ...inference.images.decode import decode
from ...inference.networks.classifier import FeatureMap
from .arrays import Vectors
from .colour_texture import colour_moments, wavelet_texture
from .regions import REGION_DIMENSIONS, are_salient, middle_square, pool, segment

_SIDE = 256
_TYPES = ("<f4", "<f4", "<f2", "<f2", "?")


class Description(NamedTuple):
    colour: Vectors
    texture: Vectors
    embedding: Vectors
    regions: Vectors
    is_salient: NDArray[np.bool_]
    """For each region."""

    @property
    def salient_regions(self) -> Vectors:
        return self.regions[self.is_salient]

    def pack(self) -> bytes:
        parts = zip(self, _TYPES, strict=True)
        return msgspec.msgpack.encode([np.asarray(part, kind).tobytes() for part, kind in parts])

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        parts = zip(msgspec.msgpack.decode(packed), _TYPES, strict=True)
        colour, texture, embedding, regions, is_salient = (np.frombuffer(*part) for part in parts)
        return cls(colour, texture, embedding, regions.reshape(-1, REGION_DIMENSIONS), is_salient)


def describe(image: bytes, features: FeatureMap | None) -> Description | ImageFailure:
    assert features is not None
    picture = decode(image, least_side=_SIDE)
    if isinstance(picture, ImageFailure):
        return picture
    whole = np.asarray(picture.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))
    square = middle_square(picture)
    masks = segment(square)
    return Description(
        colour_moments(whole),
        wavelet_texture(whole),
        pool(features),
        pool(features, masks),
        are_salient(square, masks),
    )
