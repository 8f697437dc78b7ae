"""From uploads in Kafka to a burst and to road reports over HTTP, and what is paid without that."""

import base64
import json
import re
import sys
from datetime import UTC, datetime, timedelta

import httpx

from placegraph.cli.sample import photo_folder
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.meanings import crowd
from support.pictures import photo
from support.stores import everything_in
from support.towns import everyday
from support.waiting import until


def without(*modules):
    """The command line, as if these were not installed."""
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({modules!r}))\n"
        "from placegraph.cli.main import main; main()"
    )
    return sys.executable, "-P", "-c", program


def served(cli, *flags):
    server = cli.start("serve", "--port", 0, *flags, program=without("torch", "transformers"))
    url = until(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


def inline(data):
    return {"image_base64": base64.b64encode(data).decode()}


def test_from_a_flood_in_kafka_to_reports_over_http(stream):
    def reports(**query):
        found = api.get("/api/roads", params=query).raise_for_status().json()["features"]
        return [one["properties"] for one in found]

    worker = stream.cli.start_worker("--roads", "--model", SMALL_MODEL)
    api = served(stream.cli, "--roads")
    today = datetime.now(UTC).date()
    stream.send(everyday(today - timedelta(days) for days in range(3, 100)))
    stream.send(crowd([100], ["river"], text="Orvanek Bridge is closed", **inline(photo())))
    stream.send(crowd([101], ["river"], lat=10, text="Another road is closed"))
    stream.settle()
    assert reports() == []

    stream.send(crowd(range(8), ["Hochwasser"]))
    (early,) = until(reports)
    assert [burst["tags"] for burst in stream.cli.json_lines("bursts")] == [["hochwasser"]]
    assert (early["status"], early["reason"]) == ("not passable", "the text says a road is closed")
    time, expires = (datetime.fromisoformat(early[name]) for name in ("time", "expires"))
    assert expires - time == timedelta(hours=24)

    stream.send(crowd([102], ["road reopened"], categories=list(range(10))))
    until(lambda: {one["status"] for one in reports()} == {"not passable", "passable"})
    until(lambda: worker.port.metric("roads_judged_total") >= 10)
    assert (len(reports(lat=45, lon=7, km=1)), reports(lat=46, lon=7)) == (2, [])
    response = api.get("/api/roads")
    assert response.headers["content-type"] == "application/geo+json"
    assert not re.search(r"(?i)user|orvanek|inline|\"id\"", response.text)
    assert json.loads(stream.cli.run("roads", "reports").stdout) == response.json()

    stream.send([{"op": "erase", "user": "user100"}])
    until(lambda: [one["status"] for one in reports()] == ["passable"])

    labels = {"chelsea.png": True, "coffee.png": False, "rocket.jpg": None}
    index = [
        {"image": str(photo_folder() / name), "evidence": label is not None, "passable": label}
        for name, label in labels.items()
    ]
    stream.cli.run("roads", "learn", stream.cli.file(index), "--method", "image")
    stream.send(crowd([103], ["hochwasser"], **inline(photo("coffee.png"))))
    until(lambda: [r["passable"] for r in reports() if "the photo" in r["reason"]] == [False])


def test_without_the_flag_nothing_of_it_is_imported_kept_or_served(stream):
    lacking = without("placegraph.roads", "torch", "transformers", "sklearn")
    stream.cli.start_worker(program=lacking)
    stream.send(crowd(range(8), ["flood"], text="Orvanek Bridge is closed"))
    assert stream.settle()["photos"] == 8
    assert not re.search("Orvanek|roads", everything_in(stream.connection))
    response = served(stream.cli).get("/api/roads")
    assert (response.status_code, "--roads" in response.text) == (404, True)


def test_the_flag_without_the_extra_names_it(cli):
    for arguments in (["worker", "--roads"], ["roads", "judge", "a.jpg"]):
        process = cli.start(*arguments, program=without("transformers"))
        assert process.wait() == 1
        assert "pip install '.[roads]'" in process.log.read_text()
    assert "without --roads" in cli.run("worker", "--flood-tag", "flood", code=1).stderr
