"""The map page on the generated year, in headless Chromium, at rest and while uploads flow."""

import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from threading import Event, Thread

import msgspec
from playwright.sync_api import Browser, Page, sync_playwright

from placegraph.cli.local.server import free_port
from placegraph.state.graph.published import read_version
from speed.generator import UPLOADS, USERS, Year
from speed.latency import RATE
from speed.life import Figures
from speed.rig import Rig, kafka, scratch, table, write_file
from support.commands import Port

_PANNING_SECONDS, _VISITS = 30, 5
_USABLE = "#map .label:not(.base)", "#panel .row"
_WATCH = f"""
    window.usable = new Promise((done) => new MutationObserver(() => {{
        if ({list(_USABLE)}.every((one) => document.querySelector(one))) {{
            requestAnimationFrame(() => done(performance.now()));
        }}
    }}).observe(document, {{ childList: true, subtree: true }}));
    performance.setResourceTimingBufferSize(100000);
"""
_TIME_FRAMES = """() => {
    [window.frameTimes, window.versions] = [[], 0];
    new MutationObserver(() => versions++).observe(sizes, { childList: true });
    const tick = (now) => frameTimes.push(now) && requestAnimationFrame(tick);
    requestAnimationFrame(tick);
}"""
_FETCHED = "performance.getEntries().filter((one) => 'transferSize' in one).map((e) => e.toJSON())"


def run(_: Path, uploads: int = UPLOADS, folder: Path | None = None) -> None:
    """A `folder` keeps the year's Redis for the next run, which works on a copy."""
    with scratch() as work, kafka() as brokers, sync_playwright() as playwright:
        kept = folder or work / "kept"
        if not kept.exists():
            _ingest(kept, work, uploads)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with Rig("page", brokers, folder=shutil.copytree(kept, work / "redis")) as rig:
            table("The map page", ["", ""], _measure(rig, browser))


def _ingest(folder: Path, work: Path, uploads: int) -> None:
    year = Year().uploads(uploads, max(1, USERS * uploads // UPLOADS))
    with Rig("page", folder=folder) as rig:
        rig.run("ingest", write_file(work / "year.jsonl", year))


def _measure(rig: Rig, browser: Browser) -> Figures:
    port = Port(free_port())
    rig.wait_until_ready(rig.start(rig.command("serve", "--port", port.number), port))
    url, version = f"http://127.0.0.1:{port.number}/", read_version(rig.store)
    yield "concepts", f"{version.totals.concepts:,}"
    with _visit(browser, url) as (page, seconds):
        yield "usable, for a new server's first visitor", f"{seconds:.2f} s"
        page.wait_for_timeout(3000)
        yield "downloaded", _downloaded(page)
    yield "usable, with an empty browser cache", _visits(browser, url)
    place = _busiest_spot()
    with _visit(browser, f"{url}#at={place},9") as (page, _):
        yield from _pan(page, "at rest")
    with _flowing(rig):
        yield f"usable, at {RATE} uploads a second", _visits(browser, url)
        with _visit(browser, f"{url}#at={place},9") as (page, _):
            yield from _pan(page, f"at {RATE} uploads a second")


def _busiest_spot() -> str:
    spot = Year().regions.items[0].items[0]
    return f"{spot.lat:.3f},{spot.lon:.3f}"


@contextmanager
def _visit(browser: Browser, url: str) -> Iterator[tuple[Page, float]]:
    """With the seconds until the map has labels and the panel has its list."""
    with browser.new_context(viewport={"width": 1360, "height": 850}) as context:
        page = context.new_page()
        page.add_init_script(_WATCH)
        page.goto(url)
        yield page, page.evaluate("usable") / 1000


def _visits(browser: Browser, url: str) -> str:
    times = []
    for _ in range(_VISITS):
        with _visit(browser, url) as (_, seconds):
            times.append(seconds)
    return f"{median(times):.2f} s at the median of {_VISITS}, {max(times):.2f} s at worst"


def _downloaded(page: Page) -> str:
    fetched = page.evaluate(_FETCHED)
    graph = sum(one["transferSize"] for one in fetched if "/api/" in one["name"])
    total = sum(one["transferSize"] for one in fetched)
    return f"{total / 1000:,.0f} kB, of which {graph / 1000:,.0f} kB from the graph"


def _pan(page: Page, when: str) -> Figures:
    """Drags of half a second, round and round."""
    page.wait_for_timeout(2000)
    page.evaluate(f"performance.clearResourceTimings(); ({_TIME_FRAMES})()")
    end, drags = time.monotonic() + _PANNING_SECONDS, 0
    while time.monotonic() < end:
        drags += 1
        page.mouse.move(880, 420)
        page.mouse.down()
        page.mouse.move(880 + 250 * math.cos(drags), 420 + 250 * math.sin(drags), steps=30)
        page.wait_for_timeout(100)  # or it would glide on, and out of the data
        page.mouse.up()
    times = page.evaluate("frameTimes")
    frames = [after - before for before, after in pairwise(times)]
    cuts = quantiles(frames, n=100)
    spread = f"{cuts[49]:.0f}, {cuts[94]:.0f}, {cuts[98]:.0f}, {max(frames):.0f} ms"
    yield f"frames while panning {when}: median, p95, p99, longest", spread
    views = [one for one in page.evaluate(_FETCHED) if "view/window" in one["name"]]
    size, wait = (median(one[field] for one in views) for field in ("transferSize", "duration"))
    yield "drags, and new versions shown meanwhile", f"{drags}, {page.evaluate('versions')}"
    yield "a view's labels and lists, at the median", f"{size / 1000:.0f} kB in {wait:.0f} ms"


@contextmanager
def _flowing(rig: Rig) -> Iterator[None]:
    """New photos of the year's users and spots, through Kafka, an agent and a refresher."""
    uploads, stopped = list(Year().uploads(600 * RATE, USERS // 10)), Event()

    def send() -> None:
        producer, began = rig.producer(), time.monotonic()
        for number, upload in enumerate(uploads):
            if stopped.wait(began + number / RATE - time.monotonic()):
                break
            value = msgspec.json.encode(upload | {"id": f"later{number}"})
            producer.produce(rig.name, value, upload["user"])
            producer.poll(0)
        producer.flush(60)

    rig.start_roles()
    photos = rig.photos()
    (sender := Thread(target=send)).start()
    try:
        rig.wait_until(lambda: read_version(rig.store).photos > photos + 10 * RATE)
        yield
    finally:
        stopped.set()
        sender.join()
