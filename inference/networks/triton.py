"""The classifier on a Triton server, over gRPC."""

import asyncio
import time
from collections.abc import Sequence

import msgspec
import numpy as np
from tritonclient.grpc import InferInput, InferRequestedOutput
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from ...concepts.errors import Outage, PlacegraphError
from ...concepts.events import ImageFailure
from .classifier import ONE_PIXEL_GIF, TRITON_MODEL, Output, Reply
from .replicas import Replicas

DEADLINE_SECONDS = 120.0  # without one, a frozen server would be waited for for ever
HUNG_SECONDS = 300.0
"""A probe goes ahead of the queue, so it waits for two batches at most, however busy Triton is."""

_SECONDS_A_CHECK = 5.0
_FIRST_IN_THE_QUEUE = 1
_TRIES_ALONE = 3


class _Failed(Exception):
    """The server answered with an error, which may be its own fault or an image's."""


class TritonClassifier:
    def __init__(self, url: str, ca_file: str | None = None, model: str | None = None) -> None:
        """`url` is HOST:PORT or grpc://HOST:PORT, or grpcs://HOST:PORT for TLS.

        With `model`, an answer from any other is an error.
        """
        self._model = model
        self._deadline = DEADLINE_SECONDS
        self._replicas = Replicas(url, ca_file)
        self._probe: asyncio.Task[str | None] | None = None
        self._unanswered_since: float | None = None

    async def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> Reply:
        try:
            async with self._replicas.in_turn() as client:
                return await self._infer(client, images, top, with_features)
        except _Failed:
            # On one replica, or an image would get the blame for another replica that is broken.
            async with self._replicas.just_one() as client:
                replies = [await self._infer_alone(client, i, top, with_features) for i in images]
            return Reply(replies[0].model, [reply.outputs[0] for reply in replies])

    async def check(self) -> None:
        """Triton calls its model ready even when the model's process has died, so it is probed.

        A busy Triton passes: its probe is left waiting, and a later check reads the answer.
        """
        try:
            async with self._replicas.in_turn() as client:
                ready = await client.is_model_ready(TRITON_MODEL, client_timeout=_SECONDS_A_CHECK)
        except InferenceServerException as error:
            raise Outage("Triton", error.message()) from None
        if not ready:
            raise Outage("Triton", f"its model {TRITON_MODEL!r} is not ready")
        since = self._unanswered_since = self._unanswered_since or time.monotonic()
        probe = self._probe = self._probe or asyncio.create_task(self._why_it_cannot_infer())
        await asyncio.wait([probe], timeout=_SECONDS_A_CHECK)
        if probe.done():
            self._probe = None
            if why := probe.result():
                raise Outage("Triton", f"it cannot infer: {why}")
        elif time.monotonic() - since > HUNG_SECONDS:
            raise Outage("Triton", f"it has inferred nothing for {HUNG_SECONDS:g} s")

    async def close(self) -> None:
        if self._probe:
            self._probe.cancel()
        await self._replicas.close()

    async def _why_it_cannot_infer(self) -> str | None:
        """An empty image reaches the model's process, and costs no pass of the network."""
        inputs = _inputs([b""], 1)
        try:
            async with self._replicas.in_turn() as client:
                await client.infer(
                    TRITON_MODEL, inputs, priority=_FIRST_IN_THE_QUEUE, client_timeout=HUNG_SECONDS
                )
        except InferenceServerException as error:
            return str(error.message())
        self._unanswered_since = None
        return None

    async def _infer_alone(
        self, client: InferenceServerClient, image: bytes, top: int, with_features: bool
    ) -> Reply:
        """An image is to blame only if it keeps failing on a server that classifies another."""
        for _ in range(_TRIES_ALONE):
            try:
                return await self._infer(client, [image], top, with_features)
            except _Failed as error:
                failure = ImageFailure("corrupt", f"Triton fails on it: {error}"[:200], True)
            try:
                model, _ = await self._infer(client, [ONE_PIXEL_GIF], top, with_features)
            except _Failed as error:
                raise Outage("Triton", error) from None
        return Reply(model, [failure])

    async def _infer(
        self, client: InferenceServerClient, images: Sequence[bytes], top: int, with_features: bool
    ) -> Reply:
        names = ["CATEGORIES", "SIGNATURE", "FAILURE", "MODEL", *["FEATURES"] * with_features]
        try:
            result = await client.infer(
                TRITON_MODEL,
                _inputs(images, top),
                outputs=list(map(InferRequestedOutput, names)),
                parameters={"features": with_features},
                client_timeout=self._deadline,
            )
        except InferenceServerException as error:
            if error.status() in ("StatusCode.INTERNAL", "StatusCode.UNKNOWN"):
                raise _Failed(error.message()) from None
            if "SIGNATURE" in error.message():
                raise Outage("Triton", "it is an earlier release's: build it again", True) from None
            raise Outage("Triton", error.message()) from None
        served = result.as_numpy("MODEL").flat[0].decode()
        if self._model not in (None, served):
            raise PlacegraphError(f"--model is {self._model}, but Triton serves {served}.")
        features = result.as_numpy("FEATURES") if with_features else [None] * len(images)
        failures, rows = result.as_numpy("FAILURE").ravel(), result.as_numpy("CATEGORIES").tolist()
        outputs = [
            msgspec.json.decode(failure, type=ImageFailure)
            if failure
            else Output(tuple(row), signature.tobytes(), one)
            for failure, row, signature, one in zip(
                failures, rows, result.as_numpy("SIGNATURE"), features, strict=True
            )
        ]
        return Reply(served, outputs)


def _inputs(images: Sequence[bytes], top: int) -> list[InferInput]:
    shape = [len(images), 1]
    inputs = [InferInput("IMAGE", shape, "BYTES"), InferInput("TOP", shape, "INT32")]
    # Any other dtype would strip an image's trailing zero bytes.
    inputs[0].set_data_from_numpy(np.array(images, dtype=object).reshape(shape))
    inputs[1].set_data_from_numpy(np.full(shape, top, np.int32))
    return inputs
