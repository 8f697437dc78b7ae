"""A large store from its first write: draining, settling, and then life on top of it."""

import time
from collections.abc import Iterator

from placegraph.monitor.status import read_status

from .generator import Upload
from .latency import RATE, delays, measure_latency, time_uploads
from .meters import Reading, Running
from .rig import Rig, scratch, write_file

Figures = Iterator[tuple[str, object]]


def drain(rig: Rig, agent: Running, refresher: Running, photos: int) -> Figures:
    """The cost of an upload in the tenth of the stream around its first tenth, and later."""
    tenth = photos // 10
    marks = [tenth // 2, tenth, 3 * tenth // 2, *range(3 * tenth, 9 * tenth + 1, 2 * tenth), photos]
    readings = rig.readings(agent, rig.photos, marks, refresher)
    start, half, first = next(readings), next(readings), next(readings)
    yield f"the first {tenth:,} photos", (beginning := first.since(start))
    yield "the refresher by then", refresher.peak
    before = next(readings)
    early = before.since(half).without_rewrites
    yield "as many around that mark, without rewrites", early
    for reading in readings:
        late, before = reading.since(before).without_rewrites, reading
        yield f"on to {reading.uploads:,}, without rewrites", f"{late}; {_against(late, early)}"
    whole = before.since(start)
    yield "all of them, against the first", f"{whole}; {_against(whole, beginning)}"
    yield "from the first write to the last", f"{whole.wall:,.0f} s"


def _against(span: Reading, earlier: Reading) -> str:
    return f"{earlier.rate / span.rate:.2f} times the cost"


def settle(rig: Rig, refresher: Running, seconds: float = 1800) -> Figures:
    cpu, took = refresher.cpu(), rig.wait_until_settled(seconds)
    yield "settling", f"{took:,.1f} s, {refresher.cpu() - cpu:,.0f} s of the refresher's CPU"
    s = read_status(rig.store)
    sizes = s.photos, s.concepts, s.geospatial, s.visual, s.both, s.edges
    yield "photos, concepts, geospatial, visual, both, edges", "; ".join(f"{n:,}" for n in sizes)


def settle_after(rig: Rig, uploads: list[Upload]) -> Figures:
    with scratch() as folder:
        file, began = write_file(folder / "more.jsonl", uploads), time.monotonic()
        rig.run("send", file)
    rig.wait_until_settled()
    name = f"settling after {len(uploads):,} more, from the start of `send`"
    yield name, f"{time.monotonic() - began:.1f} s"


def flow(rig: Rig, agent: Running, refresher: Running, uploads: list[Upload]) -> Figures:
    before = rig.reading(0, agent, refresher)
    for number, figure in enumerate(measure_latency(rig, uploads)):
        yield figure
        if number == 0:
            span = rig.reading(len(uploads), agent, refresher).since(before)
            cores = "; ".join(f"{seconds / span.wall:.2f}" for seconds in span[2:5])
            yield "cores meanwhile: agent, Redis, refresher", cores


def take_over(rig: Rig, refresher: Running, uploads: list[Upload]) -> Figures:
    """A standby must be warm."""
    killed = []

    def kill() -> None:
        rig.workers.remove(refresher)
        refresher.process.kill()
        killed.extend([time.monotonic(), time.time() + 1])  # its last call may still arrive

    times, watcher = time_uploads(rig, uploads, mishap=kill)
    at, last_moment = killed
    last = [one for one in watcher.seen if one.version.published_at <= last_moment][-1]
    first = next(one for one in watcher.seen if one.version.published_at > last_moment)
    yield f"from `kill -9` to a standby's version, at {RATE} a second", f"{first.at - at:.1f} s"
    sizes = (one.version.totals for one in (last, first))
    yield (
        "concepts and edges: before, after",
        "; ".join(f"{t.concepts:,}, {t.edges:,}" for t in sizes),
    )
    yield "from `send` to visible before it: median, p99, worst", delays(times, end=at - 2)
    yield "the same after it", delays(times, start=at)
