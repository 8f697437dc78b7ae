"""What a visitor is told when something is wrong."""

import os
import re
import signal
import time
from urllib.parse import urljoin

import httpx

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.sample import Sample
from placegraph.state.reader import GraphReader
from placegraph.web.live import LiveGraph
from support.commands import Commands
from support.events import upload
from support.stores import settled_graph, write
from support.waiting import until


def client(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=60)


def refusal(response):
    assert response.json().keys() == {"code", "detail"}
    return response.status_code, response.json()["code"], response.json()["detail"]


def test_errors_have_codes_and_nothing_depends_on_the_prefix(serve):
    site = client(serve())
    status = site.get("api/status").json()
    assert (status["pictures"], status["roads"], status["stale"]) == (False, False, False)
    assert site.get("api/concepts/bridge/pictures").json() == {"pictures": []}
    for path, expected in {
        "api/concepts/nothing/pictures": (404, "not_found", "There is no such concept."),
        "api/nothing": (404, "not_found", "Not Found"),
        "api/roads": (404, "off", "Road reports are off. Start `serve` with --roads."),
        "api/near?lat=1": (422, "bad_request", "lon: Field required."),
        "api/near?lat=1&lon=1&radius=5": (
            422,
            "bad_request",
            "Unknown parameter: radius. This request takes date, km, lat, limit, lon, month.",
        ),
    }.items():
        assert refusal(site.get(path)) == expected
    assert refusal(site.delete("api/status"))[:2] == (405, "bad_request")

    description = site.get("openapi.json").json()
    for path, methods in description["paths"].items():
        for method in methods:
            assert "parameters: a, b." in refusal(site.request(method, f"{path}?b=&a=1"))[2]

    outside = "https://example.org/maps/"
    assert urljoin(f"{outside}openapi.json", description["servers"][0]["url"]) == outside
    links = re.findall(r"""(?:href=|src=|url: )["'](.+?)["']""", site.get("docs").text)
    assert len(links) == 4
    for link in links:
        assert site.get(urljoin(f"{outside}docs", link).removeprefix(outside)).status_code == 200
    for path in ("docs/", "api/search/?q=a%26b", "api/concepts/sk%C3%B3gafoss/"):
        target = urljoin(outside + path, site.get(path).headers["location"])
        assert target == outside + re.sub(r"/(?=\?|$)", "", path)


def test_it_says_that_redis_is_gone_and_finds_it_again(tmp_path):
    sample = Sample(with_photos=False)
    with Commands(tmp_path) as cli:
        cli.run("ingest", cli.file(sample.uploads))
        server = cli.start("serve", "--port", 0, "--pictures", "--image-root", tmp_path)
        api = client(until(lambda: re.search(r"http://\S+", server.log.read_text()))[0] + "api/")
        assert api.get("status").json()["stale"] is False

        os.kill(RedisServer(tmp_path / ".placegraph" / "redis").pid, signal.SIGKILL)
        until(lambda: api.get("status").json()["stale"])
        assert api.get("status").json()["redis"] == "unavailable"
        assert api.get("concepts/bridge").status_code == 200
        status, code, detail = refusal(api.get("concepts/bridge/pictures"))
        assert (status, code, "127.0.0.1" in detail) == (503, "unavailable", False)

        cli.run("ingest", cli.file([sample.fifth_upload]))
        until(lambda: api.get("concepts/capebyron").status_code == 200)
        until(lambda: not api.get("status").json()["stale"])
        assert api.get("concepts/bridge/pictures").status_code == 200


async def test_a_streams_graph_is_stale_without_a_worker_and_any_once_it_is_lost(store, connection):
    live, later = LiveGraph(GraphReader(connection.client, store.prefix)), time.time() + 3600
    write(store, upload("ana", 1))
    settled_graph(store)
    await live.poll()
    assert not live.is_stale(later)

    for shard in store.shards:
        shard.begin_at({"uploads:0": 0})
    write(store, upload("ana", 2), spans={"uploads:0": (0, 1)})
    settled_graph(store)
    await live.poll()
    assert (live.is_stale(time.time()), live.is_stale(later)) == (False, True)

    connection.call("delete", store.keys.graph)
    await live.poll()
    assert (live.reaches_redis, live.is_stale(time.time())) == (True, True)
