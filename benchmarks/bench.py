"""`make bench`: every figure of docs/performance.md, as Markdown tables. It needs Linux."""

import argparse
from pathlib import Path

from placegraph.cli.main import collect_garbage_rarely

from . import heavy_user, images, parks, shape, year

PARTS = {
    "data": shape.run,
    "parks": parks.run,
    "year": year.run,
    "shards": year.run_on_shards,
    "heavy-user": heavy_user.run,
    "images": images.run,
}

parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public data")
arguments = parser.parse_args()
parts = arguments.parts or list(PARTS)
if unknown := set(parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()!r}, only {', '.join(PARTS)}")
if {"data", "parks", "images"}.intersection(parts) and not arguments.data.is_dir():
    parser.error(f"data, parks and images need the public data, which is not in {arguments.data}")
collect_garbage_rarely()
for part in parts:
    PARTS[part](arguments.data)
