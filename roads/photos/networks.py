"""The two networks, on the CPU: SigLIP embeds photos and phrases, and DETR finds objects."""

import textwrap
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL.Image import Image

from ...concepts.events import ImageFailure
from ...inference.images.decode import decode
from ...inference.networks.classifier import ModelUnavailable
from .boxes import Box, usable

ENCODER = "google/siglip-base-patch16-224"
DETECTOR = "facebook/detr-resnet-50"

SCENE = 768
"""So many of a photo's features, the first, compare with those of a phrase."""

_DETECTOR_SIDE = 480  # the least that DETR was trained on, and far quicker than its usual 800
_LEAST_KEPT_SCORE = 0.5
_EARLIER_LAYER = 10  # of 12

Vectors = NDArray[np.float32]

transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]


def picture_of(data: bytes) -> Image | ImageFailure:
    return decode(data, least_side=_DETECTOR_SIDE)


class Networks:
    """Each is loaded when it is first needed."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads

    @torch.inference_mode()
    def embed(self, picture: Image) -> Vectors:
        """Shape (2 x SCENE,): the network's output, then the mean of an earlier layer.

        That one keeps more of the details, and stands in for the paper's second network.
        """
        prepare, network = self._encoder
        pixels = prepare(picture, return_tensors="pt")
        found = self._run(network, {**pixels.to(network.dtype), "output_hidden_states": True})
        patches = found.hidden_states[_EARLIER_LAYER][0].float()
        details = torch.nn.functional.layer_norm(patches, patches.shape[1:]).mean(dim=0)
        return np.concatenate([_unit(found.pooler_output[0]), _unit(details)])

    @torch.inference_mode()
    def embed_phrases(self, phrases: Sequence[str]) -> Vectors:
        """Shape (phrases, SCENE). This half of the network is not kept."""
        tokenize, network = _load(ENCODER, "AutoTokenizer"), _load(ENCODER, "SiglipTextModel")
        tokens = tokenize(list(phrases), padding="max_length", max_length=64, return_tensors="pt")
        return _unit(self._run(network, {"input_ids": tokens.input_ids}).pooler_output)

    @torch.inference_mode()
    def detect(self, picture: Image) -> list[Box]:
        prepare, network = self._detector
        size = {"shortest_edge": _DETECTOR_SIDE, "longest_edge": 2 * _DETECTOR_SIDE}
        found = self._run(network, prepare(picture, size=size, return_tensors="pt"))
        (kept,) = prepare.post_process_object_detection(found, _LEAST_KEPT_SCORE)
        rows = zip(*(kept[name].tolist() for name in ("labels", "scores", "boxes")), strict=True)
        return [
            Box(network.config.id2label[label], score, left, top, right, bottom, aspect)
            for label, score, (left, top, right, bottom) in rows
            if right > left
            for aspect in [(bottom - top) * picture.height / ((right - left) * picture.width)]
        ]

    def embed_cars(self, picture: Image) -> Vectors | None:
        """The mean over the crops of its whole cars, or None if it has none."""
        across, down = picture.size
        crops = [
            picture.crop((car.left * across, car.top * down, car.right * across, car.bottom * down))
            for car in usable(self.detect(picture), "car")
        ]
        vectors = [self.embed(crop) for crop in crops if min(crop.size) > 0]
        return np.mean(vectors, axis=0) if vectors else None

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        has_bf16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
        network = _load(ENCODER, "SiglipVisionModel")
        return _load(ENCODER, "AutoImageProcessor"), network.bfloat16() if has_bf16 else network

    @cached_property
    def _detector(self) -> tuple[Any, Any]:
        return _load(DETECTOR, "AutoImageProcessor"), _load(DETECTOR, "DetrForObjectDetection")

    def _run(self, network: Any, inputs: Any) -> Any:
        if self._threads:
            torch.set_num_threads(self._threads)  # it holds for the calling thread
        return network(**inputs)


def _load(name: str, kind: str) -> Any:
    loader = getattr(transformers, kind)
    try:
        return loader.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ModelUnavailable(
            f"The weights of {name} cannot be had ({textwrap.shorten(str(error), 200)}). Judging "
            "roads needs them from Hugging Face, or already in the folder that HF_HOME names."
        ) from error


def _unit(vectors: torch.Tensor) -> Vectors:
    return torch.nn.functional.normalize(vectors.float(), dim=-1).numpy()
