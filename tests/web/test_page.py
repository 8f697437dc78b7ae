"""The page in headless Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from placegraph.cli.sample import Sample
from support.events import row
from support.pictures import photo, with_position

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda request: requests.append(request.url))
        yield page
    assert faults == []
    assert [url for url in requests if "127.0.0.1" not in url] == []


def test_search_open_recognise_and_see_a_concept_appear(page, serve, publish, triton_server):
    page.goto(serve("--triton-url", triton_server.address))
    panel = page.locator("#panel")
    expect(page.locator("#status")).to_contain_text("16 concepts")
    page.evaluate("window.neverReloaded = true")

    page.fill("#search", "Battery Sp")
    expect(panel).to_contain_text("1 concept for")
    panel.get_by_role("link", name="Battery Spencer").click()
    expect(panel).to_contain_text("suspension bridge")
    expect(page.locator("#map")).to_contain_text("Battery Spencer")
    panel.locator(".neighbourhood a").first.click()
    expect(panel.locator("h2")).to_have_text("bridge")
    expect(panel.locator(".neighbourhood")).to_contain_text("Tower Bridge")

    coffee = with_position(photo("coffee.png"), 41.9056, 12.4815)
    page.set_input_files(
        "#photo", {"name": f"{MARKUP}.jpg", "mimeType": "image/jpeg", "buffer": coffee}
    )
    expect(panel.locator("table")).to_contain_text("Caffè Grecolooks like coffee")
    expect(panel.locator("h2")).to_have_text(f"{MARKUP}.jpg")

    page.fill("#search", "byron")
    expect(panel).to_contain_text("0 concepts for")
    publish(Sample(with_photos=False).fifth_upload)
    expect(panel.get_by_role("link", name="Cape Byron")).to_be_visible()
    assert page.evaluate("window.neverReloaded")


def test_markup_shows_as_text_and_the_page_asks_for_its_token(page, serve, publish):
    publish(*(row(f"<b>{user}", tags=[MARKUP]) for user in range(5)))
    url = serve("--token", "sesame")
    page.goto(url)
    page.fill("#sign-in input", "sesame")
    page.click("#sign-in button")
    page.fill("#search", MARKUP)
    expect(page.locator("#panel")).to_contain_text(f"1 concept for “{MARKUP}”")
    expect(page.locator("#panel a")).to_have_text(MARKUP[1:], ignore_case=True)
    page.goto(f"{url}#%3Cb%3Enothing")
    expect(page.locator("#panel")).to_contain_text("no such concept")
    assert page.locator("#panel img, #panel b").count() == 0
