"""From uploads in Kafka to a burst in every interface."""

import re
from datetime import UTC, datetime, timedelta

import httpx

from support.meanings import crowd
from support.towns import JUNE, everyday, on
from support.waiting import until


def test_a_burst_reaches_the_command_http_and_a_metric_and_goes_with_its_users(stream):
    today = datetime.now(UTC).date()
    past = [today - timedelta(days) for days in range(3, 100)]
    worker = stream.cli.start_worker("--watch-tag", "Flood", "--watch-tag", "fire")
    flood = crowd(range(8), ["Flood", "river"])  # their time is that of their records
    stream.send([*everyday(past), *on(past[50], range(20), ["regatta"]), *flood])
    stream.settle()
    regatta, now = stream.cli.json_lines("bursts")
    assert (regatta["tags"], regatta["start"], regatta["users"]) == (["regatta"], str(past[50]), 20)
    assert (now["tags"], now["end"] >= str(today)) == (["flood"], True)
    assert stream.cli.json_lines("bursts", "--since", past[0]) == [now]
    assert stream.cli.json_lines("bursts", "--until", past[0], "--lat", 45.1, "--lon", 7) == [
        regatta
    ]
    assert (
        "No bursts match" in stream.cli.run("bursts", "--lat", 45.1, "--lon", 7, "--km", 1).stderr
    )
    until(lambda: worker.port.metric("burst_users", tag="flood") == 8)
    assert (worker.port.metric("bursts"), worker.port.metric("burst_users")) == (1, 8)

    server = stream.cli.start("serve", "--port", 0)
    url = until(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    with httpx.Client(base_url=url, trust_env=False) as client:
        (served,) = client.get("/api/bursts", params={"since": str(today)}).json()["bursts"]
        assert served.items() > now.items()
        assert client.get("/api/bursts?since=soon").status_code == 422
        stream.send({"op": "erase", "user": row["user"]} for row in flood[:5])
        until(lambda: client.get("/api/bursts").json()["total"] == 1)
    until(lambda: worker.port.metric("burst_users") == 0)


def test_a_worker_applies_a_new_window_and_configure_asks_first(stream):
    stream.cli.start_worker()
    stream.send([*on(JUNE, range(6), ["old"]), *crowd(range(5), ["new"])])
    stream.settle()
    refused = stream.cli.run("configure", "--retention-days", 30, code=130, stdin="n\n")
    assert "deletes 6 photos" in refused.stderr
    assert stream.settle()["photos"] == 11
    stream.store.change_thresholds({"retention_days": 30})
    assert stream.settle()["photos"] == 5
    stream.send(on(JUNE, range(6), ["old"]))
    assert stream.settle()["photos"] == 5


def test_a_sent_files_date_is_not_its_photos(stream):
    stream.cli.start_worker()
    file = stream.cli.file([*crowd([1], ["a"]), *crowd([1], ["b"], uploaded="2020-06-01")])
    assert "in no burst or season: 1." in stream.cli.run("send", file, "--as-of", 1714573800).stdout
    stream.settle()
    photos = stream.cli.json("export-user", "user1")["photos"]
    assert {one["tags"][0]: one["date"] for one in photos} == {"a": None, "b": "2020-06-01"}
