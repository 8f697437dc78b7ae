"""Checks and times the classifier: on the GPU if there is one, and otherwise what a CPU can show.

Timings use Xception with random weights, which cost what the real ones do. Agreement needs real
weights, and uses ResNet-50's.
"""

import asyncio
import io
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import cycle, islice, product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import timm
import torch
from PIL import Image

from placegraph.cli.local.triton import TritonServer
from placegraph.inference.networks.classifier import DEFAULT_MODEL
from placegraph.inference.networks.cpu import PRECISION_VARIABLE
from placegraph.inference.networks.exporting import exported
from placegraph.inference.networks.gpu import GpuNetwork
from placegraph.inference.networks.gpu_decode import plain_jpeg_size
from placegraph.inference.networks.gpu_forward import BATCH_SIZES
from placegraph.inference.networks.loading import load_network
from placegraph.inference.networks.triton import TritonClassifier
from placegraph.machine.tools import cache_folder
from placegraph.streams.images.pipeline import MOST_IMAGES_A_REQUEST, REQUESTS_IN_FLIGHT
from support.events import row
from support.pictures import categories_of

from .meters import family_cpu
from .rig import Rig, scratch, table, write_file

_SECONDS, _WORKERS, _LEAST_AGREEMENT = 5, 2, 9.5
_RESNET = "timm/resnet50.a1_in1k"


def run(data: Path) -> None:
    paths = sorted((data / "imagenet" / "img").resolve().iterdir())
    photos = [path.read_bytes() for path in paths]
    device = "cuda:0" if torch.cuda.is_available() else "cpu"
    name = "the CPU, as there is no GPU" if device == "cpu" else torch.cuda.get_device_name(device)
    agreement = _agreement(photos, device)

    def figures() -> Iterator[tuple[str, str]]:
        yield "of ResNet-50's top 10, those shared with timm in fp32", f"{agreement:.2f}"
        with scratch() as folder:
            model = random_xception(folder)
            yield from _on_a_cpu(model, paths) if device == "cpu" else _on_a_gpu(model, photos)

    table(f"The classifier, on {name}", ["", ""], figures())
    if agreement < _LEAST_AGREEMENT:
        sys.exit(f"The tuned path agrees on fewer than {_LEAST_AGREEMENT} categories of 10.")


def random_xception(folder: Path) -> str:
    """The same folder and files each time, so that its export is cached."""
    model = cache_folder() / "bench" / "xception"
    if not model.exists():
        module = timm.create_model(DEFAULT_MODEL.removeprefix("timm/"))
        timm.models.save_for_hf(module, folder / "xception", safe_serialization=True)
        shutil.copytree(folder / "xception", model)
    exported(str(model))
    return str(model)


def _agreement(photos: Sequence[bytes], device: str) -> float:
    module = timm.create_model(f"hf-hub:{_RESNET}", pretrained=True).eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    inputs = torch.stack([transform(Image.open(io.BytesIO(p)).convert("RGB")) for p in photos])
    with torch.no_grad(), torch.backends.cudnn.flags(True, allow_tf32=False):
        theirs = torch.cat([module(x.to(device)).topk(10).indices for x in inputs.split(16)])
    ours = categories_of(load_network(_RESNET, device), photos)
    return np.mean([len({*a} & {*b}) for a, b in zip(ours, theirs.tolist(), strict=True)])


def _plain_loop(model: str, photos: Sequence[bytes], device: str, size: int) -> Callable[[], None]:
    """What timm's own documentation shows, for so many photos at a time."""
    module = timm.create_model(f"local-dir:{model}", pretrained=True).eval().to(device)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    pictures = (Image.open(io.BytesIO(photo)).convert("RGB") for photo in cycle(photos))

    @torch.inference_mode()
    def classify() -> None:
        inputs = torch.stack(list(map(transform, islice(pictures, size))))
        module(inputs.to(device)).topk(10).indices.tolist()

    return classify


def _on_a_cpu(model: str, paths: list[Path]) -> Iterator[tuple[str, str]]:
    torch.set_num_threads(1)  # which gives the most for a CPU-second
    photos = [path.read_bytes() for path in paths]
    loops = [(size, _plain_loop(model, photos, "cpu", size)) for size in (16, 1)]

    def plain_rates() -> list[float]:
        return [size * _repeats(loop, time.process_time) for size, loop in loops]

    after = plain_rates()
    for precision, way in product(("auto", "fp32"), ("`ingest`", "Triton")):
        with patch.dict(os.environ, {PRECISION_VARIABLE: precision}):
            rate = _ingest(model, paths * (3 if precision == "auto" else 2), way == "Triton")
        before, after = after, plain_rates()  # the machine's speed drifts
        many, one = np.mean([before, after], axis=0)
        yield (
            f"Xception through {way}, precision {precision}, a CPU-second",
            f"{rate:.1f}: {rate / many:.1f} times a plain torch loop's {many:.1f}, "
            f"and {rate / one:.1f} times its {one:.1f} with one photo a pass",
        )


def _ingest(model: str, paths: list[Path], on_triton: bool) -> float:
    """Images a CPU-second of `ingest`, Triton and Redis together. Starting up is left out."""
    rows = [row(str(n), image=str(path)) for n, path in enumerate(paths)]
    with Rig("images") as rig, scratch() as folder, ExitStack() as stack:
        flags, pids = ["--model", model], []
        if on_triton:
            triton = stack.enter_context(TritonServer(folder, model)).wait_until_ready()
            flags, pids = ["--triton-url", triton.address], [triton.pid]
        ingest = rig.start(rig.command("ingest", write_file(folder / "a.jsonl", rows), *flags))
        readings = []
        for mark in (20, len(rows) - 100):
            while (done := rig.store.counts("bridge").classified) < mark:
                time.sleep(0.05)
            readings.append((done, family_cpu(ingest.process.pid, *pids) + rig.redis_cpu()[0]))
        ingest.finish()
    done, seconds = np.subtract(*reversed(readings))
    return done / seconds


def _on_a_gpu(model: str, photos: list[bytes]) -> Iterator[tuple[str, str]]:
    plain = sum(map(bool, map(plain_jpeg_size, photos)))
    yield "JPEGs, and those that the device decodes", f"{len(photos)}; {plain}"
    with scratch() as folder, TritonServer(folder, model) as server:
        served = asyncio.run(_through(server.wait_until_ready().address, photos))
    yield "Xception through Triton, images a second", f"{served:,.1f}"
    loop = 16 * _repeats(_plain_loop(model, photos, "cuda:0", 16))
    yield "a plain fp32 loop", f"{loop:,.1f}, which Triton beats {served / loop:.1f} times"
    forward, size = GpuNetwork.load(model, "cuda:0").forward, max(BATCH_SIZES)
    bare = 10 * size * _repeats(lambda: [forward.run(size) for _ in range(10)][-1].cpu())
    yield "the bare tuned forward pass", f"{bare:,.0f}, of which Triton reaches {served / bare:.0%}"


async def _through(address: str, photos: list[bytes]) -> float:
    client, endless = TritonClassifier(address), cycle(photos)

    async def keep_asking(until: float) -> int:
        images = 0
        while time.monotonic() < until:
            request = list(islice(endless, MOST_IMAGES_A_REQUEST))
            images += len((await client.classify(request, 10)).outputs)
        return images

    for seconds in (2, _SECONDS):  # the first warms it up
        began = time.monotonic()
        askers = (keep_asking(began + seconds) for _ in range(_WORKERS * REQUESTS_IN_FLIGHT))
        rate = sum(await asyncio.gather(*askers)) / (time.monotonic() - began)
    await client.close()
    return rate


def _repeats(work: Callable[[], object], clock: Callable[[], float] = time.monotonic) -> float:
    """How many times it runs in a second of this clock."""
    work()
    count, began = 0, clock()
    while clock() - began < _SECONDS:
        work()
        count += 1
    return count / (clock() - began)
