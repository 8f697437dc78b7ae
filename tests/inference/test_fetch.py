"""Every request here goes to this test's own loopback server, or is refused before it is made."""

import asyncio
import base64
import os
import socket

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver
from aiohttp.test_utils import TestServer

from placegraph.concepts.events import Image
from placegraph.inference.images import addresses, download
from placegraph.inference.images.addresses import is_public
from placegraph.inference.images.fetch import Fetcher, without_secrets
from placegraph.inference.images.memory import Memory
from placegraph.inference.images.policy import FetchPolicy


class EveryNameIsLoopback(AbstractResolver):
    async def resolve(self, host, port=0, family=socket.AF_INET):
        return [
            {
                "hostname": host,
                "host": "127.0.0.1",
                "port": port,
                "family": socket.AF_INET,
                "proto": 0,
                "flags": 0,
            }
        ]

    async def close(self):
        pass


@pytest.fixture
async def server():
    async def handle(request):
        server.hits.append(request.path)
        match request.path:
            case "/photo":
                return web.Response(body=b"pixels")
            case "/auth":
                return web.Response(text=request.headers.get("Authorization", "none"))
            case "/slow":
                server.in_flight.append(request.host)
                server.most = max(server.most, server.in_flight.count(request.host))
                await asyncio.sleep(0.1)
                server.in_flight.remove(request.host)
                return web.Response(body=b"pixels")
            case "/redirect":
                raise web.HTTPFound(request.query["to"])
            case "/hang":
                await asyncio.sleep(60)
            case "/endless":
                response = web.StreamResponse()
                await response.prepare(request)
                for _ in range(1000):
                    await response.write(bytes(1000))
                return response
        return web.Response(status=int(request.path[1:]))

    app = web.Application()
    app.router.add_get("/{path}", handle)
    async with TestServer(app, host="127.0.0.1") as server:
        server.hits, server.in_flight, server.most = [], [], 0
        yield server


async def get(*references, **policy):
    fetcher = Fetcher(FetchPolicy(**policy), EveryNameIsLoopback())
    images = [r if isinstance(r, Image) else Image(r) for r in references]
    results = [await fetcher.fetch(image, Memory().share()) for image in images]
    await fetcher.close()
    return [r if isinstance(r, bytes) else f"{r.reason}: {r.detail}" for r in results]


async def test_loopback_is_refused_however_it_is_spelled(server):
    hosts = [
        "127.0.0.1",
        "photos.test",
        "localhost",
        "2130706433",
        "127.1",
        "0x7f.1",
        "[::ffff:127.0.0.1]",
    ]
    results = await get(*(f"http://{host}:{server.port}/photo" for host in hosts))
    assert [result.split(":")[0] for result in results] == ["refused"] * len(hosts)
    assert "--allow-image-host" in results[0]
    assert server.hits == []


@pytest.mark.parametrize("target", ["127.0.0.1", "other.test"])
async def test_an_allowed_host_cannot_redirect_to_one_that_is_not(server, target):
    base = f"http://photos.test:{server.port}"
    within, away = await get(
        f"{base}/redirect?to={base}/photo",
        f"{base}/redirect?to=http://{target}:{server.port}/200",
        allowed_hosts=("Photos.Test",),
    )
    assert within == b"pixels"
    assert away.startswith(f"refused: {target} is not a public address")
    assert "/200" not in server.hits


def test_which_addresses_are_public():
    private = (
        "10.0.0.1 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1 ::1 :: fe80::1"
    )
    private += " fc00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


async def test_dead_links_fail_with_their_cause_and_never_show_the_url(server, monkeypatch):
    monkeypatch.setattr(download, "MAX_IMAGE_BYTES", 5000)
    base = f"http://me:secret@127.0.0.1:{server.port}"
    paths = ["404", "503", "hang", "endless"]
    assert await get(
        *(f"{base}/{p}?sig=secret" for p in paths), allowed_hosts=("127.0.0.1",), seconds=1
    ) == [
        "missing: HTTP 404",
        "unreachable: HTTP 503",
        "timeout: more than the limit of 1 s",
        "too_large: more than the limit of 67,108,864 bytes",
    ]
    assert without_secrets(f"{base}/a.jpg?sig=secret") == f"http://127.0.0.1:{server.port}/a.jpg"


async def test_odd_references_are_failures_and_not_errors(tmp_path):
    odd = [
        "file:///a",
        "ftp://a.test/b",
        "http://",
        "http://[",
        "http://a.test:99999",
        "a\0b",
        "a" * 5000,
    ]
    assert all(isinstance(result, str) for result in await get(*odd, root=tmp_path))


async def test_paths_stay_under_the_root(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "root-sibling.jpg"
    root.mkdir()
    outside.write_bytes(b"private")
    (root / "a.jpg").write_bytes(b"pixels")
    (root / "link.jpg").symlink_to(outside)
    os.mkfifo(root / "pipe")
    assert await get("a.jpg", str(root / "a.jpg"), root=root) == [b"pixels"] * 2
    escapes = await get("../root-sibling.jpg", str(outside), "link.jpg", root=root)
    assert escapes == ["refused: the path leads outside --image-root"] * 3
    assert await get("pipe", root=root) == ["missing: no such file"]
    assert "no --image-root" in (await get(str(outside)))[0]


async def test_inline_bytes_in_the_usual_dialects():
    data = bytes(range(256))
    plain = base64.b64encode(data).decode()
    texts = [
        plain,
        plain.rstrip("="),
        f"data:image/png;base64,{plain}",
        base64.encodebytes(data).decode(),
    ]
    texts.append(base64.urlsafe_b64encode(data).decode())
    assert await get(*(Image("", text) for text in texts)) == [data] * 5
    assert await get(Image("", "é")) == ["corrupt: `image_base64` is not base64"]


async def test_an_authorization_goes_to_its_own_host_only(server):
    ours, other = (f"http://{host}.test:{server.port}" for host in ("photos", "other"))
    results = await get(
        f"{ours}/auth",
        f"{other}/auth",
        f"{ours}/redirect?to={other}/auth",
        f"{ours}/redirect?to=/auth",
        allowed_hosts=("photos.test", "other.test"),
        authorizations={"photos.test": "Bearer secret", "other.test:1": "Bearer another"},
    )
    assert results == [b"Bearer secret", b"none", b"none", b"Bearer secret"]


async def test_an_authorization_never_goes_to_a_public_host_in_the_clear(server, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    url = f"http://photos.test:{server.port}/auth"
    assert await get(url, authorizations={"photos.test": "Bearer secret"}) == [b"none"]


async def test_requests_to_one_host_are_capped_and_queueing_costs_no_time(server):
    policy = FetchPolicy(allowed_hosts=("127.0.0.1",), per_host=3, seconds=1)
    fetcher, image = Fetcher(policy), Image(f"http://127.0.0.1:{server.port}/slow")
    results = await asyncio.gather(*(fetcher.fetch(image, Memory().share()) for _ in range(45)))
    await fetcher.close()
    assert (results, server.most) == ([b"pixels"] * 45, 3)
