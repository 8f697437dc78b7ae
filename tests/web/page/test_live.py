"""The open page while the graph changes, and while what is behind it fails."""

import os
import re
import signal

from playwright.sync_api import expect

from placegraph.cli.sample import Sample
from support import events
from support.browser import (
    IN_THE_PARK,
    accessibility_faults,
    expect_title,
    label,
    row,
    section,
    serve,
)


def test_uploads_through_kafka_reach_the_open_page_and_so_does_an_outage(page, stream, own_redis):
    sample = Sample(with_photos=False)
    server = serve(stream.cli)
    page.goto(f"{server.url}#at=-28.64,153.64,10")
    expect(page.locator("#stale")).to_contain_text("There is nothing on the map yet.")
    page.evaluate("window.neverReloaded = true")
    stream.send(sample.uploads)
    stream.cli.start_worker()
    expect(page.locator("footer")).to_contain_text(f"from {len(sample.uploads)} photos")
    expect(page.locator("#status")).to_have_text("Live")
    expect(label(page, "Cape Byron")).to_have_count(0)

    stream.send([sample.fifth_upload])
    expect(section(page, "New on the map").locator("b").first).to_have_text("Cape Byron")
    label(page, "Cape Byron").click()
    expect_title(page, "Cape Byron")

    os.kill(own_redis.pid, signal.SIGKILL)
    expect(page.locator("#status")).to_have_text("Not live")
    expect(page.locator("#stale")).to_contain_text("Updates have stopped. This is the map as of")
    assert accessibility_faults(page) == []
    own_redis.restart()
    expect(page.locator("#stale")).to_be_hidden()

    stream.send([{"op": "erase", "user": "newcomer"}])
    expect(page.locator("#panel")).to_contain_text("That is not on the map.")
    expect(page.locator("#map")).not_to_contain_text("Cape Byron")
    assert page.evaluate("window.neverReloaded")


def test_versions_keep_the_focus_and_a_lost_server_is_told_and_found_again(page, site):
    server = serve(site.cli)
    page.goto(f"{server.url}#{IN_THE_PARK}")
    expect(page.locator("#status")).to_contain_text("As of")  # however new, since no worker runs

    def newcomers(first, count):
        users = range(first, first + count)
        site.publish(*(events.row(n, tags=["Marmot Peak"], lat=42.92, lon=-122.02) for n in users))

    row(page, "Marmot Peak").focus()
    newcomers(0, 40)
    expect(page.locator("#panel .row:not(.burst)").first).to_contain_text("Marmot Peak")
    expect(row(page, "Marmot Peak")).to_be_focused()
    label(page, "Marmot Peak").focus()
    newcomers(40, 1)
    expect(row(page, "Marmot Peak")).to_contain_text("64 people")
    expect(label(page, "Marmot Peak")).to_be_focused()

    server.kill()
    expect(page.locator("#stale")).to_contain_text("The server cannot be reached.")
    label(page, "Otter Falls").click()
    expect_title(page, "Not available")
    site.cli.start("serve", "--port", re.search(r":(\d+)", server.url)[1])
    expect_title(page, "Otter Falls")
    expect(page.locator("#stale")).to_be_hidden()
