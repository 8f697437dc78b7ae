"""The page as an operator exposes it: with a token, behind a TLS proxy, and on a tile server."""

import re
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
import trustme
from PIL import Image
from playwright.sync_api import expect

from support.browser import (
    IN_THE_PARK,
    PHONE,
    accessibility_faults,
    address,
    expect_title,
    label,
    serve,
)
from support.pictures import encoded

PREFIX, CREDIT = "/apps/map/", "<b>Our</b> tiles"


@contextmanager
def loopback(answer, tls=None):
    """`answer` takes a path and headers, and gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = answer(self.path, dict(self.headers))
            self.send_response_only(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, True, False) if tls else server.socket
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def tiles():
    tile, asked = encoded(Image.new("RGB", (256, 256), "white")), []

    def answer(path, headers):
        asked.append((path, headers))
        return 200, {"Content-Type": "image/png"}, tile

    with loopback(answer) as origin:
        yield origin, asked


@pytest.fixture(scope="module")
def url(site, tiles):
    tiling = "--tile-url", tiles[0] + "/{z}/{x}/{y}.png", "--tile-credit", CREDIT
    return serve(site.cli, "--token", "sesame", *tiling).url


def sign_in(page, token):
    page.fill("#token", token)
    page.press("#token", "Enter")


def test_wrong_and_odd_tokens_are_told_and_the_link_outlasts_signing_in(page, url):
    page.set_viewport_size(PHONE)
    page.add_init_script('sessionStorage.token ??= "“left by an older page”"')
    page.goto(f"{url}#concept=otterfalls")
    for wrong in ("guess", "“芝麻”", " "):
        page.locator("#refusal").evaluate("one => one.replaceChildren()")
        sign_in(page, wrong)
        expect(page.locator("#refusal")).to_contain_text("That token is not right.")
    assert accessibility_faults(page) == []
    sign_in(page, " “sesame”\u200b")
    expect_title(page, "Otter Falls")
    expect(page.locator(".outline")).to_be_in_viewport()
    assert int(address(page)["at"].split(",")[2]) >= 13
    page.reload()
    expect_title(page, "Otter Falls")
    assert not any("sesame" in one for one in [*page.requested, page.url])


def test_a_tile_server_takes_the_place_of_the_base_map_and_gets_no_token(page, url, tiles):
    page.goto(f"{url}#{IN_THE_PARK}")
    sign_in(page, "sesame")
    expect(page.locator("#map .leaflet-tile-loaded[src$='/12/658/1506.png']")).to_be_visible()
    expect(page.locator(".leaflet-control-attribution")).to_contain_text(CREDIT)
    expect(label(page, "Otter Falls")).to_be_visible()
    assert "sesame" not in repr(tiles[1])
    assert not any(re.search(r"base/\d", one) for one in page.requested)


def test_all_of_it_works_behind_a_tls_proxy_with_a_path_prefix(page, site):
    behind = serve(site.cli, "--token", "sesame").url
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    client, statuses = httpx.Client(trust_env=False, timeout=60), {}

    def forward(path, headers):
        if not path.startswith(PREFIX):
            statuses[path] = 404
            return 404, {}, b""
        reply = client.get(behind + path.removeprefix(PREFIX), headers=headers)
        statuses[path] = reply.status_code
        kept = ("content-type", "content-security-policy", "date", "link")
        return reply.status_code, {k: reply.headers.get(k, "") for k in kept}, reply.content

    with client, loopback(forward, tls) as origin:
        page.goto(f"{origin}{PREFIX}#{IN_THE_PARK}")
        sign_in(page, "sesame")
        label(page, "Otter Falls").click()
        expect_title(page, "Otter Falls")
        expect(page.locator("#map .leaflet-tile-loaded").first).to_be_attached()
        page.close()
    assert all(one.startswith(origin + PREFIX) for one in page.requested)
    assert {path for path, status in statuses.items() if status != 200} == set()
    assert any(path.endswith(".woff2") for path in statuses)
