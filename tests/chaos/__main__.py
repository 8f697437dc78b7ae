"""The long chaos runs: `make chaos`, or `make chaos ARGS="--seeds 3 --harsh"`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from .run import HARSH
from .trials import Trial, attempt, classify_images

SEEDS = {"redis": range(1, 11), "kvrocks": range(1, 3), "migrating": range(1, 2)}

parser = argparse.ArgumentParser(
    prog="make chaos", description="Ten seeds on Redis, two on Kvrocks, and one migration."
)
only = parser.add_mutually_exclusive_group()
only.add_argument("--store", choices=["redis", "kvrocks"], help="only the runs on this store")
only.add_argument("--migrating", action="store_true", help="only the migration from format 1")
parser.add_argument("--seeds", type=int, nargs="+", help="only these, by default on Redis")
parser.add_argument("--uploads", type=int, default=100_000)
parser.add_argument("--jobs", type=int, default=1, help="runs at once, of about 4 GB each")
parser.add_argument("--data", type=Path, default=Path("../shared/data"))
parser.add_argument("--harsh", action="store_true", help=str(HARSH))
arguments = parser.parse_args()

kind = "migrating" if arguments.migrating else arguments.store
kinds = [kind or "redis"] if kind or arguments.seeds else list(SEEDS)
trials = [
    Trial(kind, seed, arguments.uploads, arguments.harsh)
    for kind in kinds
    for seed in arguments.seeds or SEEDS[kind]
]
data = arguments.data.resolve()
images = {} if arguments.migrating else classify_images(data)
with ProcessPoolExecutor(arguments.jobs, get_context("spawn"), max_tasks_per_child=1) as pool:
    passed = list(pool.map(partial(attempt, data=data, images=images), trials))
print(f"{sum(passed)} of {len(passed)} passed")
sys.exit(not all(passed))
