"""`make bench`: the figures of the docs. It needs Linux."""

import argparse
import signal
from inspect import signature
from pathlib import Path

import happenings
import page
import passability.quality
import recognizing.quality
import recognizing.speed
from meaning import quality
from placegraph.cli.main import collect_garbage_rarely
from speed import (
    commands,
    decade,
    first_run,
    heavy_user,
    images,
    mapping,
    notebook,
    parks,
    pictures,
    shape,
    stage,
    year,
)
from suggestion import entropy, landmarks, tagging

PARTS = {
    "data": shape.run,
    "parks": parks.run,
    "mapping": mapping.run,
    "python": notebook.run,
    "year": year.run,
    "shards": year.run_on_shards,
    "heavy-user": heavy_user.run,
    "kvrocks": year.run_on_kvrocks,
    "commands": commands.run,
    "decade": decade.run,
    "images": images.run,
    "pictures": pictures.run,
    "stage": stage.run,
    "image-memory": stage.run_memory,
    "first-run": first_run.run,
    "meaning": quality.run,
    "meaning-tuning": quality.run_tuning,
    "planted": quality.run_planted,
    "recognition": recognizing.quality.run,
    "one-spot": recognizing.quality.run_landmarks,
    "queries": recognizing.speed.run,
    "page": page.run,
    "time": happenings.run,
    "retention": happenings.run_retention,
    "tagging": tagging.run,
    "landmarks": landmarks.run,
    "entropy": entropy.run,
    "roads": passability.quality.run,
}
GENERATED = {"year", "planted", "queries", "shards", "heavy-user", "image-memory", "first-run"}
GENERATED |= {"page", "retention", "kvrocks", "decade", "pictures"}

parser = argparse.ArgumentParser("make bench ARGS=", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the public data")
parser.add_argument("--uploads", type=int, help="another size, for the parts that generate a store")
parser.add_argument("--folder", type=Path, help="where `decade` or `page` keeps its store")
arguments = parser.parse_args()
parts = arguments.parts or list(PARTS)
if unknown := set(parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()!r}, only {', '.join(PARTS)}")
if (real := set(parts) - GENERATED) and not arguments.data.is_dir():
    parser.error(f"{real.pop()} needs the public data, which is not in {arguments.data}")
collect_garbage_rarely()
signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its processes are stopped
for part in parts:
    taken = signature(PARTS[part]).parameters
    options = {name: getattr(arguments, name) for name in ("uploads", "folder") if name in taken}
    PARTS[part](arguments.data, **{name: value for name, value in options.items() if value})
