"""Triton's entry point. The work is done by the same Network as in the embedded classifier."""

import os
from collections.abc import Iterator, Sequence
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
        plain = [request for request in requests if not _wants_features(request)]
        images = [image for request in plain for image in _input(request, "IMAGE")]
        most = max((top for request in plain for top in _input(request, "TOP")), default=1)
        looks = iter(self._network.classify(images, most))
        return [
            self._features(request)
            if _wants_features(request)
            else self._categories(request, looks)
            for request in requests
        ]

    def _categories(self, request: Any, looks: Iterator[Look]) -> Any:
        tops = _input(request, "TOP")
        ours = [
            look if isinstance(look, ImageFailure) else np.array(look[: max(tops)], np.int32)
            for look in islice(looks, len(tops))
        ]
        return self._respond("CATEGORIES", ours, blank=np.full(max(tops), -1, np.int32))

    def _features(self, request: Any) -> Any:
        maps = [self._network.embed(image) for image in _input(request, "IMAGE")]
        shape = next((one.shape for one in maps if isinstance(one, np.ndarray)), (1, 1, 1))
        return self._respond("FEATURES", maps, blank=np.zeros(shape, np.float16))

    def _respond(self, name: str, results: Sequence[Any], blank: Any) -> Any:
        """`blank` stands in the output for each result that is a failure."""
        failures = [msgspec.json.encode(r) if isinstance(r, ImageFailure) else b"" for r in results]
        rows = [blank if isinstance(result, ImageFailure) else result for result in results]
        return backend.InferenceResponse(
            [
                backend.Tensor(name, np.stack(rows)),
                backend.Tensor("FAILURE", np.array(failures, object)[:, None]),
                backend.Tensor("MODEL", np.full((len(rows), 1), self._name.encode(), object)),
            ]
        )


def _wants_features(request: Any) -> bool:
    """A request that names no outputs gets categories."""
    return "CATEGORIES" not in request.requested_output_names()


def _input(request: Any, name: str) -> list[Any]:
    return list(backend.get_input_tensor_by_name(request, name).as_numpy().ravel().tolist())
