"""The real networks, from a photo to a verdict, and from uploads in Redis to reports.

Most tests need no flood photos: they teach the judge that a cat is a passable road.
"""

import asyncio
import base64
import json
import threading
import time
from contextlib import asynccontextmanager, suppress

import PIL.Image
import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from placegraph.cli.commands.feeding.ingest import ingest
from placegraph.cli.commands.reading.roads import roads
from placegraph.cli.images import opened_image_stage
from placegraph.cli.sample import write_events
from placegraph.cli.settings import Settings
from placegraph.concepts.errors import PlacegraphError
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.monitor.outages import OutageWaiter
from placegraph.roads.findings import RETRY_SECONDS, Findings
from placegraph.roads.judge import Judge
from placegraph.roads.learning import learn, sample_of
from placegraph.roads.learnt import Method, save_learnt
from placegraph.roads.photos.networks import Networks, picture_of
from placegraph.roads.reporter import Reporter
from placegraph.roads.reports import Reports
from placegraph.roads.scope import Scope
from placegraph.state.photos.image_queue import queued_images
from placegraph.state.photos.lanes import Lane
from placegraph.state.photos.writer import Batch, Writer
from support.events import parse_rows, read_rows, row
from support.image_host import image_host
from support.pictures import photo
from support.stores import write
from support.waiting import until

LABELS = {"chelsea.png": True, "coffee.png": False, "rocket.jpg": None}
HOUR = 3600


@pytest.fixture(scope="module")
def networks():
    return Networks()


@pytest.fixture(scope="module")
def taught(networks):
    samples = [sample_of(networks, picture(n), LABELS[n], Method.IMAGE) for n in LABELS]
    return learn(samples, Method.IMAGE)


def sure_of_a_road(learnt):
    return replace(learnt, evidence=replace(learnt.evidence, bias=99))


def picture(name):
    return picture_of(photo(name))


def test_with_no_training_ordinary_photos_of_any_shape_are_no_evidence(networks):
    odd = [PIL.Image.new("RGB", size, "grey") for size in ((1, 1), (3, 48), (48, 3))]
    judge = Judge(networks)
    assert [judge(one).passable for one in [*map(picture, LABELS), *odd]] == [None] * 6


def test_flood_photos_are_judged_better_than_chance_by_far(networks, shared):
    rows = [one for one in read_rows(shared / "floods" / "index.jsonl") if one["sure"]]
    judge = Judge(networks)
    for label in (True, False, None):
        some = [one for one in rows if one["passable"] is label][::5][:10]
        pictures = (picture_of((shared / "floods" / one["image"]).read_bytes()) for one in some)
        verdicts = list(map(judge, pictures))
        assert sum(verdict.passable is label for verdict in verdicts) >= 7
        assert label is not False or all(v.is_of_flood for v in verdicts if v.evidence)


def test_words_speak_for_a_photo_and_one_that_they_contradict_is_unsure(networks, taught):
    judge, closed = Judge(networks, taught, Method.DEFAULT), "Mill Road is closed"
    assert judge(picture("rocket.jpg"), text=closed).status == "not passable"
    assert judge(None, ["roadclosed"]).status == "not passable"
    assert Judge(networks, taught, Method.TEXT)(picture("chelsea.png")).passable is None

    always = replace(sure_of_a_road(taught), passable=replace(taught.passable, bias=99))
    judge = Judge(networks, always, Method.DEFAULT)
    assert judge(picture("chelsea.png"), text="The road is flooded").status == "passable"
    torn = judge(picture("chelsea.png"), text=closed)
    assert (torn.status, torn.passable, "Mill" in torn.reason) == ("unsure", False, False)
    assert torn.reason.startswith("unsure: ")


def test_the_detector_finds_a_person_and_measures_the_box_in_pixels(networks, taught):
    canvas = PIL.Image.new("RGB", (900, 300), "white")
    canvas.paste(picture("astronaut.png").resize((300, 200)), (100, 50))
    (person,) = [box for box in networks.detect(canvas) if box.label == "person"][:1]
    assert 0.1 < person.left < person.right < 0.45
    assert person.aspect == pytest.approx(
        (person.bottom - person.top) / 3 / (person.right - person.left)
    )
    assert (
        "people are partly hidden"
        in Judge(networks, sure_of_a_road(taught), Method.BOXES)(canvas).reason
    )
    with pytest.raises(PlacegraphError, match="learn --method crops"):
        Judge(networks, taught, Method.CROPS)


def test_the_classifier_of_cars_decides_where_there_is_a_car(networks, shared):
    folder, samples = shared / "floods", {}
    for one in read_rows(folder / "index.jsonl"):
        if one["passable"] not in samples:
            seen = picture_of((folder / one["image"]).read_bytes())
            sample = sample_of(networks, seen, one["passable"], Method.CROPS)
            if sample.cars is not None or not one["evidence"]:
                samples[one["passable"]] = seen, sample
    learnt = learn([sample for _, sample in samples.values()], Method.CROPS)
    judge = Judge(networks, sure_of_a_road(learnt))
    assert [judge(samples[label][0]).grounds for label in (True, False)] == [
        "the cars look free to move",
        "the cars look stuck",
    ]


def test_the_commands_judge_with_no_store_and_then_with_what_was_learnt(tmp_path, monkeypatch):
    def run(*arguments, code=0):
        done = CliRunner().invoke(roads, arguments, catch_exceptions=False)
        assert done.exit_code == code
        return done.stdout

    def judged():
        lines = run("judge", "broken.jpg", *LABELS, "--json", code=1).splitlines()
        return {one["image"]: one for one in map(json.loads, lines)}

    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.jpg").write_bytes(b"?")
    with (tmp_path / "index.jsonl").open("w") as index:
        for name, label in LABELS.items():
            (tmp_path / name).write_bytes(photo(name))
            line = {"image": name, "evidence": label is not None, "passable": label}
            print(json.dumps(line), file=index)
    untrained = judged()
    assert list(untrained["coffee.png"]) == [
        "image",
        "evidence",
        "passable",
        "probability",
        "reason",
    ]
    assert not (tmp_path / ".placegraph").exists()
    assert "Learnt from 3 photos" in run("learn", "index.jsonl", "--method", "image")
    assert {name: one["passable"] for name, one in judged().items()} == LABELS
    (tmp_path / "coffee.png").write_bytes(b"?")
    with pytest.raises(PlacegraphError, match=r"index.jsonl:2: its image cannot be read"):
        run("learn", "index.jsonl")
    run("forget")
    assert judged()["chelsea.png"] == untrained["chelsea.png"]


class Flood:
    """A store whose uploads with the tag `flood` are judged, on a clock that a test moves."""

    def __init__(self, store, networks):
        self.store, self.networks, self.now = store, networks, time.time()
        self._reports = Reports(store.connection, store.prefix)

    def send(self, *rows):
        events = parse_rows([{"taken": int(self.now) - 1, **one} for one in rows])
        write(self.store, *events, writer=Writer(self.store, keeps_text=True))
        return Batch(events)

    def reports(self):
        return self._reports.current(self.now)

    def statuses(self):
        return sorted(report.verdict.guess for report in self.reports())

    async def eventually(self, condition):
        await asyncio.to_thread(until, condition, 60)

    @asynccontextmanager
    async def reporter(self):
        settings = Settings(model=SMALL_MODEL, allow_image_host=("127.0.0.1",), fetch_timeout=600)
        waiter, scope = OutageWaiter(0), Scope(frozenset({"flood"}), HOUR)
        async with opened_image_stage(settings, self.store, waiter) as self.stage:
            yield Reporter(self.stage, waiter, self.networks, scope, lambda: self.now)

    async def catch_up(self):
        async with self.reporter() as reporter:
            await reporter.catch_up()

    @asynccontextmanager
    async def worker(self, is_leading):
        async with self.reporter() as reporter:
            reporting = asyncio.create_task(reporter.keep_reporting(lambda: is_leading))
            await self.eventually(lambda: reporter._terms.current.basis)
            tasks = asyncio.gather(reporting, self.stage.run(list(Lane)))
            try:
                yield reporter
            finally:
                tasks.cancel()
                with suppress(asyncio.CancelledError):
                    await tasks


@pytest.fixture
def flood(store, networks, taught):
    save_learnt(store.facts, taught)
    return Flood(store, networks)


@pytest.fixture
async def cats():
    async with image_host(photo("chelsea.png")) as server:
        yield server


def flooded(user, id=1, **fields):
    return row(user, id, ["flood"], **fields)


async def test_reports_follow_edits_deletes_and_erasure(flood, cats):
    closed, known = {"text": "Mill Road is closed"}, {"categories": list(range(10))}
    flood.send(
        flooded("ana", image=f"{cats.url}/1", **known),
        *(flooded(user, **closed) for user in ("bo", "cy", "di")),
        flooded("ed", taken=int(flood.now) - 2 * HOUR, **closed),
        row("flo", image=f"{cats.url}/2", **closed, **known),
    )
    await flood.catch_up()
    await flood.catch_up()
    assert (flood.statuses(), cats.requests) == (["not passable"] * 3 + ["passable"], ["/1"])

    before = flood.reports()
    flood.send(flooded("bo", lat=37.8009, **closed))
    assert flood.reports() == before
    flood.send(flooded("bo", lat=37.801, **closed))
    assert {report.position for report in flood.reports()} == {
        (37.8005, -122.3995),
        (37.8015, -122.3995),
    }

    flood.send({"op": "delete", "user": "bo", "id": 1}, {"op": "erase", "user": "ana"})
    flood.send(flooded("cy", text="Mill Road has reopened"))
    assert (flood.statuses(), len(Findings(flood.store).kept)) == (["not passable"], 1)
    await flood.catch_up()
    assert flood.statuses() == ["not passable", "passable"]


async def test_a_report_expires_and_then_costs_no_memory(flood, connection):
    flood.send(flooded("ana", text="Road closed"), flooded("bo", text="Our garden"))
    await flood.catch_up()
    kept = Findings(flood.store).kept
    assert (flood.statuses(), len(kept)) == (["not passable"], 2)
    keys = [shard.keys.attached_prefix + "roads" for shard in flood.store.shards]
    assert all(0 < connection.call("ttl", k) <= HOUR for k in keys if connection.call("exists", k))
    flood.now += HOUR
    assert flood.reports() == []
    async with flood.worker(is_leading=True):
        await flood.eventually(lambda: not len(kept))


async def test_an_image_is_tried_again_and_judged_again_after_new_learning(flood, cats):
    known = {"categories": list(range(10))}
    flood.send(flooded("ana", image=f"{cats.url}/busy/100/1", text="Road closed", **known))
    await flood.catch_up()
    await flood.catch_up()
    assert flood.statuses() == ["not passable"]
    flood.now += RETRY_SECONDS
    await flood.catch_up()
    assert flood.statuses() == ["passable"]
    save_learnt(flood.store.facts, None)
    await flood.catch_up()
    assert flood.statuses() == ["not passable"]


async def test_a_busy_judge_holds_up_no_image_and_none_is_fetched_twice(flood, cats):
    stuck = threading.Event()
    async with flood.worker(is_leading=False) as reporter:
        reporter._examiner._thread.submit(stuck.wait)
        try:
            flood.send(*(flooded("ana", n, image=f"{cats.url}/{n}") for n in range(6)))
            await flood.eventually(lambda: len(reporter._backlog) + len(reporter._busy) == 6)
            flood.send(row("bo", image=f"{cats.url}/other"))
            await flood.eventually(lambda: not queued_images(flood.store.statuses()))
            assert flood.reports() == []
        finally:
            stuck.set()
        await flood.eventually(lambda: flood.statuses() == ["passable"] * 6)
    assert len(cats.requests) == 7


async def test_any_worker_judges_what_it_writes_and_links_that_hang_hold_up_no_others(flood, cats):
    known = {"categories": list(range(10))}
    async with image_host() as slow, flood.worker(is_leading=False) as reporter:
        hanging = (flooded("ana", n, image=f"{slow.url}/hang/{n}", **known) for n in range(40))
        reporter.notice(flood.send(*hanging))
        await flood.eventually(lambda: slow.requests)
        reporter.notice(flood.send(flooded("bo", image=f"{cats.url}/1", **known)))
        await flood.eventually(lambda: flood.statuses() == ["passable"])


def test_ingest_judges_paths_inline_images_and_text(flood, redis_server, tmp_path):
    (tmp_path / "cat.png").write_bytes(photo("chelsea.png"))
    rows = [
        flooded("ana", image="cat.png"),
        flooded("bo", image_base64=base64.b64encode(photo("coffee.png")).decode()),
        flooded("cy", text="The bridge is open"),
    ]
    file = write_events(tmp_path / "flood.jsonl", [r | {"taken": int(flood.now)} for r in rows])
    arguments = [str(file), "--json", "--roads", "--flood-tag", "#Flood", "--model", SMALL_MODEL]
    arguments += ["--redis-url", redis_server.url, "--prefix", flood.store.prefix]
    done = CliRunner().invoke(ingest, arguments, catch_exceptions=False)
    assert json.loads(done.stdout)["road_reports"] == 3
    assert flood.statuses() == ["not passable", "passable", "passable"]
