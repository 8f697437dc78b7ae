"""One generated user with 200,000 photos: a worker's memory, and the cost of their next upload."""

import time
from collections.abc import Iterator
from pathlib import Path

from placegraph.concepts.events import Event
from placegraph.state.photos.writer import Batch, Writer
from support.events import parse_rows

from .generator import UPLOADS, USERS, Upload, Year
from .rig import GB, Rig, kafka, peak_memory, scratch, table, write_file

_PHOTOS, _NEXT = 200_000, 3000


def run(_: Path) -> None:
    table("One user with 200,000 photos", ["", ""], _figures())


def _figures() -> Iterator[tuple[str, str]]:
    year = Year()
    photos, upcoming = list(year.uploads(_PHOTOS, users=1)), list(year.more(_NEXT))
    with kafka() as brokers, scratch() as folder, Rig("heavy", brokers) as rig:
        rig.run("send", write_file(folder / "heavy.jsonl", photos))
        worker = rig.start_worker()
        rig.wait_until_settled()
        memory = peak_memory(worker.process.pid) / GB
        yield "the worker's peak memory, its refresher included", f"{memory:.2f} GB"
        worker.process.kill()

        writer = Writer(rig.store)
        first, *theirs = parse_rows(upcoming)
        yield (
            "their first upload on a worker that has not met them",
            f"{_cost(rig, writer, [first]):.1f} s",
        )
        # The same uploads for comparison, from users who each have the year's mean of photos.
        mean = UPLOADS // USERS
        writer.write(Batch(parse_rows(_shared_out(photos[: mean * (_NEXT // mean + 1)], mean))))
        heavy = _cost(rig, writer, theirs)
        ordinary = _cost(rig, writer, parse_rows(_shared_out(upcoming[1:], mean)))
        yield "each next upload, written alone", f"{1e6 * heavy:.0f} µs"
        yield "an ordinary user's", f"{1e6 * ordinary:.0f} µs"
        yield "the ratio", f"{heavy / ordinary:.2f}"
        erase = parse_rows([{"op": "erase", "user": first.user}])
        yield "erasing them", f"{_cost(rig, writer, erase):.0f} s"


def _shared_out(uploads: list[Upload], each: int) -> list[Upload]:
    return [upload | {"user": f"ordinary{n // each}"} for n, upload in enumerate(uploads)]


def _cost(rig: Rig, writer: Writer, events: list[Event]) -> float:
    """The mean CPU time of the writer and Redis, with each event in a batch of its own."""
    began = time.process_time() + rig.redis_cpu()[0]
    for event in events:
        writer.write(Batch([event]))
    return (time.process_time() + rig.redis_cpu()[0] - began) / len(events)
