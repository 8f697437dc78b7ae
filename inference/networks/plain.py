"""A network in torch, in full precision. cpu.py and gpu.py are faster, and measured against it."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch

from ...concepts.events import ImageFailure
from ...concepts.signatures import condense
from . import timm_models
from .classifier import ModelUnavailable, Output, as_feature_map
from .cropping import Cropper

_IMAGES_A_PASS = 16  # more only take memory


class PlainNetwork:
    def __init__(self, module: torch.nn.Module, device: str = "cpu") -> None:
        self.device = torch.device(device)
        self._pass = timm_models.OnePass(module).to(self.device)
        self.config = self._pass.config
        self.crop = Cropper(self.config)

    @classmethod
    def load(cls, name: str, device: str = "cpu") -> Self:
        try:
            return cls(timm_models.load(name), device)
        except timm_models.Unavailable as error:
            raise ModelUnavailable(str(error)) from None

    @torch.inference_mode()
    def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> list[Output | ImageFailure]:
        crops = list(map(self.crop, images))
        good = [crop for crop in crops if isinstance(crop, np.ndarray)]
        outputs = []
        for start in range(0, len(good), _IMAGES_A_PASS):
            batch = torch.from_numpy(np.stack(good[start : start + _IMAGES_A_PASS]))
            scores, features = self._pass(batch.to(self.device))
            maps = features.cpu().numpy()
            results = scores.topk(top).indices.tolist(), condense(maps.mean(axis=(1, 2))), maps
            outputs += [
                Output(tuple(row), signature, as_feature_map(one) if with_features else None)
                for row, signature, one in zip(*results, strict=True)
            ]
        rest = iter(outputs)
        return [crop if isinstance(crop, ImageFailure) else next(rest) for crop in crops]
