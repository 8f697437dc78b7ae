"""Serving the page, and what its tests ask of it."""

import re
from itertools import combinations

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.state.store import Store

from .events import parse_rows
from .stores import settled_graph, write
from .waiting import until

DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 390, "height": 740}
IN_THE_PARK = "at=42.91,-122.1,12"


class Site:
    def __init__(self, cli, connection, rows):
        self.cli = cli
        self.store = Store.open_or_create(connection, cli.settings["prefix"])
        self.store.claim_model(SMALL_MODEL)
        self.publish(*rows)

    def publish(self, *rows):
        write(self.store, *parse_rows(rows))
        return settled_graph(self.store)


def serve(cli, *arguments):
    server = cli.start("serve", "--port", 0, *arguments)
    server.url = until(lambda: re.search(r"http://\S+", server.log.read_text()))[0]
    return server


def label(page, name):
    return page.locator("#map").get_by_role("link", name=name, exact=True)


def row(page, name):
    return page.locator("#panel .row", has=page.get_by_text(name, exact=True))


def section(page, heading):
    return page.locator("#panel .section", has=page.get_by_role("heading", name=heading))


def expect_title(page, title):
    expect(page.locator("#panel:not([aria-busy]) h2")).to_have_text(title)


def address(page):
    return dict(re.findall(r"[#&](\w+)=([^&]*)", page.evaluate("location.hash")))


def choose(page, data, name="photo.jpg"):
    page.set_input_files("#photo", {"name": name, "mimeType": "image/jpeg", "buffer": data})


def overlapping_labels(page):
    boxes = page.locator("#map .label").evaluate_all(
        "all => all.map((one) => [one.textContent, one.getBoundingClientRect().toJSON()])"
    )
    return [
        (one, other)
        for (one, a), (other, b) in combinations(boxes, 2)
        if max(a["left"], b["left"]) < min(a["right"], b["right"])
        and max(a["top"], b["top"]) < min(a["bottom"], b["bottom"])
    ]


def accessibility_faults(page):
    """Of any impact, by axe-core."""
    found = Axe().run(page).response["violations"]
    return [(fault["id"], [node["html"] for node in fault["nodes"]]) for fault in found]
