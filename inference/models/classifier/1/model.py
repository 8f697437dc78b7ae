"""Triton's entry point. The work is done by the same network as in the embedded classifier."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

import msgspec
import numpy as np
import triton_python_backend_utils as backend

from placegraph.concepts.events import ImageFailure
from placegraph.concepts.signatures import MARK_BYTES, SIGNATURE_BYTES
from placegraph.inference.networks.classifier import (
    DEFAULT_MODEL,
    ONE_PIXEL_GIF,
    Output,
    model_name,
)
from placegraph.inference.networks.loading import load_network

Outputs = Iterator[Output | ImageFailure]


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        on_gpu = args["model_instance_kind"] == "GPU"
        device = f"cuda:{args['model_instance_device_id']}" if on_gpu else "cpu"
        self._name = model_name(os.environ.get("PLACEGRAPH_MODEL") or DEFAULT_MODEL)
        self._network = load_network(self._name, device)
        self._is_in_doubt = True

    def execute(self, requests: list[Any]) -> list[Any]:
        """A probe's empty image needs no network. So that it fails when the network is broken,
        as after a fault of the GPU, the network must prove itself at first and after any error.
        """
        if self._is_in_doubt:
            self._network.classify([ONE_PIXEL_GIF], 1)
        self._is_in_doubt = True
        responses = self._answer(requests)
        self._is_in_doubt = False
        return responses

    def _answer(self, requests: list[Any]) -> list[Any]:
        """The requests that the dynamic batcher has gathered go through the network together."""
        kinds = [(request, _wants_features(request)) for request in requests]
        outputs = {
            kind: self._classify([request for request, its in kinds if its == kind], kind)
            for kind in {kind for _, kind in kinds}
        }
        return [self._respond(request, outputs[kind], kind) for request, kind in kinds]

    def _classify(self, requests: list[Any], with_features: bool) -> Outputs:
        images = [image for request in requests for image in _input(request, "IMAGE")]
        most = max(top for request in requests for top in _input(request, "TOP"))
        return iter(self._network.classify(images, most, with_features))

    def _respond(self, request: Any, outputs: Outputs, with_features: bool) -> Any:
        tops = _input(request, "TOP")
        ours, top = list(islice(outputs, len(tops))), max(tops)
        good = {number: one for number, one in enumerate(ours) if isinstance(one, Output)}
        categories = np.full((len(ours), top), -1, np.int32)
        signatures = np.zeros((len(ours), SIGNATURE_BYTES - MARK_BYTES), np.uint8)
        for number, output in good.items():
            signatures[number] = np.frombuffer(output.signature, np.uint8)
            categories[number] = output.categories[:top]
        failures = [b"" if isinstance(one, Output) else msgspec.json.encode(one) for one in ours]
        tensors = {
            "CATEGORIES": categories,
            "SIGNATURE": signatures,
            "FAILURE": np.array(failures, object)[:, None],
            "MODEL": np.full((len(ours), 1), self._name.encode(), object),
        }
        if with_features:
            maps = {n: one.features for n, one in good.items() if one.features is not None}
            blank = np.zeros_like(next(iter(maps.values()), [[[0]]]), np.float16)
            tensors["FEATURES"] = np.stack([maps.get(n, blank) for n in range(len(ours))])
        return backend.InferenceResponse([backend.Tensor(*pair) for pair in tensors.items()])


def _wants_features(request: Any) -> bool:
    """Naming all the outputs is not enough: Triton makes that of a request that names none."""
    is_asked = msgspec.json.decode(request.parameters() or "{}").get("features")
    return bool(is_asked) or "CATEGORIES" not in request.requested_output_names()


def _input(request: Any, name: str) -> list[Any]:
    return list(backend.get_input_tensor_by_name(request, name).as_numpy().ravel().tolist())
