"""The generated year through Kafka and one worker, and then life on top of it."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from placegraph.monitor.status import read_status

from .generator import UPLOADS, Upload, Year
from .latency import measure_latency
from .rig import COLUMNS, GB, Reading, Rig, kafka, module, peak_memory, scratch, table, write_file

_TENTH = 220_000
_RATE, _SECONDS = 500, 250  # long enough for 5% of the photos to change, which brings a re-cut


def run(_: Path) -> None:
    with kafka() as brokers, scratch() as folder, Rig("year", brokers) as rig:
        year = Year()
        file = write_file(folder / "year.jsonl", year.uploads())
        thousand, stream = list(year.more(1000)), list(year.more(_RATE * _SECONDS))
        del year
        sent = rig.run("send", file)
        worker = rig.start_worker()
        marks = [_TENTH // 2, _TENTH, 3 * _TENTH // 2, UPLOADS - _TENTH, UPLOADS]
        readings = rig.watch(worker, rig.photos, marks)
        rig.wait_until_settled()
        settled = time.monotonic() - readings[0].wall
        _report_costs(readings, _first_tenth_again(brokers, file))

        def figures() -> Iterator[tuple[str, object]]:
            yield "`send`", sent
            yield "from the first write to a settled graph", f"{settled:.0f} s"
            s = read_status(rig.store)
            yield (
                "geospatial, visual, both, edges",
                f"{s.geospatial:,}; {s.visual:,}; {s.both:,}; {s.edges:,}",
            )
            yield "Redis", rig.redis_memory()
            yield "settling after 1,000 more", f"{_settle_after(rig, thousand, folder):.1f} s"
            before = worker.cpu()
            yield from measure_latency(rig, stream, _RATE)
            agent, refresher = (
                (b - a) / _SECONDS for a, b in zip(before, worker.cpu(), strict=True)
            )
            yield "cores meanwhile: agent, refresher", f"{agent:.2f}; {refresher:.2f}"
            rig.wait_until_settled()
            yield "Redis afterwards", rig.redis_memory()
            memory = peak_memory(worker.process.pid) / GB
            yield "the worker's peak memory, its refresher included", f"{memory:.2f} GB"
            worker.process.terminate()
            worker.process.wait()
            yield "a cold refresher on its own", rig.start([*module("cold"), rig.url]).finish()
            yield f"`verify` passes on {rig.photos():,} photos", rig.run("verify")

        table("The year", ["", ""], ([name, str(figure)] for name, figure in figures()))


def run_on_shards(_: Path) -> None:
    with scratch() as folder, Rig("shards", shards=16) as rig:
        ingest = rig.start(
            rig.command("ingest", write_file(folder / "year.jsonl", Year().uploads()))
        )
        first, last = rig.watch(ingest, rig.photos, [UPLOADS])
        cost = last.since(first)._replace(refresher=ingest.finish().cpu - last.agent)
        table(
            "The year by `ingest`, on 16 shards",
            [*COLUMNS, "Redis"],
            [[*cost.cells(), rig.redis_memory()]],
        )


def _first_tenth_again(brokers: str, year: Path) -> Reading:
    """The same work on an empty store, which shows how far the machine's speed has drifted."""
    with Rig("again", brokers) as rig, year.open("rb") as lines:
        tenth = year.with_name("tenth.jsonl")
        tenth.write_bytes(b"".join(islice(lines, _TENTH)))
        rig.run("send", tenth)
        start, end = rig.watch(rig.start_worker(), rig.photos, [_TENTH])
    return end.since(start)


def _report_costs(readings: list[Reading], again: Reading) -> None:
    start, half, tenth, past, near_the_end, end = readings
    spans = {
        "the first 220,000": tenth.since(start),
        "all 2.2 million": end.since(start),
        "the 220,000 around that mark, without rewrites": _without_rewrites(past.since(half)),
        "the last 220,000, without rewrites": _without_rewrites(end.since(near_the_end)),
        "the first 220,000 again, afterwards": again,
    }
    first, whole, early, late, _ = (span.rate for span in spans.values())
    ratios = ["", f"{first / whole:.2f}", "", f"{early / late:.2f}", ""]
    table(
        "The year: uploads from Kafka to Redis",
        ["", "cost against the row above", *COLUMNS],
        ([name, ratio, *spans[name].cells()] for name, ratio in zip(spans, ratios, strict=True)),
    )


def _without_rewrites(span: Reading) -> Reading:
    """A rewrite comes each time the file doubles, so a short span has a whole one or none."""
    return span._replace(redis=span.redis - span.rewrites)


def _settle_after(rig: Rig, uploads: list[Upload], folder: Path) -> float:
    """From the start of the `send` command."""
    file, began = write_file(folder / "more.jsonl", uploads), time.monotonic()
    rig.run("send", file)
    rig.wait_until_settled()
    return time.monotonic() - began
