"""Kafka to Redis on the real parks uploads, with generated categories, against the baselines."""

import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from support.events import parse_rows, read_rows

from .generator import Upload, with_categories
from .rig import COLUMNS, Reading, Rig, kafka, scratch, table, write_file

_OBVIOUS_ONE_USER_IN = 8  # its cost for an upload does not fall with more of them, and it is slow


def run(data: Path) -> None:
    uploads = with_categories(read_rows(data / "parks.jsonl.gz"))
    with kafka() as brokers, scratch() as folder:
        file = write_file(folder / "parks.jsonl", uploads)
        readings = dict(_baselines(brokers, uploads))
        readings |= _product(brokers, uploads, file)
    obvious = readings["the obvious agent"].rate
    table(
        "Parks: uploads from Kafka to Redis",
        ["", "times the obvious agent", *COLUMNS],
        ([name, f"{r.rate / obvious:.1f}", *r.cells()] for name, r in readings.items()),
    )


def _baselines(brokers: str, uploads: list[Upload]) -> Iterator[tuple[str, Reading]]:
    some = [u for u in uploads if zlib.crc32(u["user"].encode()) % _OBVIOUS_ONE_USER_IN == 0]
    for name, kind, sent, count in (
        ("a Faust agent that does nothing", "nothing", uploads, len(uploads) // 1000 * 1000),
        ("the obvious agent", "obvious", some, len(history.live_photos(parse_rows(some)))),
    ):
        with Rig(kind, brokers) as rig:
            rig.produce_singly(sent)
            first, last = rig.watch(
                rig.start_baseline(kind),
                lambda: int(rig.connection.call("get", f"{rig.name}:done") or 0),
                [count],
            )
            yield name, last.since(first)


def _product(brokers: str, uploads: list[Upload], file: Path) -> Iterator[tuple[str, Reading]]:
    photos = history.live_photos(parse_rows(uploads))
    with Rig("singly", brokers) as rig:
        rig.produce_singly(uploads)
        first, last = rig.watch(rig.start_worker(), rig.photos, [len(photos)])
        yield "a worker, one event a record", last.since(first)
    with Rig("packed", brokers) as rig:
        rig.run("send", file)
        first, last = rig.watch(rig.start_worker(), rig.photos, [len(photos)])
        yield "a worker, records packed by `send`", last.since(first)
    with Rig("ingest") as rig:
        ingest = rig.start(rig.command("ingest", file))
        first, last = rig.watch(ingest, rig.photos, [len(photos)])
        yield "`ingest`", last.since(first)._replace(refresher=ingest.finish().cpu - last.agent)
    began, cpu = time.monotonic(), time.process_time()
    batch.compute_graph(photos, Method())
    yield (
        "the batch computation, from photos in memory",
        Reading(len(photos), time.monotonic() - began, time.process_time() - cpu, 0, 0),
    )
