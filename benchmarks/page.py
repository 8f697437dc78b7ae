"""How quick the map page is with 8,000 generated concepts: python benchmarks/page.py

Each has three places. It needs chromium on PATH.
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from placegraph.cli.local.server import free_port
from placegraph.cli.sample import write_events

PLACEGRAPH = (sys.executable, "-P", "-m", "placegraph.cli")


def uploads():
    source = random.Random(0)
    for tag in range(8000):
        lat, lon = source.uniform(25, 49), source.uniform(-124, -67)
        for user in range(15):
            position = {"lat": lat + user % 3 / 20, "lon": lon}
            yield {"id": tag, "user": user, "tags": [f"concept{tag}"], **position}


def timed(what, action, until):
    began = time.perf_counter()
    action()
    page.wait_for_selector(until)
    print(f"{what}: {time.perf_counter() - began:.2f} s")


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    events, port = write_events(Path(folder, "uploads.jsonl"), uploads()), free_port()
    subprocess.run([*PLACEGRAPH, "ingest", events], cwd=folder, check=True)
    with subprocess.Popen(
        [*PLACEGRAPH, "serve", f"--port={port}"], cwd=folder, stderr=subprocess.PIPE
    ) as server:
        try:
            server.stderr.readline()
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.request.get(f"http://127.0.0.1:{port}/healthz")
            timed("load", lambda: page.goto(f"http://127.0.0.1:{port}/"), "#map .label")
            timed("search", lambda: page.fill("#search", "concept7777"), "text=/concepts? for/")
            timed("open", lambda: page.click("#panel a"), "#panel h2")
        finally:
            server.terminate()
