"""Loading a timm model, and exporting it: timm_models.py NAME FOLDER.

It is also run as a script, by a Python that has torch and nothing of ours. So it imports none.
"""

import json
import math
import sys
import textwrap
import warnings
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data.config import resolve_model_data_config

CLASSES = 1000
EXIT_UNAVAILABLE = 3


class Unavailable(Exception):
    pass


def load(name: str) -> torch.nn.Module:
    """`name` is as `model_name` spells it."""
    try:
        module = timm.create_model(_source(name), pretrained=True)
    except Exception as error:  # the hub, the disk and timm each have their own
        cause = textwrap.shorten(str(error), 200)
        raise Unavailable(
            f"The weights of {name} cannot be had ({type(error).__name__}: {cause}). "
            "Use --model to name another timm ImageNet-1k model, such as "
            "timm/resnet50.a1_in1k, or a folder that holds one."
        ) from error
    if module.num_classes != CLASSES:
        raise Unavailable(
            f"{name} has {module.num_classes} classes, but --model must name "
            f"an ImageNet-1k classifier, which has {CLASSES}."
        )
    return module


def _source(name: str) -> str:
    """Some of timm's models are not on the Hub, and only its registry has their weights' URL."""
    if Path(name).is_absolute():
        return f"local-dir:{name}"
    own = name.removeprefix("timm/")
    is_known = own in timm.list_pretrained() if "." in own else timm.is_model(own)
    entry = timm.models.get_pretrained_cfg(own) if is_known else None
    return own if entry and not entry.hf_hub_id else f"hf-hub:{name}"


class OnePass(torch.nn.Module):
    """Crops of bytes (n, height, width, 3) to scores, and features (n, rows, columns, channels)."""

    def __init__(self, module: torch.nn.Module) -> None:
        super().__init__()
        self.module: Any = module.eval()
        self.config: dict[str, Any] = resolve_model_data_config(module)  # type: ignore[no-untyped-call]
        self.mean, self.std = (
            torch.nn.Buffer(255 * torch.tensor(self.config[name]).view(3, 1, 1))
            for name in ("mean", "std")
        )

    def forward(self, crops: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        inputs = (crops.permute(0, 3, 1, 2).float() - self.mean) / self.std
        return scores_and_features(self.module, inputs)


def scores_and_features(module: Any, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    features = module.forward_features(inputs)
    scores = module.forward_head(features)
    if features.ndim == 3:  # a transformer's tokens, with the patches last
        side = math.isqrt(features.shape[1])
        features = features[:, -side * side :].unflatten(1, (side, side))
    elif features.shape[1] == module.num_features:
        features = features.permute(0, 2, 3, 1)
    return scores, features


def export(module: torch.nn.Module, folder: Path) -> None:
    network = OnePass(module).eval()
    _, height, width = network.config["input_size"]
    crop = torch.zeros((1, height, width, 3), dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(network, (crop,), folder / "model.onnx", dynamo=False)
    (folder / "config.json").write_text(json.dumps(network.config))


if __name__ == "__main__":
    try:
        export(load(sys.argv[1]), Path(sys.argv[2]))
    except Unavailable as unavailable:
        print(unavailable)
        sys.exit(EXIT_UNAVAILABLE)
