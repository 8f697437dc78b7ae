"""The classifier on a Triton server, over gRPC."""

import base64
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from tritonclient.grpc import InferInput, InferRequestedOutput
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from ..concepts.errors import Outage, PlacegraphError
from ..concepts.events import ImageFailure
from .classifier import TRITON_MODEL, Answer, Embedding

DEADLINE_SECONDS = 120.0  # without one, a frozen server would be waited for for ever

_ONE_PIXEL_GIF = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")
_TRIES_ALONE = 3
_CHANNEL_ARGS = [
    # Giving any argument drops tritonclient's own, which lift gRPC's 4 MB limit.
    ("grpc.max_send_message_length", 2**31 - 1),
    ("grpc.max_receive_message_length", 2**31 - 1),
    ("grpc.max_reconnect_backoff_ms", 2000),
]


class _Failed(Exception):
    """The server answered with an error, which may be its own fault or an image's."""


class TritonClassifier:
    def __init__(self, url: str, ca_file: str | None = None, model: str | None = None) -> None:
        """`url` is HOST:PORT or grpc://HOST:PORT, or grpcs://HOST:PORT for TLS.

        With `model`, an answer from any other is an error.
        """
        scheme, _, address = url.rstrip("/").rpartition("://")
        self._model = model
        self._deadline = DEADLINE_SECONDS
        self._client = InferenceServerClient(
            address,
            ssl=scheme == "grpcs" or ca_file is not None,
            root_certificates=ca_file,
            channel_args=_CHANNEL_ARGS,
        )

    async def classify(self, images: Sequence[bytes], top: int) -> Answer:
        try:
            return await self._infer(images, top)
        except _Failed:
            answers = [await self._infer_alone(image, top) for image in images]
            return Answer(answers[0].model, [answer.looks[0] for answer in answers])

    async def embed(self, image: bytes) -> Embedding:
        try:
            model, (failure,), features = await self._request([image], 1, "FEATURES")
        except _Failed as error:
            model, (look,) = await self._infer_alone(image, 1)
            if isinstance(look, ImageFailure):
                return Embedding(model, look)
            raise Outage("Triton", error) from None
        return Embedding(model, failure or features[0])

    async def check(self) -> None:
        try:
            ready = await self._client.is_model_ready(TRITON_MODEL, client_timeout=5)
        except InferenceServerException as error:
            raise Outage("Triton", error.message()) from None
        if not ready:
            raise Outage("Triton", f"its model {TRITON_MODEL!r} is not ready")

    async def close(self) -> None:
        await self._client.close()

    async def _infer_alone(self, image: bytes, top: int) -> Answer:
        """An image is to blame only if it keeps failing on a server that classifies another."""
        for _ in range(_TRIES_ALONE):
            try:
                return await self._infer([image], top)
            except _Failed as error:
                failure = ImageFailure("corrupt", f"Triton fails on it: {error}"[:200], True)
            try:
                model, _ = await self._infer([_ONE_PIXEL_GIF], top)
            except _Failed as error:
                raise Outage("Triton", error) from None
        return Answer(model, [failure])

    async def _infer(self, images: Sequence[bytes], top: int) -> Answer:
        model, failures, rows = await self._request(images, top, "CATEGORIES")
        pairs = zip(failures, rows.tolist(), strict=True)
        return Answer(model, [failure or tuple(row) for failure, row in pairs])

    async def _request(
        self, images: Sequence[bytes], top: int, output: str
    ) -> tuple[str, list[ImageFailure | None], NDArray[Any]]:
        """The model's name, each image's failure, and the output."""
        shape = [len(images), 1]
        inputs = [InferInput("IMAGE", shape, "BYTES"), InferInput("TOP", shape, "INT32")]
        # Any other dtype would strip an image's trailing zero bytes.
        inputs[0].set_data_from_numpy(np.array(images, dtype=object).reshape(shape))
        inputs[1].set_data_from_numpy(np.full(shape, top, np.int32))
        outputs = [InferRequestedOutput(name) for name in (output, "FAILURE", "MODEL")]
        try:
            result = await self._client.infer(
                TRITON_MODEL, inputs, outputs=outputs, client_timeout=self._deadline
            )
        except InferenceServerException as error:
            if error.status() in ("StatusCode.INTERNAL", "StatusCode.UNKNOWN"):
                raise _Failed(error.message()) from None
            raise Outage("Triton", error.message()) from None
        failures = [
            msgspec.json.decode(failure, type=ImageFailure) if failure else None
            for failure in result.as_numpy("FAILURE").ravel()
        ]
        served = result.as_numpy("MODEL").flat[0].decode()
        if self._model not in (None, served):
            raise PlacegraphError(f"--model is {self._model}, but Triton serves {served}.")
        return served, failures, result.as_numpy(output)
