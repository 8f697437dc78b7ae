"""Five lines of Python on parks, from a wheel in an environment of its own with pandas alone."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from .rig import scratch, table

_FIVE_LINES = """
import pandas as pd
import placegraph
photos = pd.read_json(FILE, lines=True)
graph = placegraph.build(photos)
print(graph.places().query("role == 'name'"))
"""
_TIMED = """
import json, resource, sys, time
FILE, seconds = sys.argv[1], []
for line in sys.argv[2].strip().splitlines():
    began = time.monotonic()
    exec(line)
    seconds.append(time.monotonic() - began)
ours, helper = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
cpu = [one.ru_utime + one.ru_stime for one in (ours, helper)]
print(json.dumps([sum(seconds[:3]), sum(seconds[3:]), *cpu, ours.ru_maxrss / 1e6]))
"""
_SAME_GRAPH = """
import sys, placegraph
built, ingested = placegraph.build(sys.argv[1]), placegraph.connect()
print(built == ingested and built.bursts().equals(ingested.bursts()))
"""


def run(data: Path) -> None:
    parks = (data / "parks.jsonl.gz").resolve()
    plain = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    with scratch() as folder:

        def output(*command: object) -> str:
            done = subprocess.run(
                list(map(str, command)), cwd=folder, env=plain, stdout=subprocess.PIPE, check=True
            )
            return done.stdout.decode().rstrip().rpartition("\n")[2]

        python = folder / "venv/bin/python"
        output("git", "clone", "-q", Path(__file__).parents[2], "checkout")
        output(sys.executable, "-m", "venv", "venv")
        output(python, "-m", "pip", "install", "-q", "./checkout", "pandas")
        rows = []
        for name in ("the first run", "the second", "the third"):
            began = time.monotonic()
            figures = json.loads(output(python, "-Wignore", "-c", _TIMED, parks, _FIVE_LINES))
            rows.append([name, *(f"{one:.1f}" for one in (time.monotonic() - began, *figures))])
        header = ["", "in all", "pandas reads", "the graph and its places", "CPU", "its helper's"]
        table("Parks from Python, in seconds", [*header, "GB"], rows)
        output(python, "-m", "placegraph.cli", "ingest", parks)
        print(
            "It equals the graph of `ingest`:", output(python, "-Wignore", "-c", _SAME_GRAPH, parks)
        )
