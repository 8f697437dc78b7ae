"""The generated year through Kafka, an agent and a refresher, and then life on top of it."""

import time
from itertools import islice
from pathlib import Path

from support.kvrocks import KvrocksServer

from . import life
from .generator import UPLOADS, USERS, Year
from .latency import RATE
from .life import Figures
from .meters import COLUMNS, GB, Peak, disk_bytes, peak_memory
from .rig import Rig, kafka, scratch, table, write_file

_DRIFT_FOR_A_RECUT = 0.057


def run(_: Path, uploads: int = UPLOADS) -> None:
    with kafka() as brokers, scratch() as folder, Rig("year", brokers) as rig:
        table("The year", ["", ""], _year(rig, folder, uploads))


def _year(rig: Rig, folder: Path, uploads: int) -> Figures:
    year, file = _written(folder, uploads)
    counts = 1000, max(20 * RATE, int(_DRIFT_FOR_A_RECUT * uploads)), 30 * RATE
    thousand, stream, last = (list(year.more(count)) for count in counts)
    del year
    yield "`send`", rig.run("send", file)
    agent, refresher = rig.start_roles()
    yield from life.drain(rig, agent, refresher, uploads)
    yield from life.settle(rig, refresher)
    yield "Redis", rig.redis_memory()
    yield "the refresher's peak", (peak := refresher.peak)
    yield from _first_tenth_again(rig.brokers, file, uploads, peak)
    yield from life.settle_after(rig, thousand)
    yield from life.flow(rig, agent, refresher, stream)
    rig.wait_until_settled()
    yield "Redis afterwards", rig.redis_memory()
    yield "the agent's peak", agent.peak
    began, standby = time.monotonic(), rig.wait_until_ready(rig.start_refresher())
    yield "a standby gets warm", f"{time.monotonic() - began:.0f} s, {standby.peak}"
    yield from life.take_over(rig, refresher, last)
    rig.wait_until_settled()
    yield f"`verify` passes on {rig.photos():,} photos", rig.run("verify")


def _first_tenth_again(brokers: str, year: Path, uploads: int, whole: Peak) -> Figures:
    """The same work on an empty store also shows how far the machine's speed has drifted."""
    count = uploads // 10
    with Rig("again", brokers) as rig, year.open("rb") as lines:
        tenth = year.with_name("tenth.jsonl")
        tenth.write_bytes(b"".join(islice(lines, count)))
        rig.run("send", tenth)
        agent, refresher = rig.start_roles()
        start, end = rig.readings(agent, rig.photos, [count], refresher)
        yield f"the first {count:,} again, on an empty store", end.since(start)
        rig.wait_until_settled()
        yield "the peak of a refresher that has settled just those", refresher.peak
        yield "the refresher, for each further upload", whole.each(refresher.peak, uploads - count)


def run_on_shards(_: Path, uploads: int = UPLOADS) -> None:
    with scratch() as folder, Rig("shards", shards=16) as rig:
        ingest = rig.start(rig.command("ingest", _written(folder, uploads)[1]))
        first, last = rig.readings(ingest, rig.photos, [uploads])
        cost = last.since(first)._replace(refresher=ingest.finish().cpu - last.agent)
        table(
            "The year by `ingest`, on 16 shards",
            [*COLUMNS, "Redis"],
            [[*cost.cells(), rig.redis_memory()]],
        )


def run_on_kvrocks(_: Path, uploads: int = UPLOADS) -> None:
    with kafka() as at, scratch() as folder, Rig("kvrocks", at, server=KvrocksServer) as rig:
        table("The year on Kvrocks", ["", ""], _on_kvrocks(rig, folder, uploads))


def _on_kvrocks(rig: Rig, folder: Path, uploads: int) -> Figures:
    year, file = _written(folder, uploads)
    stream = list(year.more(30 * RATE))
    del year
    rig.run("send", file)
    agent, refresher = rig.start_roles()
    yield from life.drain(rig, agent, refresher, uploads)
    yield from life.settle(rig, refresher)
    disk = disk_bytes(rig.server.folder)
    yield "the server's disk", f"{disk / GB:.2f} GB, {disk / uploads:,.0f} bytes an upload"
    yield from life.flow(rig, agent, refresher, stream)
    rig.wait_until_settled()
    yield "the server's peak so far", f"{peak_memory(rig.server.pid) / GB:.2f} GB resident"
    yield f"`verify` passes on {rig.photos():,} photos", rig.run("verify")
    yield "the server's peak with that", f"{peak_memory(rig.server.pid) / GB:.2f} GB resident"


def _written(folder: Path, uploads: int) -> tuple[Year, Path]:
    year = Year()
    users = max(1, USERS * uploads // UPLOADS)
    return year, write_file(folder / "year.jsonl", year.uploads(uploads, users))
