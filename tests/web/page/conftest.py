"""The page in headless Chromium. A file's tests share one browser, and most share one server."""

import os
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import expect, sync_playwright

from placegraph.state.connection import Connection
from support import park
from support.browser import DESKTOP, Site
from support.commands import Commands

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright runs an event loop, and async tests need their own."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """No test may see a script fail, break the page's policy, or reach past loopback."""
    context = browser.new_context(
        viewport=DESKTOP, ignore_https_errors=True, reduced_motion="reduce", locale="en-GB"
    )
    context.set_default_timeout(60_000)
    faults, requests = [], []
    context.on("weberror", lambda fault: faults.append(fault.error.stack))
    context.on("dialog", lambda dialog: faults.append(dialog.message))
    context.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    context.on("request", lambda request: requests.append(request.url))
    page = context.new_page()
    page.requested = requests
    yield page
    context.close()
    assert faults == []
    assert [url for url in requests if url.startswith("http") and "//127.0.0.1:" not in url] == []


@pytest.fixture(scope="module")
def site(redis_server, tmp_path_factory):
    """A store of the generated park, for the file's tests to serve."""
    folder = tmp_path_factory.mktemp("page")
    with (
        Commands(folder, redis_url=redis_server.url, prefix=folder.name) as cli,
        closing(Connection(redis_server.url)) as connection,
    ):
        yield Site(cli, connection, park.uploads())
