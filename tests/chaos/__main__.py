"""The long chaos runs: `make chaos`, or `make chaos ARGS="--seeds 3 --harsh"`."""

import argparse
import contextlib
import shutil
import tempfile
import time
from pathlib import Path

from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.inference.networks.loading import load_network
from support.events import read_rows
from support.pictures import categories_of

from .run import HARSH, Run, Setup
from .workload import Workload

parser = argparse.ArgumentParser(prog="make chaos")
parser.add_argument("--seeds", type=int, nargs="+", default=range(1, 11))
parser.add_argument("--uploads", type=int, default=100_000)
parser.add_argument("--data", type=Path, default=Path("../shared/data"))
parser.add_argument("--harsh", action="store_true", help=str(HARSH))
arguments = parser.parse_args()

uploads = read_rows(arguments.data / "parks.jsonl.gz")[: arguments.uploads]
root, network = (arguments.data / "world").resolve(), load_network(SMALL_MODEL)
paths = [row["image"] for row in read_rows(root / "uploads.jsonl")[:200]]
images = {path: categories_of(network, [(root / path).read_bytes()], 10)[0] for path in paths}

for seed in arguments.seeds:
    folder, began = Path(tempfile.mkdtemp(prefix="placegraph-chaos-")), time.monotonic()
    print(f"seed {seed}: running, with logs in {folder}", flush=True)
    setup = HARSH if arguments.harsh else Setup(cluster=seed % 2 == 1)
    with (
        contextlib.redirect_stdout(None),
        Run(folder, Workload(uploads, images, seed), root, seed, setup) as run,
    ):
        figures = run.go()
    assert figures["edges"] >= 100
    shutil.rmtree(folder)
    summary = ", ".join(f"{value:,} {name}" for name, value in figures.items())
    print(f"seed {seed}: passed in {time.monotonic() - began:.0f} s: {summary}", flush=True)
