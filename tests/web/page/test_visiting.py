"""What a visitor does with a graph that stays as it is."""

import re
import time
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from placegraph.roads.findings import Finding, Findings
from placegraph.roads.verdict import Verdict
from support import events
from support.browser import (
    DESKTOP,
    IN_THE_PARK,
    PHONE,
    accessibility_faults,
    address,
    choose,
    expect_title,
    label,
    overlapping_labels,
    row,
    section,
    serve,
)
from support.park import PARK
from support.pictures import photo, with_position
from support.stores import live_photos
from support.waiting import until

MARKUP = "<img src=x onerror=alert(1)>"
WIDE = "W" * 60
CROWDED = {
    "Reed Festival": (14, 22),
    "Gull Island": (12, 22),
    "Tern Lodge": (9, 22),
    WIDE: (6, 22.02),
}
COFFEE_IN_ROME = with_position(photo("coffee.png"), 41.9056, 12.4815)


@pytest.fixture(scope="module")
def url(site, triton_server):
    (site.cli.folder / "rocket.jpg").write_bytes(photo())
    site.publish(
        *(events.row(f"<b>{user}", tags=[MARKUP], lat=10, lon=179.999) for user in range(5)),
        *(events.row(user, tags=["Zürich"], lat=47.37, lon=8.54) for user in "abcde"),
        *(
            events.row(f"{tag[:4]}{user}", tags=[tag], lat=-30, lon=lon)
            for tag, (users, lon) in CROWDED.items()
            for user in range(users)
        ),
        events.row("f", tags=["Zürich"], lat=47.37, lon=8.54, image="rocket.jpg"),
        events.row("driver", tags=["ford"], lat=45.7, lon=4.8, taken=int(time.time())),
    )
    (flooded,) = (one for one in live_photos(site.store) if one.record.tags == "ford")
    finding = Finding(Verdict(False, 0.9, "water covers the road"), 3600, "")
    Findings(site.store).put(flooded, finding, time.time())
    more = "--roads", "--pictures", "--image-root", site.cli.folder
    return serve(site.cli, "--triton-url", triton_server.address, *more).url


def test_the_map_names_regions_far_out_and_sights_close_and_the_panel_follows(page, url):
    page.goto(f"{url}#at=42.9,-122.1,5")
    expect(label(page, PARK)).to_be_visible()
    expect(label(page, "Otter Falls")).to_have_count(0)
    expect(label(page, "Portland")).to_have_count(1)
    assert overlapping_labels(page) == []

    page.goto(f"{url}#{IN_THE_PARK}")
    expect(label(page, "Otter Falls")).to_have_count(1)
    expect(label(page, PARK)).to_have_count(0)
    expect(page.locator("#panel .lead")).to_have_text(f"In {PARK}")
    expect(page.locator("#panel")).to_contain_text("km north-east of Shady Cove, Oregon, United")
    expect(section(page, "What people photograph")).to_contain_text("wildflowers")
    sizes = [
        label(page, name).evaluate("one => parseFloat(one.style.fontSize)")
        for name in ("Otter Falls", "Marmot Peak")
    ]
    assert sizes[0] > sizes[1]
    assert overlapping_labels(page) == []

    start = label(page, "Marmot Peak").bounding_box()
    page.mouse.move(start["x"] + 30, start["y"] + 10)
    page.mouse.down()
    page.mouse.move(start["x"] - 320, start["y"] + 10, steps=4)
    page.mouse.up()
    expect(row(page, "Otter Falls")).to_have_count(0)
    assert set(address(page)) == {"at"}  # the drag began on a label, and did not open it
    assert not any("api/concepts" in one for one in page.requested)


def test_on_a_phone_the_list_goes_by_people_and_its_first_rows_are_on_the_map(page, url):
    page.set_viewport_size(PHONE)
    page.goto(f"{url}#at=-30,22,12")
    places = section(page, "Places")
    expect(places.locator(".aside")).to_have_text(["12 people", "9 people", "6 people"])
    expect(section(page, "Festivals and events").locator("b")).to_have_text(["Reed Festival"])
    expect(label(page, "Gull Island")).to_be_in_viewport()
    assert overlapping_labels(page) == []
    places.locator(".row").last.click()
    expect(page.locator(".label.open")).to_have_text(re.compile("^W+…$", re.I))
    page.fill("#search", "gull")
    assert row(page, "Gull Island").bounding_box()["y"] < PHONE["height"] / 3  # above a keyboard


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_first_view_holds_the_whole_graph_and_a_reload_keeps_it(page, url, size):
    page.set_viewport_size(size)
    with page.expect_response("**/extent?") as extent, page.expect_request("**/window?*") as asked:
        page.goto(url)
    _, west, _, east = extent.value.json()["bounds"]
    shown = dict(parse_qsl(urlsplit(asked.value.url).query))
    assert float(shown["west"]) < west < east < float(shown["east"])
    assert float(shown["east"]) - float(shown["west"]) < 1.25 * (east - west)
    expect(page).to_have_url(re.compile(f",{shown['zoom']}$"))
    with page.expect_request("**/window?*") as again:
        page.reload()
    assert again.value.url.endswith(f"zoom={shown['zoom']}")


def test_a_concept_is_a_sentence_and_its_outline_has_its_own_name(page, url):
    page.goto(f"{url}#{IN_THE_PARK}")
    label(page, "Otter Falls").dblclick()
    expect_title(page, "Otter Falls")
    panel = page.locator("#panel")
    expect(panel.locator(".lead")).to_have_text(f"A waterfall in {PARK}.")
    expect(section(page, "Also written")).to_contain_text("Otter Fall")
    expect(page.locator(".label.open")).to_have_text("Otter Falls")
    expect(label(page, PARK)).to_have_count(0)
    expect(panel).not_to_contain_text(re.compile("looks like|locality", re.I))
    expect(page).to_have_url(re.compile(r",14$"))
    page.dblclick("#map", position={"x": 150, "y": 400})
    expect(page).to_have_url(re.compile(r"#concept=otterfalls&at=.*,15$"))
    page.wait_for_timeout(400)  # when a single click would have counted
    expect_title(page, "Otter Falls")

    page.get_by_role("button", name="How we know").click()
    expect(panel.locator("dl")).to_contain_text("otterfalls has the term falls")
    expect(panel.locator("table")).to_contain_text("of the 16 areas")
    panel.locator(".lead a").click()
    expect(section(page, "What lies in it").locator("b").first).to_have_text("Otter Falls")

    page.goto(f"{url}#wildflowers")  # as links used to be
    expect(panel).to_contain_text("Mostly photographed from June to July.")
    page.goto(f"{url}#concept=batteryspencer")
    expect(section(page, "What it looks like")).to_contain_text("It looks like bridge.")
    expect(panel.locator("img")).to_have_count(0)
    page.goto(f"{url}#concept=zürich")
    expect(panel.get_by_alt_text("A photo tagged Zürich")).to_be_visible()


def test_enter_opens_the_best_for_what_is_typed_however_late_the_results(page, url):
    page.goto(url)
    page.fill("#search", "Otter Flals")
    expect(row(page, "Otter Falls")).to_be_visible()
    expect_title(page, "“Otter Flals”")
    held = []
    page.route("**/api/search*", lambda route: held.append(route))
    page.fill("#search", "Zurich")
    page.press("#search", "Enter")
    expect(page.locator("#status")).to_have_text("Loading…")
    assert len(held) == 2
    for route in reversed(held):
        route.continue_()
    expect_title(page, "Zürich")


def test_back_forward_reload_and_a_link_each_give_the_whole_view(page, url):
    def seen(page, title):
        expect_title(page, title)
        return address(page), page.input_value("#search"), page.input_value("#time select")

    page.goto(f"{url}#{IN_THE_PARK}")
    steps = [("What is here", seen(page, "What is here"))]
    for title, act in [
        ("What is here", lambda: page.select_option("#time select", "June")),
        ("“peak”", lambda: page.locator("#search").press_sequentially("peak")),
        ("Marmot Peak", lambda: row(page, "Marmot Peak").click()),
        ("At this spot", lambda: page.click("#map", position={"x": 200, "y": 500})),
    ]:
        act()
        steps.append((title, seen(page, title)))
    assert set(address(page)) == {"spot", "month", "at"}
    pin = page.locator(".pin").bounding_box()
    page.reload()
    assert seen(page, "At this spot") == steps[-1][1]
    assert page.locator(".pin").bounding_box() == pytest.approx(pin, abs=2)
    for title, view in reversed(steps[:-1]):
        page.go_back()
        assert seen(page, title) == view
    expect(label(page, "Quillon Lodge")).to_be_visible()
    page.go_forward()
    page.go_forward()
    expect(page.locator("#panel b")).to_have_text(["Marmot Peak"])


def test_a_month_or_dates_pick_the_bursts_the_season_and_the_road_reports(page, url):
    page.goto(f"{url}#at=45.7,4.8,12")
    expect(section(page, "Road reports")).to_contain_text("Water covers the road")
    label(page, "Road looks blocked").click()
    expect_title(page, "At this spot")
    expect(section(page, "Road reports")).to_contain_text("no safety advice")
    page.goto(f"{url}#at=45.7,4.8,12&until=2020-01-01")
    expect_title(page, "What is here")
    expect(page.locator("body")).not_to_contain_text("Road")

    page.goto(f"{url}#{IN_THE_PARK}")
    page.select_option("#time select", "June")
    expect(section(page, "In season then")).to_contain_text("wildflowers")
    expect(page.locator("#panel")).not_to_contain_text("lanterns 8")

    page.select_option("#time select", "dates")
    page.get_by_label("From", exact=True).fill("2022-12-01")
    page.get_by_label("To", exact=True).fill("2022-12-09")
    happened = section(page, re.compile(r"What happened during 1\W+9 Dec 2022"))
    expect(happened).to_contain_text(re.compile(r"lanterns 8\W+10 Dec 2022", re.I))
    expect(page.locator("#panel")).not_to_contain_text("wildflowers")
    page.locator(".label.burst").click()
    expect(page.locator("#panel")).to_contain_text("14 people photographed it")
    page.reload()
    expect(page.get_by_label("To", exact=True)).to_have_value("2022-12-09")
    expect(page.locator(".outline.burst")).to_be_visible()


def test_a_photo_is_recognised_placed_kept_in_the_address_and_put_away(page, url):
    page.goto(url)
    choose(page, COFFEE_IN_ROME, f"{MARKUP}.jpg")
    panel = page.locator("#panel")
    expect(panel.locator(".lead")).to_contain_text("Caffè Greco")
    expect(row(page, "Caffè Greco")).to_contain_text(re.compile("Very likely|Likely"))
    expect(panel).to_contain_text(f"{MARKUP}.jpg")
    row(page, "Caffè Greco").click()
    expect_title(page, "Caffè Greco")
    page.go_back()
    page.reload()
    expect(panel.get_by_alt_text("Your photo")).to_be_visible()
    elsewhere = page.context.new_page()
    elsewhere.goto(first := page.url)
    expect_title(elsewhere, "A shared photo")
    expect(row(elsewhere, "Caffè Greco")).to_be_visible()
    elsewhere.close()

    page.goto(f"{url}#at=42.95,-122.17,12")
    choose(page, photo("chelsea.png"))
    expect(panel).to_contain_text("Where was it taken?")
    page.get_by_role("button", name="Place it").press("Enter")
    expect(panel.locator(".lead")).to_contain_text(f"Otter Falls, a waterfall in {PARK}")
    page.click("#map", position={"x": 40, "y": 200})
    expect(panel.locator(".lead")).not_to_contain_text("Otter Falls")
    expect_title(page, "Your photo")
    label(page, "Otter Falls").click()
    expect(panel.locator(".lead")).to_contain_text("Otter Falls")
    expect_title(page, "Your photo")
    page.get_by_role("button", name="Put the photo away").click()
    expect_title(page, "What is here")
    expect(page.locator(".pin")).to_have_count(0)
    page.goto(first)
    expect(panel.get_by_alt_text("Your photo")).to_be_visible()
    assert sum(one.endswith("recognize?") for one in page.requested) == 2


def test_far_from_everything_nothing_is_named(page, url):
    page.goto(f"{url}#spot=-45,-30")
    expect(page.locator("#panel .lead")).to_have_text("No named place is known here.")
    expect(page.locator("#panel a")).to_have_count(0)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="show the whole map").click()
    expect(row(page, PARK)).to_be_visible()


def test_a_refused_file_is_told_once_in_plain_words(page, url):
    page.goto(f"{url}#{IN_THE_PARK}")
    for spoilt in (photo()[:3000], b""):
        choose(page, spoilt)
        expect(page.locator("#notice p")).to_have_text(re.compile("^That file could not be read"))
        page.click("#map", position={"x": 200, "y": 500})
        expect(page.locator("#notice")).to_be_empty()
        expect_title(page, "At this spot")


def test_odd_addresses_and_users_markup_do_no_harm(page, url):
    page.goto(f"{url}#at=10,-179.99,11")  # across the antimeridian from it
    page.locator("#map").get_by_text("img src").click()
    expect(page.locator("#title")).to_have_text(MARKUP[1:], ignore_case=True)
    expect(page.locator(".outline")).to_be_in_viewport()
    for odd, title in [
        ("concept=%3Cb%3Enothing", "Not found"),
        ("at=NaN,9e9,x&month=13&spot=91,0&since=2023-02-30&until=9999-12-31", "What is here"),
        ("concept=..", "Not found"),
        (f"q={MARKUP}", f"“{MARKUP}”"),
        ("%E0%A4%A", "Not found"),
        ("since=0001-01-01&until=9999-12-31&at=90,180,24", "What is here"),
        ("looks=99999&photo=ab", "Not found"),
        ("burst=none", "Not found"),
    ]:
        page.goto(f"{url}#{odd}")
        expect_title(page, title)
        expect(page.locator("#panel")).not_to_contain_text(re.compile(r"\b4\d\d\b|Error|undefined"))
        assert page.locator("#panel img").count() == 0


def test_the_base_map_has_inland_water_and_its_routes_refuse_nonsense(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        crater_lake, sahara = (client.get(f"base/9/{at}.svg").text for at in ("82/188", "270/222"))
        assert [one.count('fill="#c9dfea"') for one in (crater_lake, sahara)] == [2, 1]
        assert client.get("base/2/4/0.svg").status_code == 404
        assert client.get("api/map").status_code == 404
        for path in ("base/towns", "api/view/window"):
            for south, zoom in [(2, 3), ("nan", 3), (0, 99)]:
                window = {"south": south, "west": 0, "north": 1, "east": 1, "zoom": zoom}
                assert client.get(path, params=window).status_code == 422


def test_the_pages_files_are_packed_and_a_browser_asks_before_it_uses_its_copy(url):
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        packed = client.get("page/main.js")
        plain = client.get("page/main.js", headers={"Accept-Encoding": "identity"})
        assert packed.text == plain.text
        assert [one.headers.get("Content-Encoding") for one in (packed, plain)] == ["gzip", None]
        assert packed.headers["Cache-Control"] == "no-cache"
        kept = {"If-None-Match": packed.headers["ETag"]}
        names = ("main.js", "map.js", "%2e%2e/app.py")
        assert [client.get(f"page/{n}", headers=kept).status_code for n in names] == [304, 200, 404]


def test_the_keyboard_alone_moves_the_map_picks_a_spot_and_opens_a_label(page, url):
    def tab_to(target, key="Tab"):
        for _ in range(40):
            if target.evaluate("one => one === document.activeElement"):
                return
            page.keyboard.press(key)
        raise AssertionError(f"{target} takes no focus")

    page.goto(f"{url}#at=42.95,-122.1975,12")
    expect(label(page, "Otter Falls")).to_be_visible()
    tab_to(page.locator("#map"))
    expect(page.locator("#keys")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile(r"-122\.1(7|69)"))
    page.keyboard.press("Enter")
    expect(page.locator("#panel .lead")).to_contain_text("Otter Falls")
    tab_to(label(page, "Quillon Lodge"))
    page.keyboard.press("Enter")
    expect_title(page, "Quillon Lodge")
    expect(page.locator("#title")).to_be_focused()
    page.keyboard.press("Escape")
    expect_title(page, "What is here")


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_each_panel_is_accessible_and_begins_on_the_screen(page, url, size):
    def check(title, *on_screen):
        expect_title(page, title)
        for one in (page.locator("#title"), page.locator("#search"), *on_screen):
            expect(one).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert page.locator("#side").evaluate("one => one.scrollWidth === one.clientWidth")
        assert accessibility_faults(page) == []
        until(lambda: overlapping_labels(page) == [])

    page.set_viewport_size(size)
    page.goto(f"{url}#at=42.91,-122.1,11&since=2022-01-01&until=2999-01-01")
    check("What is here", label(page, "Marmot Peak"), page.get_by_label("To", exact=True))
    page.goto(f"{url}#concept=batteryspencer&evidence=1")
    check("Battery Spencer", page.locator("#panel .lead"), page.locator(".label.open"))
    page.fill("#search", "falls")
    check("“falls”", row(page, "Otter Falls"))
    choose(page, COFFEE_IN_ROME)
    check("Your photo", page.locator("#panel .lead"), page.locator("#panel .row").first)
