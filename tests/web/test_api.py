import json
import select
import socket
from contextlib import ExitStack
from datetime import date

import httpx

from placegraph.cli.commands.reading.serve import _listen
from placegraph.cli.sample import Sample
from placegraph.inference.images.policy import MAX_IMAGE_BYTES
from support.pictures import photo, with_position
from support.towns import on


def client(url, **options):
    return httpx.Client(base_url=f"{url}api/", trust_env=False, timeout=60, **options)


def tags(response):
    return [concept["tag"] for concept in response.raise_for_status().json()["concepts"]]


def test_concepts_search_and_near(serve):
    url = serve()
    api = client(url)
    assert api.get("status").json()["edges"] == 9
    assert tags(api.get("concepts?limit=2&offset=1")) == tags(api.get("concepts"))[1:3]
    assert tags(api.get("search?q=BRIDGE")) == ["bridge", "towerbridge"]
    assert tags(api.get("search?q=*")) == []
    assert tags(api.get("search?q=skogafos, Iceland&lat=64&lon=-20")) == ["skógafoss"]
    assert tags(api.get("search?q=Tówer Brigde"))[0] == "towerbridge"
    assert tags(api.get("near?lat=51.5&lon=-0.1&km=30")) == ["towerbridge", "acecafe"]
    concept = api.get("concepts/Battery Spencer").json()
    assert (concept["label"], concept["representatives"]) == ("Battery Spencer", ["bridge"])
    assert "suspension bridge" in concept["category_names"]
    for path, status in {
        "concepts/%23version": 404,
        "near?lat=nan&lon=0": 422,
        "recognize?lat=1": 422,
        "recognize": 422,
        "near?lat=1&lon=1&month=13": 422,
        "recognize?lat=1&lon=1&month=3&date=2024-03-01": 422,
        "recognize?category=1&signature=00": 422,
        "recognize?category=1000": 422,
    }.items():
        assert api.get(path).status_code == status, path

    assert "/api/near" in api.get(f"{url}openapi.json").json()["paths"]
    assert "https://" not in api.get(f"{url}docs").text


def test_a_date_or_a_photos_own_says_what_is_in_season(serve, publish, triton_server):
    springs = [date(year, 3, 9) for year in (2022, 2023)]
    publish(*(row for day in springs for row in on(day, range(40), ["daffodil"])))
    api = client(serve("--triton-url", triton_server.address))
    assert api.get("concepts/daffodil").json()["months"] == [3]
    assert tags(api.get("near?lat=45&lon=7&date=2024-03-20")) == ["daffodil"]
    assert tags(api.get("near?lat=45&lon=7&month=10")) == []
    in_march = with_position(photo(), 45, 7)
    assert api.post("recognize", content=in_march).json()["month"] == 3
    assert api.post("recognize?date=2024-10-01", content=in_march).json()["month"] == 10


def test_recognition_from_each_kind_of_input(serve, triton_server):
    api, coffee = client(serve("--triton-url", triton_server.address)), photo("coffee.png")
    assert tags(api.get("recognize?lat=51.505&lon=-0.075&scorer=paper")) == ["towerbridge"]
    alone = api.post("recognize", content=coffee)
    assert (tags(alone)[:2], alone.json()["lat"]) == (["coffee", "caffègreco"], None)

    in_rome = with_position(coffee, 41.9056, 12.4815)
    found = api.post("recognize", content=in_rome).json()
    best = next(one for one in found["concepts"][:2] if one["tag"] == "caffègreco")
    assert (found["here"], found["description"]) == (["caffègreco"], "Caffè Greco")
    assert (best["label"], best["representative"]) == ("Caffè Greco", "coffee")
    assert best["distance_m"] < 200 < 1000 * min(best["visual"], best["probability"])
    again = {name: found[name] for name in ("lat", "lon", "signature", "month")}
    assert api.get("recognize", params=again | {"category": found["categories"]}).json() == found
    elsewhere = api.post("recognize?lat=33.7361&lon=132.4822", content=in_rome)
    assert elsewhere.json()["here"] == ["aoshima"]
    assert tags(api.get("recognize?tag=Peggys Cove"))[:2] == ["peggyscove", "lighthouse"]

    for damaged in (b"<html>", coffee[:20_000]):
        assert api.post("recognize", content=damaged).json() == {
            "code": "not_a_photo",
            "detail": "The file cannot be read: it is no photo, or it is damaged.",
        }
    assert api.post("recognize", files={"photo": coffee}).status_code == 415
    huge = api.post("recognize", content=(bytes(1 << 20) for _ in range(65)))
    assert (huge.status_code, huge.json()["code"]) == (413, "too_large")


def test_stalled_uploads_block_nobody_and_give_up_their_memory(serve, triton_server):
    url = httpx.URL(serve("--triton-url", triton_server.address))
    api = client(url)
    api.get("status")
    head = f"POST /api/recognize HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_IMAGE_BYTES}"
    with ExitStack() as stack:

        def stall(size):
            link = stack.enter_context(socket.create_connection((url.host, url.port), timeout=60))
            link.sendall(f"{head}\r\n\r\n".encode() + bytes(size))
            return link

        small = [stall(size) for size in [0, 1000] * 4]
        assert tags(api.post("recognize", content=photo("coffee.png")))[0] == "coffee"
        assert select.select(small, [], [], 0)[0] == []

        large = [stall(MAX_IMAGE_BYTES - 1) for _ in range(6)]
        assert tags(api.post("recognize", content=photo("coffee.png")))[0] == "coffee"
        dropped = select.select(large, [], [], 0)[0]
        assert len(dropped) >= 2
        assert all(link.recv(12) == b"HTTP/1.1 408" for link in dropped)


def test_connections_send_without_delay():
    with (
        _listen("127.0.0.1", 0, None) as listener,
        socket.create_connection(listener.getsockname()),
    ):
        accepted, _ = listener.accept()
        with accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_changes_come_as_server_sent_events(serve, publish):
    with client(serve()).stream("GET", "changes") as response:
        lines = (line for line in response.iter_lines() if line.startswith(("event", "data")))
        assert (next(lines), json.loads(next(lines)[5:])["version"]) == ("event: reset", 1)
        publish(Sample(with_photos=False).fifth_upload)
        assert next(lines) == "event: changes"
        added = {"tag": "capebyron", "change": "added", "reason": "geospatial and visual"}
        assert added in json.loads(next(lines)[5:])["changes"]


def test_it_is_not_exposed_without_a_token(serve, cli):
    assert "Give a --token" in cli.run("serve", "--host", "0.0.0.0", code=1).stderr
    url = serve()
    assert url.startswith("http://127.0.0.1:")
    assert client(url, headers={"Host": "rebound.test"}).get("status").status_code == 403


def test_with_a_token_every_route_needs_it(serve):
    url = serve("--token", "sesame")
    wrong = client(url, headers={"Authorization": "Bearer sesam"})
    routes = wrong.get(f"{url}openapi.json").json()["paths"] | {
        f"/api/view/{name}": ["get"] for name in ("window", "extent", "nesting", "areas", "burst")
    }
    for path, methods in routes.items():
        for method in methods:
            assert wrong.request(method, url + path[1:]).status_code == 401
    assert client(url).get("status").json()["code"] == "token"
    assert client(url, headers={"Authorization": "Bearer sesame"}).get("status").status_code == 200
