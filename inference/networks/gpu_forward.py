"""The tuned forward pass: crops in, categories and embeddings out, with no wait in between."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .timm_models import scores_and_features

BATCH_SIZES = (4, 16, 32, 64)
MOST_CATEGORIES = 100  # the largest M that a store may have
OVERFLOW = -1
"""Stands for every category of an image that half precision could not handle."""


class Forward:
    """Half precision and channels last. On a GPU, each batch size is one captured CUDA graph."""

    def __init__(
        self, module: torch.nn.Module, config: dict[str, Any], device: torch.device
    ) -> None:
        last = torch.channels_last
        self._module = copy.deepcopy(module).half().to(device, memory_format=last)  # type: ignore[call-overload]
        self._mean, self._std = (
            255 * torch.tensor(config[name], device=device).view(3, 1, 1)
            for name in ("mean", "std")
        )
        shape = (max(BATCH_SIZES), *config["input_size"])
        self._input = torch.zeros(shape, dtype=torch.uint8, device=device)
        self._passes = {size: self._prepare(self._input[:size]) for size in BATCH_SIZES}

    def __call__(self, crops: Sequence[torch.Tensor]) -> torch.Tensor:
        """For each, MOST_CATEGORIES categories and then its embedding, as floats on the device.

        Earlier crops pad the batch to its size.
        """
        torch.stack(list(crops), out=self._input[: len(crops)])
        return self.run(min(s for s in BATCH_SIZES if s >= len(crops)))[: len(crops)].clone()

    def run(self, size: int) -> torch.Tensor:
        """The bare pass, over whatever crops it last had. The next one overwrites its result."""
        return self._passes[size]()

    @torch.no_grad()
    def _compute(self, crops: torch.Tensor) -> torch.Tensor:
        inputs = ((crops - self._mean) / self._std).to(
            torch.half, memory_format=torch.channels_last
        )
        scores, features = scores_and_features(self._module, inputs)
        is_finite = scores.isfinite().all(dim=1, keepdim=True)
        top = scores.float().topk(MOST_CATEGORIES).indices.masked_fill(~is_finite, OVERFLOW)
        return torch.cat([top.float(), features.mean(dim=(1, 2), dtype=torch.float)], dim=1)

    def _prepare(self, crops: torch.Tensor) -> Callable[[], torch.Tensor]:
        if not crops.is_cuda:
            return lambda: self._compute(crops)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(crops.device), torch.backends.cudnn.flags(True, benchmark=True):
            for _ in range(3):  # cuDNN tries its kernels now, since it cannot while being captured
                self._compute(crops)
            with torch.cuda.graph(graph):
                result = self._compute(crops)

        def replay() -> torch.Tensor:
            graph.replay()
            return result

        return replay
