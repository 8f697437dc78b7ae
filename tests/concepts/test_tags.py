import json
from pathlib import Path

import pytest

from placegraph.concepts.tags import normalize_tag, normalize_tags

VECTORS = json.loads((Path(__file__).parents[2] / "docs/tag-vectors.json").read_text())


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["text"])
def test_the_published_vectors(vector):
    assert (normalize_tag(vector["text"]) or None) == vector["tag"]


def test_repeats_and_empties_are_dropped():
    assert normalize_tags(["b", "Golden Gate", "#GoldenGate", "?", "B"]) == ("b", "goldengate")


def test_it_is_applied_only_once():
    assert normalize_tag("e \u0301") == "e\u0301"


CONTACTS = """
    Jane.Doe@Example.com | <jane+flickr@mail.example.museum> | ©jane@example.de all rights
    josé@correo.españa.es | 张三@例子。中国 | jane @ example.com | jane(at)example.de | MAILTO:jane
    ＪＡＮＥ﹫ＥＸＡＭＰＬＥ．ＣＯＭ | 123456@qq.com | #jane_@example.io
    +491701234567 | +33 6 12 34 56 78 | +49 (0)30 / 123 456 | 0049-170-1234567 | 0170/1234567
    06.12.34.56.78 | 415.555.0199 | 1-800-555-0199 | 4155550199 | 201-203-1512 | 612 345 678
    (02) 9123 4567 | +45 20123456 | Tel. 5550199 | whatsapp:+5511912345678 | call4155550199
    for sale 020 7946 0958 evenings | 電話09012345678 | ＋８１　９０ー１２３４ー５６７８
    ٠١٠١٢٣٤٥٦٧٨
    \u202a+1\xa0(415)\xa0555\u20110199\u202c | 030 123456 / 0170 1234567 | 2012-03-15 0170 1234567
"""  # noqa: RUF001
OTHERS = """
    @jane.doe | photo by @jane.doe | sunset @ st.ives | 50mm@f1.8 | 12345678@N00 | example.com
    2012 | 20120315 | 15.03.2012 | 03/15/2012 | 2012-03-15T18:30:00+01:00 | 15.03.2012 18.30
    20120315_183000 | 20120315-183000 | 20120315183000 | 2012-03-15 - 2012-03-18 | 15-18.03.2012
    2010-2011 | 2009 2010 2011 | 2012/13 | SW1A 1AA | 10115 | 100-0001 | 01310-100 | 747-400
    EF 70-200mm f/2.8 | 18-200 3.5-5.6 | 1/250 | 1920x1080 | IMG_1234 | DSC0123456789 | BWV 1007
    37.819929 -122.478255 | gmt+2 | 1+1 | call 911 | hotel 1234567 | iphone 4 | mobile 2012-03-15
"""


def listed(text):
    return [one.strip() for line in text.strip().split("\n") for one in line.split("|")]


def test_an_address_or_a_phone_number_is_no_tag():
    assert [text for text in listed(CONTACTS) if normalize_tag(text)] == []


def test_what_only_resembles_one_stays():
    assert [text for text in listed(OTHERS) if not normalize_tag(text)] == []
