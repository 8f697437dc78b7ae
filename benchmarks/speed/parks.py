"""Kafka to Redis on the real parks uploads, with generated categories, against the baselines."""

import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from support.events import parse_rows, read_rows

from .generator import Upload, with_categories
from .meters import COLUMNS, Reading
from .rig import Rig, kafka, scratch, table, write_file

_OBVIOUS_ONE_USER_IN = 8  # its cost for an upload does not fall with more of them, and it is slow


def run(data: Path) -> None:
    uploads = with_categories(read_rows(data / "parks.jsonl.gz"))
    with kafka() as brokers, scratch() as folder:
        file = write_file(folder / "parks.jsonl", uploads)
        readings = dict(_baselines(brokers, uploads))
        readings |= _product(brokers, uploads, file)
    obvious = readings["the obvious agent"].rate
    header = ["", "times the obvious agent", *COLUMNS, "the refresher, against that agent"]
    table(
        "Parks: uploads from Kafka to Redis",
        header,
        (
            [name, f"{r.rate / obvious:.1f}", *r.cells(), _share(r, obvious)]
            for name, r in readings.items()
        ),
    )


def _share(reading: Reading, obvious_rate: float) -> str:
    return (
        f"1/{reading.uploads / reading.refresher / obvious_rate:.0f}" if reading.refresher else ""
    )


def _through_a_worker(rig: Rig, name: str, photos: int) -> Iterator[tuple[str, Reading]]:
    agent, refresher = rig.start_roles()
    first, last = rig.readings(agent, rig.photos, [photos], refresher)
    yield f"a worker, {name}", last.since(first)
    rig.wait_until_settled()
    yield "the same, until it is settled", rig.reading(photos, agent, refresher).since(first)


def _baselines(brokers: str, uploads: list[Upload]) -> Iterator[tuple[str, Reading]]:
    some = [u for u in uploads if zlib.crc32(u["user"].encode()) % _OBVIOUS_ONE_USER_IN == 0]
    for name, kind, sent, count in (
        ("a Faust agent that does nothing", "nothing", uploads, len(uploads) // 1000 * 1000),
        ("the obvious agent", "obvious", some, len(history.live_photos(parse_rows(some)))),
    ):
        with Rig(kind, brokers) as rig:
            rig.produce_singly(sent)
            first, last = rig.readings(
                rig.start_baseline(kind),
                lambda: int(rig.connection.call("get", f"{rig.name}:done") or 0),
                [count],
            )
            yield name, last.since(first)


def _product(brokers: str, uploads: list[Upload], file: Path) -> Iterator[tuple[str, Reading]]:
    photos = history.live_photos(parse_rows(uploads))
    with Rig("singly", brokers) as rig:
        rig.produce_singly(uploads)
        yield next(_through_a_worker(rig, "one event a record", len(photos)))
    with Rig("packed", brokers) as rig:
        rig.run("send", file)
        yield from _through_a_worker(rig, "records packed by `send`", len(photos))
    with Rig("ingest") as rig:
        ingest = rig.start(rig.command("ingest", file))
        first, last = rig.readings(ingest, rig.photos, [len(photos)])
        yield "`ingest`", last.since(first)._replace(refresher=ingest.finish().cpu - last.agent)
    began, cpu = time.monotonic(), time.process_time()
    batch.compute_graph(photos, Method())
    yield (
        "the batch computation, from photos in memory",
        Reading(len(photos), time.monotonic() - began, time.process_time() - cpu, 0, 0),
    )
