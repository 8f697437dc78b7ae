"""A timm ImageNet-1k network with its own preprocessing, as run by Triton and in process."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform
from torchvision.transforms import Normalize

from ..concepts.events import ImageFailure, Look
from ..concepts.method import CATEGORY_COUNT
from .classifier import FeatureMap, ModelUnavailable
from .decode import decode

_IMAGES_A_PASS = 16  # more only take memory on a CPU
_OVERSAMPLING = 2
"""A large JPEG is decoded at no less than this many times the size that it is scaled to."""


class Network:
    """In full precision, with Pillow's decoding and timm's transform. tuned.py is for GPUs."""

    def __init__(self, module: torch.nn.Module, device: str = "cpu") -> None:
        self.device = torch.device(device)
        self.config: dict[str, Any] = resolve_model_data_config(module)  # type: ignore[no-untyped-call]
        self.resize_and_crop = create_transform(**self.config, normalize=False)
        self._normalize = Normalize(self.config["mean"], self.config["std"])
        self._side = math.ceil(max(self.config["input_size"]) / self.config["crop_pct"])
        self._module = module.eval().to(self.device)

    @classmethod
    def load(cls, name: str, device: str = "cpu") -> Self:
        """`name` is as `model_name` spells it."""
        source = f"local-dir:{name}" if Path(name).is_absolute() else f"hf-hub:{name}"
        try:
            module = timm.create_model(source, pretrained=True)
        except Exception as error:  # the hub, the disk and timm each have their own
            cause = textwrap.shorten(str(error), 200)
            raise ModelUnavailable(
                f"The weights of {name} cannot be had ({type(error).__name__}: {cause}). "
                "Use --model to name another timm ImageNet-1k model, such as "
                "timm/resnet50.a1_in1k, or a folder that holds one."
            ) from error
        if module.num_classes != CATEGORY_COUNT:
            raise ModelUnavailable(
                f"{name} has {module.num_classes} classes, but --model must name "
                f"an ImageNet-1k classifier, which has {CATEGORY_COUNT}."
            )
        return cls(module, device)

    def crop(self, data: bytes) -> torch.Tensor | ImageFailure:
        """The part of the image that the network sees, as bytes of shape (3, height, width)."""
        picture = decode(data, least_side=_OVERSAMPLING * self._side)
        return picture if isinstance(picture, ImageFailure) else self.resize_and_crop(picture)

    def preprocess(self, data: bytes) -> torch.Tensor | ImageFailure:
        """The network's input."""
        crop = self.crop(data)
        return crop if isinstance(crop, ImageFailure) else self._normalize(crop / 255)

    @torch.inference_mode()
    def classify(self, images: Sequence[bytes], top: int) -> list[Look]:
        """One bad image never fails the others."""
        inputs = [self.preprocess(data) for data in images]
        good = [tensor for tensor in inputs if isinstance(tensor, torch.Tensor)]
        rows = []
        for start in range(0, len(good), _IMAGES_A_PASS):
            batch = torch.stack(good[start : start + _IMAGES_A_PASS]).to(self.device)
            rows += self._module(batch).topk(top).indices.tolist()
        categories = map(tuple, rows)
        return [one if isinstance(one, ImageFailure) else next(categories) for one in inputs]

    @torch.inference_mode()
    def embed(self, image: bytes) -> FeatureMap | ImageFailure:
        tensor = self.preprocess(image)
        if isinstance(tensor, ImageFailure):
            return tensor
        module: Any = self._module
        (features,) = module.forward_features(tensor[None].to(self.device))
        if features.ndim == 2:  # a transformer's tokens, with the patches last
            side = math.isqrt(len(features))
            features = features[-side * side :].reshape(side, side, -1)
        elif len(features) == module.num_features:
            features = features.permute(1, 2, 0)
        largest = torch.finfo(torch.half).max
        result: FeatureMap = features.clamp(-largest, largest).half().contiguous().cpu().numpy()
        return result
