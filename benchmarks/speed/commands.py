"""Every command and HTTP endpoint that reads or changes a store, with workers running beside it.

A command's time includes starting Python. A FILE has 1,000 uploads. Photos go through ResNet-18.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx

from placegraph.cli.local.server import free_port
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.commands import Port
from support.events import read_rows
from support.pictures import photo

from .generator import Upload, with_categories
from .life import Figures
from .rig import Rig, kafka, scratch, table, write_file

FAILED = "FAILED"

_LONGEST_SECONDS = 150
_QUICK_SECONDS = 1.0
_MODEL = "--model", SMALL_MODEL


class _Subject(NamedTuple):
    """What is asked about: the most used place name, and one of the users."""

    tag: str
    lat: float
    lon: float
    user: str


def run(data: Path) -> None:
    stores = {
        "world": read_rows(data / "world" / "classified.jsonl"),
        "parks": with_categories(read_rows(data / "parks.jsonl.gz")),
    }
    with kafka() as brokers:
        for name, uploads in stores.items():
            with Rig(name, brokers) as rig, scratch() as folder:
                rig.run("ingest", write_file(folder / "all.jsonl", uploads))
                rig.wait_until_ready(rig.start_roles()[0])
                more = [upload | {"id": f"again{n}"} for n, upload in enumerate(uploads[-2000:])]
                table(f"Commands and endpoints on {name}", ["", ""], timings(rig, more))


def timings(rig: Rig, more: list[Upload], is_huge: bool = False) -> Figures:
    """On a huge store it leaves out `verify`, and a new threshold, which costs a new refresher."""
    with scratch() as folder:
        (folder / "photo.jpg").write_bytes(photo())
        port = free_port()
        began, server = time.monotonic(), rig.start(rig.command("serve", "--port", port, *_MODEL))
        rig.wait_until(lambda: Port(port).get("/readyz")[0] == 200 or not server.is_alive)
        yield "`serve`, until it is ready", f"{time.monotonic() - began:.2f} s"
        url = f"http://127.0.0.1:{port}/api/"
        with httpx.Client(base_url=url, trust_env=False, timeout=_LONGEST_SECONDS) as client:
            subject = _subject(client, more[0]["user"])
            for method, path in _endpoints(subject):
                name = f"`{method} /api/{path.split('?')[0].replace(subject.tag, 'TAG')}`"
                yield name, _tried(partial(_ask, client, method, path))
        yield "the peak of `serve`", server.peak
        server.kill()
        for name, words in _reading(subject, folder / "photo.jpg"):
            yield f"`{name}`", _tried(partial(_run, rig, words, most=3))
        for name, words in _changing(subject, folder, more, is_huge):
            yield f"`{name}`", _tried(partial(_run, rig, words, most=1))


def _subject(client: httpx.Client, user: str) -> _Subject:
    concepts = client.get("concepts?listed=true&limit=1000").raise_for_status().json()["concepts"]
    tag = next(one["tag"] for one in concepts if one["geospatial"])
    place = client.get(f"concepts/{tag}").json()["places"][0]
    return _Subject(tag, place["lat"], place["lon"], user)


def _endpoints(s: _Subject) -> Iterator[tuple[str, str]]:
    at = f"lat={s.lat}&lon={s.lon}"
    paths = ["status", "concepts", f"concepts/{s.tag}", f"search?q={s.tag[:-1]}x&{at}"]
    paths += [f"near?{at}", f"recognize?{at}", "bursts", "map", "changes"]
    yield from (("GET", path) for path in paths)
    yield from (("POST", f"{path}?{at}") for path in ("recognize", "suggest"))


def _reading(s: _Subject, image: Path) -> Iterator[tuple[str, list[object]]]:
    at = ["--lat", s.lat, "--lon", s.lon]
    for name in ("status", "status --wait", "bursts", "roads reports", "unclassified"):
        yield name, name.split()
    for name in ("dead-letters list", "configure", "block", "migrate", "skip-missing --yes"):
        yield name, name.split()
    yield "show TAG", ["show", s.tag]
    yield "recognize --lat --lon", ["recognize", *at]
    yield "recognize PHOTO", ["recognize", image, *at, *_MODEL]
    yield "suggest PHOTO", ["suggest", image, *at, *_MODEL]
    yield "doctor", ["doctor", *_MODEL]
    yield "export-user USER", ["export-user", s.user]
    for kind in ("json", "geojson", "graphml", "csv"):
        yield f"export --format {kind}", ["export", "--format", kind]


def _changing(
    s: _Subject, folder: Path, more: list[Upload], is_huge: bool
) -> Iterator[tuple[str, list[object]]]:
    half = len(more) // 2
    yield "send FILE", ["send", write_file(folder / "sent.jsonl", more[:half])]
    yield "status --wait", ["status", "--wait"]
    yield "ingest FILE", ["ingest", write_file(folder / "more.jsonl", more[half:])]
    yield "dead-letters replay", ["dead-letters", "replay"]
    yield "block TAG", ["block", s.tag]
    yield "block --remove TAG", ["block", "--remove", s.tag]
    yield "ban USER", ["ban", s.user]
    yield "ban --lift USER", ["ban", "--lift", s.user]
    yield "erase USER", ["erase", s.user]
    if not is_huge:
        yield "configure --min-users 6", ["configure", "--min-users", 6]
        yield "verify", ["verify"]


def _run(rig: Rig, words: list[object], most: int) -> str:
    """The median of a few, if it is quick."""
    usages = []
    while len(usages) < most and all(usage.wall < _QUICK_SECONDS for usage in usages):
        usages.append(rig.start(rig.command(*words)).finish(_LONGEST_SECONDS))
    return str(sorted(usages)[(len(usages) - 1) // 2])


def _ask(client: httpx.Client, method: str, path: str) -> str:
    """Of the stream of changes, its first event."""
    seconds, body = [], photo() if method == "POST" else None
    for _ in range(6):
        began = time.monotonic()
        with client.stream(method, path, content=body) as response:
            response.raise_for_status()
            _ = next(response.iter_lines()) if path == "changes" else response.read()
        seconds.append(time.monotonic() - began)
    first, *rest = seconds
    return f"{1000 * statistics.median(rest):,.1f} ms, and {1000 * first:,.0f} ms the first time"


def _tried(measure: Callable[[], str]) -> str:
    try:
        return measure()
    except (RuntimeError, TimeoutError, httpx.HTTPError) as error:
        return f"{FAILED}: {str(error).splitlines()[0]}"
