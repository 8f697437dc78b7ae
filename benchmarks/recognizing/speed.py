"""Time to recognise from categories and a position, in process and over HTTP on one core."""

import http.client
import os
import re
import time
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import psutil

from placegraph.concepts.recognition.recognizer import Question
from placegraph.state.reader import GraphReader
from speed.generator import Year
from speed.rig import Rig, scratch, table, write_file
from support.commands import Commands
from support.waiting import until

_UPLOADS, _USERS = 1_000_000, 13_000  # they make about 8,000 concepts


def run(_: Path) -> None:
    with scratch() as folder, Rig("recognition") as rig:
        year = Year()
        rig.run("ingest", write_file(folder / "year.jsonl", year.uploads(_UPLOADS, _USERS)))
        asked = list(year.more(40_000))[::10]
        reader = GraphReader.connect(rig.url)
        snapshot = reader.snapshot()
        recognizer, times = reader.recognizer(snapshot), []
        for one in asked:
            began = time.perf_counter()
            recognizer.recognize(Question((one["lat"], one["lon"]), tuple(one["categories"])))
            times.append(1000 * (time.perf_counter() - began))
        rows = [
            [
                "in process: median, p99",
                "{:.2f} ms; {:.2f} ms".format(*np.percentile(times, [50, 99])),
            ]
        ]
        with Commands(folder, redis_url=rig.url) as cli:
            rows += _over_http(cli, asked)
        table(f"Recognition over {len(snapshot.concepts):,} generated concepts", ["", ""], rows)


def _over_http(cli: Commands, asked: list[dict]) -> list[list[str]]:
    """One connection, so the client's own time is in the first figure."""
    server = cli.start("serve", "--port", 0)
    port = until(lambda: re.search(r"http://\S+:(\d+)", server.log.read_text()))[1]
    os.sched_setaffinity(server.pid, {0})
    link, process = http.client.HTTPConnection("127.0.0.1", int(port)), psutil.Process(server.pid)

    def ask(one: dict) -> None:
        query = {"lat": one["lat"], "lon": one["lon"], "category": one["categories"]}
        link.request("GET", f"/api/recognize?{urlencode(query, doseq=True)}")
        with link.getresponse() as response:
            assert response.status == 200, response.read()
            response.read()

    ask(asked[0])
    cpu, began = sum(process.cpu_times()[:2]), time.perf_counter()
    for one in asked:
        ask(one)
    seconds, cpu = time.perf_counter() - began, sum(process.cpu_times()[:2]) - cpu
    return [
        ["over HTTP, a second, one request at a time", f"{len(asked) / seconds:,.0f}"],
        ["a CPU-second of the server", f"{len(asked) / cpu:,.0f}"],
    ]
