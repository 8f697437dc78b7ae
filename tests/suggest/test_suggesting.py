"""The command, the endpoint and the worker, as users meet them."""

import re
import subprocess
import sys

import httpx
import pytest

from placegraph.state.photos.attachments import Attachments
from placegraph.state.store import Store
from support.events import parse_rows
from support.scenes import SPOTS_WITH_PHOTOS, view, visits
from support.stores import write
from support.waiting import until


@pytest.fixture
def cli(cli, triton_server, tmp_path):
    cli.settings |= {"triton_url": triton_server.address, "cache_dir": tmp_path / "cache"}
    (tmp_path / "query.jpg").write_bytes(view("chelsea.png", 99))
    return cli


def sources(answer):
    return {one["tag"]: one["source"] for one in answer["tags"]}


def test_from_ingest_to_the_command_and_the_endpoint(cli, tmp_path):
    file = cli.file(visits(tmp_path))
    assert "examples" not in cli.json("ingest", file)
    assert "PLACEGRAPH_SUGGEST=1" in cli.run("suggest", "query.jpg", code=1).stderr
    cli.settings["suggest"] = 1
    assert cli.json("ingest", file)["examples"] == 24
    assert "region entropy" in cli.run("show", "aoshima").stdout

    answer = cli.json("suggest", "query.jpg", "--features", "paper")
    assert set(list(sources(answer))[:2]) == {"aoshima", "cat"}
    assert sources(answer)["cat"] == "neighbours"

    server = cli.start("serve", "--port", 0)
    url = until(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    api = httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=120)

    def suggested(**query):
        response = api.post("suggest", params=query, content=view("chelsea.png", 99))
        return sources(response.raise_for_status().json())

    assert (
        api.get("concepts/aoshima").json()["entropy"] == cli.json("show", "aoshima")["entropy"] >= 0
    )
    everything = suggested(limit=100)
    assert set(list(everything)[:2]) == {"aoshima", "cat"}
    assert [tag for tag in everything if "private" in tag] == []
    assert "recognition" in suggested(lat=33.7361, lon=132.4822).values()
    assert "recognition" not in suggested(lat=-50, lon=-100).values()
    assert api.post("suggest", content=b"?").status_code == 422
    cli.run("block", "cat")
    assert "cat" not in suggested()
    cli.run("block", "coffee", "rocket")  # each is the twin of a spot
    until(lambda: suggested()["aoshima"] == "landmark")
    del cli.settings["suggest"]
    cli.run("ingest", cli.file([{"op": "erase", "user": f"user{n}"} for n in range(4)]))
    assert suggested() == {}  # four users are left


def test_a_folder_of_landmarks_needs_no_store_and_can_grow(cli, tmp_path):
    def add(spot):
        (folder := tmp_path / "landmarks" / spot.tag).mkdir(parents=True)
        for number in range(4):
            (folder / f"{number}.JPG").write_bytes(view(spot.subject.photo, number))
        (folder / "broken.jpg").write_bytes(b"?")

    del cli.settings["redis_url"]
    asking = ("suggest", "query.jpg", "--landmarks", "landmarks")
    cat, coffee, rocket, _ = SPOTS_WITH_PHOTOS
    add(coffee)
    assert "at least two" in cli.run(*asking, code=1).stderr
    add(rocket)
    assert "broken.jpg" in cli.run(*asking).stderr
    add(cat)
    assert sources(cli.json(*asking)) == {"aoshima": "landmark"}


def test_a_worker_learns_and_an_erasure_reaches_its_examples(stream, triton_server, tmp_path):
    stream.cli.settings |= {"triton_url": triton_server.address, "suggest": 1}
    stream.cli.start_worker()
    stream.send(visits(tmp_path, users=6, inline=True, spots=2))
    examples = Attachments(stream.store, "examples")
    until(lambda: len(examples) == 12)
    stream.send([{"op": "erase", "user": "user0"}])
    stream.settle()
    assert len(examples) == 10


def test_a_worker_without_the_setting_imports_none_of_it():
    program = "import sys, placegraph.cli.main, placegraph.streams.worker; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split()
    assert not {"placegraph.suggest", "sklearn", "cv2", "skimage", "pywt"} & set(modules)


def test_ingest_opens_the_paths_of_files_and_never_those_of_the_stream(
    cli, connection, prefix, tmp_path
):
    rows = [row | {"categories": list(range(10))} for row in visits(tmp_path, spots=1)]
    write(Store.open_or_create(connection, prefix), *parse_rows(rows[:3]))
    summary = cli.json("ingest", cli.file(rows[3:]), "--suggest")
    assert (summary["examples"], summary["graph"]["settled"]) == (5, True)
