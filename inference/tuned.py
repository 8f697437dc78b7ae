"""The network as a GPU runs it: one part of a batch is decoded while the one before is computed.

It runs on a CPU too, only slower than the plain network, which is how its logic is tested.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch

from ..concepts.events import ImageFailure, Look
from .device_decode import DeviceDecoder
from .forward import BATCH_SIZES, OVERFLOW, Forward
from .network import Network


class TunedNetwork(Network):
    def __init__(self, module: torch.nn.Module, device: str) -> None:
        super().__init__(module, device)
        self.forward = Forward(self._module, self.config, self.device)
        self._decoder = DeviceDecoder(self)
        self._decoding = ThreadPoolExecutor(1, "device-decoder", self._take_a_stream)

    @torch.no_grad()
    def classify(self, images: Sequence[bytes], top: int) -> list[Look]:
        size = max(BATCH_SIZES)
        parts = [images[start : start + size] for start in range(0, len(images), size)]
        # Crops belong to the decoder's stream, so they are held until the answers have come back.
        crops, tops = [], []
        for part in self._decoding.map(self._decoder.crops, parts):
            crops += part
            if good := [crop for crop in part if isinstance(crop, torch.Tensor)]:
                tops.append(self.forward(good, top))
        rows = map(tuple, torch.cat(tops).tolist() if tops else [])
        looks = [crop if isinstance(crop, ImageFailure) else next(rows) for crop in crops]
        in_full_precision = super().classify
        return [
            in_full_precision([image], top)[0] if look == (OVERFLOW,) * top else look
            for image, look in zip(images, looks, strict=True)
        ]

    def _take_a_stream(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.cuda.set_stream(torch.cuda.Stream(self.device))  # type: ignore[no-untyped-call]


def load_network(name: str, device: str | None = None) -> Network:
    """The one that suits the device, which is the first GPU if there is any."""
    device = device or ("cuda:0" if torch.cuda.is_available() else "cpu")
    return (Network if device == "cpu" else TunedNetwork).load(name, device)
