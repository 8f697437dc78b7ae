"""The network as a GPU runs it: one part of a batch is decoded while the one before is computed.

It runs on a CPU too, only slower than the plain network, which is how its logic is tested.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from ...concepts.events import ImageFailure
from ...concepts.signatures import condense
from .classifier import Output
from .gpu_decode import DeviceDecoder
from .gpu_forward import BATCH_SIZES, MOST_CATEGORIES, OVERFLOW, Forward
from .plain import PlainNetwork


class GpuNetwork(PlainNetwork):
    def __init__(self, module: torch.nn.Module, device: str) -> None:
        super().__init__(module, device)
        self.forward = Forward(self._pass.module, self.config, self.device)
        self._decoder = DeviceDecoder(self)
        self._decoding = ThreadPoolExecutor(1, "device-decoder", self._take_a_stream)

    @torch.no_grad()
    def classify(
        self, images: Sequence[bytes], top: int, with_features: bool = False
    ) -> list[Output | ImageFailure]:
        in_full_precision = super().classify
        if with_features:
            return in_full_precision(images, top, with_features)
        size = max(BATCH_SIZES)
        parts = [images[start : start + size] for start in range(0, len(images), size)]
        # Crops belong to the decoder's stream, so they are held until the answers have come back.
        crops, results = [], []
        for part in self._decoding.map(self._decoder.crops, parts):
            crops += part
            if good := [crop for crop in part if isinstance(crop, torch.Tensor)]:
                results.append(self.forward(good))
        found = _outputs(results, top)
        outputs = [crop if isinstance(crop, ImageFailure) else next(found) for crop in crops]
        return [
            in_full_precision([image], top)[0]
            if isinstance(output, Output) and OVERFLOW in output.categories
            else output
            for image, output in zip(images, outputs, strict=True)
        ]

    def _take_a_stream(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.cuda.set_stream(torch.cuda.Stream(self.device))  # type: ignore[no-untyped-call]


def _outputs(results: list[torch.Tensor], top: int) -> Iterator[Output]:
    if results:
        rows = torch.cat(results).cpu().numpy()
        categories = map(tuple, rows[:, :top].astype(int).tolist())
        yield from map(Output, categories, condense(rows[:, MOST_CATEGORIES:]))
