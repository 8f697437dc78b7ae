"""Encoded images to crops on the network's device, which decodes plain JPEGs itself."""

import io
import logging
import warnings
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import torch
from PIL import ExifTags, JpegImagePlugin
from timm.data.transforms_factory import create_transform
from torchvision.io import ImageReadMode, decode_jpeg

from ...concepts.events import ImageFailure
from ..images.decode import MAX_ASPECT
from .plain import PlainNetwork

Crop = torch.Tensor | ImageFailure
"""Bytes of shape (3, height, width), or why there are none."""

MOST_PIXELS_AT_ONCE = 100_000_000  # resizing them takes about 2 GB of the device's memory
_MOST_PIXELS = 50_000_000
_HOST_THREADS = 4

log = logging.getLogger(__name__)

# pyproject.toml keeps to the releases of torchvision that have this decoder.
warnings.filterwarnings("ignore", "The image decoding and encoding", DeprecationWarning)


def plain_jpeg_size(data: bytes) -> tuple[int, int] | None:
    """Its size, if it is a whole, upright, baseline colour JPEG, which nvJPEG can read."""
    try:
        header = JpegImagePlugin.JpegImageFile(io.BytesIO(data))
        orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:  # the host's decoder will name the fault
        return None
    is_plain = (
        header.mode == "RGB"
        and orientation == 1
        and not header.info.get("progressive")
        and header.info.get("adobe_transform", 1) == 1  # others are not YCbCr
        and data.endswith(b"\xff\xd9")  # nvJPEG may make up the rest of a truncated file
        and header.width * header.height <= _MOST_PIXELS
        and max(header.size) <= MAX_ASPECT * min(header.size)
    )
    return header.size if is_plain else None


class DeviceDecoder:
    """Call it from one thread at a time. It works on that thread's current stream."""

    def __init__(self, network: PlainNetwork) -> None:
        self._device = network.device
        self._resize_and_crop = create_transform(**network.config, normalize=False)
        self._crop = network.crop
        self._pads = network.config["crop_mode"] == "border"  # which timm does only with Pillow
        self._host = ThreadPoolExecutor(_HOST_THREADS, "decoder")

    def crops(self, images: Sequence[bytes]) -> list[Crop]:
        """Whatever the device should not or cannot decode goes through Pillow."""
        sizes = [None if self._pads else plain_jpeg_size(data) for data in images]
        odd = {n: self._host.submit(self._on_host, images[n]) for n, s in enumerate(sizes) if not s}
        crops: dict[int, Crop] = {}
        for group in _groups(sizes):
            try:
                crops.update(zip(group, self._on_device([images[n] for n in group]), strict=True))
            except RuntimeError as error:  # one bad file fails the whole call, and it is not named
                log.warning("Decoding %d JPEGs on the CPU instead: %.200s", len(group), error)
                odd |= {n: self._host.submit(self._on_host, images[n]) for n in group}
        for number, future in odd.items():
            crop = future.result()
            crops[number] = crop if isinstance(crop, ImageFailure) else crop.to(self._device)
        self._drain()
        return [crops[number] for number in range(len(images))]

    def _on_host(self, data: bytes) -> Crop:
        crop = self._crop(data)
        return crop if isinstance(crop, ImageFailure) else torch.tensor(crop).permute(2, 0, 1)

    def _on_device(self, images: list[bytes]) -> list[torch.Tensor]:
        files = [torch.frombuffer(bytearray(data), dtype=torch.uint8) for data in images]
        # nvJPEG ignores the order of streams, and would write over freed memory that queued
        # kernels still read: https://github.com/pytorch/vision/pull/9606
        self._drain()
        pictures = decode_jpeg(files, ImageReadMode.RGB, self._device)
        by_shape = defaultdict(list)
        for number, picture in enumerate(pictures):
            by_shape[picture.shape].append(number)
        crops: dict[int, torch.Tensor] = {}
        for numbers in by_shape.values():  # a platform's photos come in a few sizes
            alike = torch.stack([pictures[number] for number in numbers])
            crops.update(zip(numbers, self._resize_and_crop(alike), strict=True))
        return [crops[number] for number in range(len(images))]

    def _drain(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.current_stream(self._device).synchronize()


def _groups(sizes: Sequence[tuple[int, int] | None]) -> list[list[int]]:
    """The images that have a size, in runs that fit in the device's memory."""
    groups: list[list[int]] = []
    room = 0
    for number, size in enumerate(sizes):
        if size:
            if (pixels := size[0] * size[1]) > room:
                groups.append([])
                room = MOST_PIXELS_AT_ONCE
            groups[-1].append(number)
            room -= pixels
    return groups
