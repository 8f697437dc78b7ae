"""The image stage: what it costs the stream, what it costs itself, and its memory."""

import base64
import io
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image

from placegraph.cli.local.server import free_port
from placegraph.cli.local.triton import TritonServer
from placegraph.inference.images.decode import MAX_PIXELS
from placegraph.inference.networks.classifier import MODEL_REPOSITORY, SMALL_MODEL, TRITON_MODEL
from support import faults
from support.events import parse_rows, read_rows, row
from support.stores import write
from support.waiting import until

from .generator import Upload, with_categories
from .images import random_xception
from .latency import time_uploads
from .meters import GB, family_cpu, peak_memory
from .rig import Rig, kafka, module, scratch, table

_RATE, _LINKS_A_SECOND, _SECONDS = 500, 25, 30
_LOOPBACK = ("--allow-image-host", "127.0.0.1")
_DO_NOTHING = """
class Idle:
    def classify(self, images, top, with_features=False):
        return [Output(tuple(range(top)), bytes(256))] * len(images)
load_network = lambda *_: Idle()
"""


def run(data: Path) -> None:
    with kafka() as brokers:
        table(
            f"Time to visible of {_RATE} uploads a second with no image, "
            f"beside {_LINKS_A_SECOND} with a link for ResNet-18 on Triton",
            ["", "median", "p99", "each against the first row"],
            _visible(brokers, data),
        )
        table("The stage's own cost, on images of 100 kB", ["", ""], _own_cost(brokers))


def run_memory(_: Path) -> None:
    with kafka() as brokers, scratch() as folder:
        table("A worker's peak memory, with Xception", ["", "GB"], _memory(brokers, folder))


def _serve(rig: Rig, folder: Path) -> str:
    port = free_port()
    rig.start([*module("file_server"), str(folder), str(port)])
    return f"http://127.0.0.1:{port}"


def _ready_worker(rig: Rig, *flags: object):
    worker = rig.start_worker(*_LOOPBACK, *flags)
    until(lambda: worker.port.get("/readyz")[0] == 200)
    return worker


def _visible(brokers: str, data: Path) -> Iterator[list[str]]:
    rate, folder = _RATE + _LINKS_A_SECOND, data / "imagenet" / "img"
    names = sorted(path.name for path in folder.iterdir())
    parks = [u for u in read_rows(data / "parks.jsonl.gz") if u["tags"] and u["lat"]]
    uploads, first = with_categories(parks[: rate * _SECONDS]), None
    for number, case in enumerate(["all is well", "5% of the links hang", "Triton is down"]):
        with Rig(f"visible{number}", brokers) as rig, scratch() as home, ExitStack() as stack:
            triton = stack.enter_context(TritonServer(home, SMALL_MODEL)).wait_until_ready()
            host, some, links = _serve(rig, folder), list(uploads), count()
            for at in range(0, len(some), rate // _LINKS_A_SECOND):
                link = next(links)
                query = "hang" if "hang" in case and link % 20 == 0 else link
                image = f"{host}/{names[link % len(names)]}?{query}"
                some[at] = some[at] | {"categories": [], "image": image}
            _ready_worker(rig, "--triton-url", triton.address)
            rig.wait_until_settled()
            if "down" in case:
                faults.kill(triton)
            times, _ = time_uploads(rig, some, rate)
        sent, visible = np.array([times[u["id"]] for u in some if "image" not in u]).T
        figures = np.percentile(visible - sent, [50, 99])
        first = figures if first is None else first
        yield [
            case,
            *(f"{x:.2f} s" for x in figures),
            ", ".join(f"{x:.2f}" for x in figures / first),
        ]


def _own_cost(brokers: str) -> Iterator[tuple[str, str]]:
    images = 40_000
    with Rig("cost", brokers) as rig, scratch() as folder:
        (folder / "a.jpg").write_bytes(np.random.default_rng(0).bytes(100_000))
        triton = TritonServer(folder / "triton", SMALL_MODEL)
        triton.repository = shutil.copytree(MODEL_REPOSITORY, folder / "models")
        with (triton.repository / TRITON_MODEL / "1" / "model.py").open("a") as model:
            model.write(_DO_NOTHING)
        host = _serve(rig, folder)
        tags = [[f"tag{(n + k * k) % 3000}" for k in range(8)] for n in range(images)]
        rows = [row(n % 2000, n, tags[n], image=f"{host}/a.jpg?{n}") for n in range(images)]
        write(rig.store, *parse_rows(rows))
        with triton:
            flags = "--role", "images", "--triton-url", triton.wait_until_ready().address
            worker, readings = rig.start_worker(*_LOOPBACK, *flags), []
            for mark in (images - 2000, 0):
                until(lambda left=mark: rig.queued_images() <= left, 600)
                stage, (redis, _) = family_cpu(worker.process.pid), rig.redis_cpu()
                readings.append((-rig.queued_images(), stage, redis, time.monotonic()))
        assert rig.store.counts("tag0").classified == rig.store.counts("tag0").photos
    done, stage, redis, wall = np.subtract(*reversed(readings))
    yield "images a CPU-second of the stage's process", f"{done / stage:,.0f}"
    yield "with Redis's CPU too", f"{done / (stage + redis):,.0f}"
    yield "a second, with the host and Triton on the same cores", f"{done / wall:,.0f}"


def _memory(brokers: str, folder: Path) -> Iterator[tuple[str, str]]:
    model = random_xception(folder)
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (4000, 5000, 3), np.uint8))
    noise.save(folder / "noise.tiff")
    largest = _save_the_largest(folder)
    inline = io.BytesIO()
    noise.crop((0, 0, 2000, 1900)).save(inline, "BMP")
    text = base64.b64encode(inline.getvalue()).decode()
    cases = {
        "80 TIFFs of 60 MB": ["noise.tiff"] * 80,
        "the same through Triton, whose own memory is left out": ["noise.tiff"] * 80,
        "two of the largest legal image in each of six formats": largest * 2,
        "80 inline images of 11 MB": [None] * 80,
    }
    for number, (case, names) in enumerate(cases.items()):
        with Rig(f"memory{number}", brokers) as rig:
            flags, host = ["--model", model], _serve(rig, folder)
            if "Triton" in case:
                triton = rig.enter_context(TritonServer(folder / "triton", model))
                flags += ["--triton-url", triton.wait_until_ready().address]
            images = [{"image": f"{host}/{n}"} if n else {"image_base64": text} for n in names]
            uploads: list[Upload] = [row(str(n), **image) for n, image in enumerate(images)]
            rig.produce_singly(uploads)
            worker = _ready_worker(rig, *flags)
            until(lambda n=names: rig.photos() == len(n) and not rig.queued_images(), 600)
            assert rig.store.counts("bridge").classified == len(names)
            yield case, f"{peak_memory(worker.process.pid) / GB:.2f}"


def _save_the_largest(folder: Path) -> list[str]:
    """Plain pictures, on their side, at the limits in docs/events.md."""
    exif = Image.Exif()
    exif[0x0112] = 6
    formats = {
        "a.png": ("RGBA", MAX_PIXELS, {"compress_level": 1}),
        "a.jpg": ("RGB", 170e6, {"progressive": True, "subsampling": 0}),
        "a.tiff": ("RGB", 93e6, {"compression": "tiff_lzw", "strip_size": 1 << 30}),
        "a.webp": ("RGB", 64e6, {"method": 0}),
        "a.avif": ("RGB", 64e6, {"speed": 10}),
        "a.heic": ("RGB", 102e6, {"tile_size": 512, "enc_params": {"preset": "ultrafast"}}),
    }
    for name, (mode, pixels, options) in formats.items():
        side = int(pixels**0.5)
        Image.new(mode, (side, side), "teal").save(folder / name, exif=exif.tobytes(), **options)
    return list(formats)
