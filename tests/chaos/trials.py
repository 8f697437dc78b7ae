"""One of the long runs, in a process of its own."""

import contextlib
import shutil
import tempfile
import time
import traceback
from dataclasses import dataclass, replace
from pathlib import Path

from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.inference.networks.loading import load_network
from support.events import read_rows
from support.pictures import categories_of

from .migrating import migrate_under_fire
from .run import HARSH, Run, Setup
from .workload import Workload

_UPLOADS_AN_EDGE = 500  # about twice what parks needs, so that no run passes on an empty graph


@dataclass(frozen=True)
class Trial:
    kind: str
    seed: int
    uploads: int
    is_harsh: bool

    def __str__(self):
        return f"{self.kind}, seed {self.seed}"

    @property
    def setup(self):
        """The seeds take turns."""
        is_odd = self.seed % 2 == 1
        ordinary = Setup("cluster" if is_odd else "pair", "paper" if is_odd else "things")
        setup = replace(HARSH if self.is_harsh else ordinary, standby=self.seed % 4 >= 2)
        return replace(setup, store="kvrocks") if self.kind == "kvrocks" else setup


def classify_images(data):
    root, network = data / "world", load_network(SMALL_MODEL)
    paths = [row["image"] for row in read_rows(root / "uploads.jsonl")[:200]]
    return {path: categories_of(network, [(root / path).read_bytes()], 10)[0] for path in paths}


def attempt(trial, data, images):
    """Whether it passed. If not, its logs are kept, and the other runs go on."""
    folder, began = Path(tempfile.mkdtemp(prefix="placegraph-chaos-")), time.monotonic()
    print(f"{trial}: running, with logs in {folder}", flush=True)
    try:
        with contextlib.redirect_stdout(None):
            figures = _run(trial, folder, data, images)
    except Exception:
        print(f"{trial}: FAILED, with logs in {folder}\n{traceback.format_exc()}", flush=True)
        return False
    shutil.rmtree(folder)
    summary = ", ".join(f"{value:,} {name}" for name, value in figures.items())
    print(f"{trial}: passed in {time.monotonic() - began:.0f} s: {summary}", flush=True)
    return True


def _run(trial, folder, data, images):
    if trial.kind == "migrating":
        return migrate_under_fire(folder, data, trial.seed)
    uploads = read_rows(data / "parks.jsonl.gz")[: trial.uploads]
    workload = Workload(uploads, images, trial.seed)
    with Run(folder, workload, data / "world", trial.seed, trial.setup) as run:
        figures = run.go()
    assert figures["edges"] >= len(uploads) / _UPLOADS_AN_EDGE, figures
    return figures
