"""Checks and times the classifier: on the GPU if there is one, and otherwise what a CPU can show.

Timings use Xception with random weights, which cost what the real ones do. Agreement needs real
weights, and uses ResNet-50's.
"""

import asyncio
import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image

from placegraph.cli.local.triton import TritonServer
from placegraph.inference.classifier import DEFAULT_MODEL
from placegraph.inference.device_decode import plain_jpeg_size
from placegraph.inference.forward import BATCH_SIZES
from placegraph.inference.network import Network
from placegraph.inference.triton import TritonClassifier
from placegraph.inference.tuned import TunedNetwork
from placegraph.streams.images import MOST_IMAGES_A_REQUEST, REQUESTS_IN_FLIGHT

from .rig import scratch, table

_SECONDS, _WORKERS, _LEAST_AGREEMENT = 10, 2, 9.5
_RESNET = "timm/resnet50.a1_in1k"


def run(data: Path) -> None:
    photos = [path.read_bytes() for path in sorted((data / "imagenet" / "img").iterdir())]
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    name = "the CPU, as there is no GPU" if device == "cpu" else torch.cuda.get_device_name(device)
    agreement = _agreement(photos, device)

    def figures() -> Iterator[tuple[str, str]]:
        plain = sum(map(bool, map(plain_jpeg_size, photos)))
        yield "JPEGs, and those that the device decodes", f"{len(photos)}; {plain}"
        yield (
            "of the top 10, the tuned path shares with fp32 and timm's transform",
            f"{agreement:.2f}",
        )
        yield from _rates(photos, device)
        yield _reduced_decoding(photos[0])

    table(f"The classifier, on {name}", ["", ""], figures())
    if agreement < _LEAST_AGREEMENT:
        sys.exit(f"The tuned path agrees on fewer than {_LEAST_AGREEMENT} categories of 10.")


def _agreement(photos: Sequence[bytes], device: str) -> float:
    module = timm.create_model(f"hf-hub:{_RESNET}", pretrained=True).eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    inputs = torch.stack([transform(Image.open(io.BytesIO(p)).convert("RGB")) for p in photos])
    with torch.no_grad(), torch.backends.cudnn.flags(True, allow_tf32=False):
        theirs = torch.cat([module(x.to(device)).topk(10).indices for x in inputs.split(16)])
    ours = TunedNetwork(module, device).classify(photos, 10)
    return np.mean([len({*a} & {*b}) for a, b in zip(ours, theirs.tolist(), strict=True)])


def _rates(photos: list[bytes], device: str) -> Iterator[tuple[str, str]]:
    module, size = timm.create_model(DEFAULT_MODEL.removeprefix("timm/")), max(BATCH_SIZES)
    with scratch() as folder:
        timm.models.save_for_hf(module, folder / "xception", safe_serialization=True)
        with TritonServer(folder / "triton", str(folder / "xception")) as server:
            request = 2 if device == "cpu" else MOST_IMAGES_A_REQUEST
            served = asyncio.run(_through(server.wait_until_ready().address, photos, request))
    yield "Xception through Triton, images a second", f"{served:,.1f}"
    plain, endless = Network(module, device), cycle(photos)
    loop = 16 * _repeats(lambda: plain.classify(list(islice(endless, 16)), 10))
    yield "a Pillow and fp32 loop", f"{loop:,.1f}, which Triton beats {served / loop:.1f} times"
    if device != "cpu":
        forward = TunedNetwork(module, device).forward
        bare = 10 * size * _repeats(lambda: [forward.run(size) for _ in range(10)][-1].cpu())
        yield (
            "the bare tuned forward pass",
            f"{bare:,.0f}, of which Triton reaches {served / bare:.0%}",
        )


async def _through(address: str, photos: list[bytes], request: int) -> float:
    client, endless = TritonClassifier(address), cycle(photos)

    async def keep_asking(until: float) -> int:
        images = 0
        while time.monotonic() < until:
            images += len((await client.classify(list(islice(endless, request)), 10)).looks)
        return images

    for seconds in (2, _SECONDS):  # the first warms it up
        began = time.monotonic()
        askers = (keep_asking(began + seconds) for _ in range(_WORKERS * REQUESTS_IN_FLIGHT))
        rate = sum(await asyncio.gather(*askers)) / (time.monotonic() - began)
    await client.close()
    return rate


def _reduced_decoding(photo: bytes) -> tuple[str, str]:
    large, network = io.BytesIO(), Network(timm.create_model(DEFAULT_MODEL.removeprefix("timm/")))
    Image.open(io.BytesIO(photo)).resize((4000, 3000)).save(large, "JPEG", quality=90)
    reduced = _repeats(lambda: network.crop(large.getvalue()), 2)
    whole = _repeats(lambda: network.resize_and_crop(Image.open(large)), 2)
    name = "preparing a JPEG enlarged to 12 megapixels on the CPU: reduced, whole"
    return name, f"{1000 / reduced:.0f} ms; {1000 / whole:.0f} ms"


def _repeats(work: Callable[[], object], seconds: float = _SECONDS) -> float:
    """How many times a second it runs."""
    work()
    count, began = 0, time.monotonic()
    while time.monotonic() - began < seconds:
        work()
        count += 1
    return count / (time.monotonic() - began)
