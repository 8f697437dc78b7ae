"""Triton's entry point. The work is done by the same Network as in the embedded classifier."""

import os
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import triton_python_backend_utils as backend

from placegraph.concepts.events import ImageFailure, Look
from placegraph.inference.classifier import DEFAULT_MODEL, model_name
from placegraph.inference.tuned import load_network


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        on_gpu = args["model_instance_kind"] == "GPU"
        device = f"cuda:{args['model_instance_device_id']}" if on_gpu else "cpu"
        self._name = model_name(os.environ.get("PLACEGRAPH_MODEL") or DEFAULT_MODEL)
        self._network = load_network(self._name, device)

    def execute(self, requests: list[Any]) -> list[Any]:
        """Classify all the requests that the dynamic batcher has gathered in one pass."""
        images = [_input(request, "IMAGE") for request in requests]
        tops = [max(_input(request, "TOP")) for request in requests]
        looks = iter(self._network.classify([one for some in images for one in some], max(tops)))
        return [
            self._respond(list(islice(looks, len(some))), top)
            for some, top in zip(images, tops, strict=True)
        ]

    def _respond(self, looks: list[Look], top: int) -> Any:
        categories = np.full((len(looks), top), -1, np.int32)
        failures = np.full((len(looks), 1), b"", object)
        for row, look in enumerate(looks):
            if isinstance(look, ImageFailure):
                failures[row] = msgspec.json.encode(look)
            else:
                categories[row] = look[:top]
        return backend.InferenceResponse(
            [
                backend.Tensor("CATEGORIES", categories),
                backend.Tensor("FAILURE", failures),
                backend.Tensor("MODEL", np.full((len(looks), 1), self._name.encode(), object)),
            ]
        )


def _input(request: Any, name: str) -> list[Any]:
    return list(backend.get_input_tensor_by_name(request, name).as_numpy().ravel().tolist())
