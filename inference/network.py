"""A timm ImageNet-1k network with its own preprocessing, as run by Triton and in process."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import timm
import torch
from timm.data.config import resolve_model_data_config
from timm.data.transforms_factory import create_transform

from ..concepts.events import ImageFailure, Look
from ..concepts.method import CATEGORY_COUNT
from .classifier import ModelUnavailable
from .decode import decode


class Network:
    def __init__(self, module: torch.nn.Module, device: str | None = None) -> None:
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        config: dict[str, Any] = resolve_model_data_config(module)  # type: ignore[no-untyped-call]
        self._transform = create_transform(**config)
        self._module = module.eval().to(self.device)

    @classmethod
    def load(cls, name: str, device: str | None = None) -> Self:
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

    def preprocess(self, data: bytes) -> torch.Tensor | ImageFailure:
        """The network's input, shape (3, height, width)."""
        picture = decode(data)
        if isinstance(picture, ImageFailure):
            return picture
        tensor: torch.Tensor = self._transform(picture)
        return tensor

    @torch.inference_mode()
    def classify(self, images: Sequence[bytes], top: int) -> list[Look]:
        """One bad image never fails the others."""
        inputs = [self.preprocess(data) for data in images]
        good = [tensor for tensor in inputs if isinstance(tensor, torch.Tensor)]
        rows = []
        if good:
            rows = self._module(torch.stack(good).to(self.device)).topk(top).indices.tolist()
        categories = map(tuple, rows)
        return [one if isinstance(one, ImageFailure) else next(categories) for one in inputs]
