"""The network as a CPU runs it: OpenVINO, in bf16 where the processor has that.

Each core takes one image at a time, from its bytes to its categories. So cores never wait for
each other, and an answer does not depend on the rest of its batch.
"""

import json
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...concepts.events import ImageFailure
from ...concepts.signatures import condense
from .classifier import ONE_PIXEL_GIF, ModelUnavailable, Output, as_feature_map
from .cropping import Cropper
from .exporting import NotExportable

# Importing its converter, which we do not use, would report to Intel's telemetry.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
import openvino  # noqa: E402

PRECISION_VARIABLE = "PLACEGRAPH_CPU_PRECISION"
_MOST_CORES = 16  # each takes memory, and a container may see many more than it can use

_starting = threading.Lock()


class CpuNetwork:
    def __init__(self, folder: Path) -> None:
        """`folder` is as `exported` leaves it. The compiled network is kept there too."""
        cores = min(_cores(), _MOST_CORES)
        self._crop = Cropper(json.loads((folder / "config.json").read_text()))
        self._own = threading.local()
        self._threads = ThreadPoolExecutor(cores, "network")
        # Compiling changes the process's locale for a moment, and the first pass sets up tables.
        # Two threads at either can leave the locale wrong, or deadlock on the GIL.
        with _starting:
            self._compiled = _compile(folder, cores)
            self.classify([ONE_PIXEL_GIF], 1)

    def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> list[Output | ImageFailure]:
        return list(self._threads.map(partial(self._classify, top, with_features), images))

    def _classify(self, top: int, with_features: bool, image: bytes) -> Output | ImageFailure:
        crop = self._crop(image)
        if isinstance(crop, ImageFailure):
            return crop
        if not hasattr(self._own, "request"):
            self._own.request = self._compiled.create_infer_request()
        (scores,), (features,) = self._own.request.infer(crop[None], share_outputs=True).to_tuple()
        categories = tuple(np.argsort(-scores, kind="stable")[:top].tolist())
        (signature,) = condense(features.mean(axis=(0, 1))[None])
        return Output(categories, signature, as_feature_map(features) if with_features else None)


def _compile(folder: Path, cores: int) -> Any:
    core = openvino.Core()
    has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    options = {
        "INFERENCE_PRECISION_HINT": "bf16" if _may_use_bf16() and has_bf16 else "f32",
        "NUM_STREAMS": cores,
        "INFERENCE_NUM_THREADS": cores,
        "ENABLE_CPU_PINNING": False,
        "CACHE_DIR": str(folder / "compiled"),
    }
    try:
        return core.compile_model(folder / "model.onnx", "CPU", options)
    except Exception as error:  # its front end's errors share no base
        raise NotExportable(f"OpenVINO cannot run this model: {error!s:.300}") from None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _may_use_bf16() -> bool:
    precision = os.environ.get(PRECISION_VARIABLE) or "auto"
    if precision not in ("auto", "fp32"):
        raise ModelUnavailable(f"{PRECISION_VARIABLE} is {precision!r}, but must be auto or fp32.")
    return precision == "auto"
