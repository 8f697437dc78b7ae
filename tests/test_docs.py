"""Links into and within the manual lead somewhere."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MENTION = re.compile(r"docs/[\w-]+\.md(?:#[\w-]+)?")


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page)
    titles = (found[at + 1].content for at, one in enumerate(found) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (one.attrGet("href") or one.attrGet("src") for one in inline)
    return [target for target in targets if target and "://" not in target]


def resolves(link, start):
    name, _, anchor = link.partition("#")
    target = start.parent / name if name else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_resolve(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_what_the_code_and_the_alerts_point_to_exists():
    folders = [ROOT / "deploy", *(marker.parent for marker in ROOT.glob("*/__init__.py"))]
    kinds = {".py", ".js", ".yml", ".yaml", ".conf"}
    files = (file for folder in folders for file in folder.rglob("*") if file.suffix in kinds)
    named = {link for file in files for link in MENTION.findall(file.read_text(encoding="utf-8"))}
    assert "docs/monitoring.md#placegraphnoworker" in named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []


def test_a_missing_page_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A photo's `time`\n\n| a |\n|---|\n| [1](#a-photos-time) [2](#no) ![3](no.png) |"
    )
    assert [resolves(link, page) for link in links(page)] == [True, False, False]
