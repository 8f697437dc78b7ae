"""One generated user with 200,000 photos: their next upload, and others while they are erased."""

import time
from bisect import bisect
from pathlib import Path

import msgspec

from placegraph.concepts.events import Event
from placegraph.state.photos.writer import Batch, Writer
from support.events import parse_rows

from .generator import UPLOADS, USERS, Upload, Year
from .latency import RATE, delays, time_uploads
from .life import Figures
from .rig import Rig, kafka, scratch, table, write_file

_NEXT, _SECONDS = 3000, 60
_MEAN = UPLOADS // USERS


def run(_: Path, uploads: int = 200_000) -> None:
    with kafka() as brokers, Rig("heavy", brokers) as rig:
        table(f"One user with {uploads:,} photos", ["", ""], _figures(rig, uploads))


def _figures(rig: Rig, count: int) -> Figures:
    heavy, others = Year(), Year()
    photos, upcoming = list(heavy.uploads(count, users=1)), list(heavy.more(_NEXT))
    worker = rig.start_worker()
    _send(rig, [upload | {"user": "heavy"} for upload in photos])
    yield "a plain worker's peak, its refresher included", worker.peak
    _send(rig, list(others.uploads(count // 2, users=count // 2 // _MEAN)))
    yield from _erased_among(rig, list(others.more(_SECONDS * RATE)), count)
    _send(rig, [upload | {"user": "another"} for upload in photos])
    began = time.monotonic()
    _erase(rig, "another")
    rig.wait_until_settled()
    yield "from such an erasure to a settled graph, alone", f"{time.monotonic() - began:.1f} s"
    _send(rig, [upload | {"user": "third"} for upload in photos])
    rig.stop(worker)
    yield from _next_uploads(rig, photos, [upload | {"user": "third"} for upload in upcoming])


def _send(rig: Rig, uploads: list[Upload]) -> None:
    with scratch() as folder:
        rig.run("send", write_file(folder / "uploads.jsonl", uploads))
    rig.wait_until_settled()


def _erase(rig: Rig, user: str) -> None:
    producer = rig.producer()
    producer.produce(rig.name, msgspec.json.encode({"op": "erase", "user": user}), user)
    producer.flush(30)


def _erased_among(rig: Rig, uploads: list[Upload], count: int) -> Figures:
    others, began = rig.photos() - count, []

    def erase() -> None:
        began.append(time.monotonic())
        _erase(rig, "heavy")

    times, watcher = time_uploads(rig, uploads, mishap=erase)
    visible = sorted(at for _, at in times.values())
    watcher.until(lambda: watcher.seen[-1].version.photos == others + len(uploads), 600)
    (start,) = began
    end = next(at for at, v, _ in watcher.seen if v.photos <= others + bisect(visible, at))
    name = f"others' delay from `send` to visible at {RATE} a second"
    yield f"{name}: median, p99, worst", delays(times, end=start - 2)
    yield "the same while the user is erased", delays(times, start - 2, end)
    yield "the same from the erasure to the end of their minute", delays(times, start=start)
    yield "from the erasure to a version without them", f"{end - start:.1f} s"
    yield "settling once the others stop", f"{rig.wait_until_settled():.1f} s"


def _next_uploads(rig: Rig, photos: list[Upload], upcoming: list[Upload]) -> Figures:
    writer, (first, *theirs) = Writer(rig.store), parse_rows(upcoming)
    cold = _cost(rig, writer, [first])
    yield "their first upload on a worker that has not met them", f"{cold:.1f} s"
    # The same uploads for comparison, from users who each have the year's mean of photos.
    writer.write(Batch(parse_rows(_shared_out(photos[: _MEAN * (_NEXT // _MEAN + 1)], _MEAN))))
    heavy = _cost(rig, writer, theirs)
    ordinary = _cost(rig, writer, parse_rows(_shared_out(upcoming[1:], _MEAN)))
    yield "each next upload, written alone", f"{1e6 * heavy:.0f} µs"
    yield "an ordinary user's", f"{1e6 * ordinary:.0f} µs"
    yield "the ratio", f"{heavy / ordinary:.2f}"


def _shared_out(uploads: list[Upload], each: int) -> list[Upload]:
    return [upload | {"user": f"ordinary{n // each}"} for n, upload in enumerate(uploads)]


def _cost(rig: Rig, writer: Writer, events: list[Event]) -> float:
    """The mean CPU time of the writer and Redis, with each event in a batch of its own."""
    began = time.process_time() + rig.redis_cpu()[0]
    for event in events:
        writer.write(Batch([event]))
    return (time.process_time() + rig.redis_cpu()[0] - began) / len(events)
