"""The parts that need no network: words, boxes, the index, the scope and the backlog."""

import codecs
import gzip
from datetime import date

import pytest

from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.tags import normalize_tag, normalize_tags
from placegraph.concepts.time.bursts import Burst
from placegraph.concepts.time.days import DAY_SECONDS, day_of
from placegraph.roads.backlog import Backlog, Fetched
from placegraph.roads.index import check_index, read_index
from placegraph.roads.photos.boxes import Box, by_shapes
from placegraph.roads.scope import Scope
from placegraph.roads.words.floods import is_flood_word
from placegraph.roads.words.rules import judge_words
from placegraph.state.photos.records import Live
from support.events import stamp


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("Mill Road is closed at the river", "not passable"),
        ("I-45 SHUT in both directions!", "not passable"),
        ("The ford isn't passable", "not passable"),
        ("Passable only for trucks", "not passable"),
        ("The bridge will reopen on Monday", "not passable"),
        ("Straße gesperrt", "not passable"),
        ("Route barrée à Nemours", "not passable"),
        ("Turn around #RoadClosed", "not passable"),
        ("High water on Elm Street, but passable", "passable"),
        ("Earlier closure on Hwy 6. Re-opened now", "passable"),
        ("The bridge is open", "passable"),
        ("Our street is flooded", "unsure"),
        ("Is Mill Road closed?", None),
        ("If the road is closed, go home", None),
        ("The school is closed", None),
        ("The shelter is open https://example.org/road-closed", None),
        ("", None),
    ],
)
def test_what_a_text_says(text, status):
    verdict = judge_words((), text)
    assert (verdict and verdict.status) == status


@pytest.mark.parametrize(
    ("tags", "status"),
    [
        (["Road Closed"], "not passable"),
        (["mainstreetclosed"], "not passable"),
        (["i10closed"], "not passable"),
        (["not passable"], "not passable"),
        (["bridge reopened"], "passable"),
        (["closed", "street"], "unsure"),
        (["openroad", "street"], None),
        (["forestclosed", "abroad", "closed"], None),
    ],
)
def test_what_tags_say(tags, status):
    verdict = judge_words(normalize_tags(tags), "")
    assert (verdict and verdict.status) == status


def test_flood_words_in_several_languages_and_their_namesakes():
    floods = ["#YYCflood", "Hochwasser2021", "Überschwemmung", "inondations", "crue2016", "洪水"]
    others = ["floodlights", "floodlit", "Mötley Crüe", "motleycrue", "bahamas", "flute", "river"]
    assert [text for text in floods + others if is_flood_word(normalize_tag(text))] == floods


def box(label, aspect, score=0.95, left=0.2):
    return Box(label, score, left, 0.2, 0.8, 0.8, aspect)


@pytest.mark.parametrize(
    ("boxes", "passable"),
    [
        ([box("boat", 0.5), box("person", 3.5)], False),
        ([box("person", 1.36)], False),
        ([box("person", 1.38)], None),
        ([box("person", 2.97)], None),
        ([box("person", 2.99)], True),
        ([box("person", 1), box("person", 3)], None),  # by their mean
        ([box("car", 0.29)], False),
        ([box("car", 0.31)], None),
        ([box("boat", 0.5, score=0.89)], None),
        ([box("person", 1, left=0)], None),
        ([box("dog", 0.1)], None),
    ],
)
def test_the_papers_rules_on_boxes(boxes, passable):
    call = by_shapes(boxes)
    assert (call and call.passable) == passable


LINES = [
    '{"image": "a.jpg", "evidence": true, "passable": true}',
    '{"image": "b.jpg", "evidence": true, "passable": false, "group": 7}',
    '{"image": "c.jpg", "evidence": false, "passable": NaN}',
]


@pytest.mark.parametrize(
    "data",
    [
        codecs.BOM_UTF8 + "\r\n\r\n".join(LINES).encode(),
        "\n".join(LINES).encode("utf-16"),
        gzip.compress("\n".join(LINES * 2).encode()),
    ],
)
def test_an_index_as_people_save_it(data, tmp_path):
    (index := tmp_path / "index.jsonl").write_bytes(data)
    assert [(row.image.reference, row.passable) for row in read_index(index)] == [
        (str(tmp_path / name), passable)
        for name, passable in (("a.jpg", True), ("b.jpg", False), ("c.jpg", None))
    ]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([""], "is empty"),
        ([LINES[0], "", "image,evidence"], r"index.jsonl:3: .*should be like"),
        (['{"image": "a.jpg"}'], "missing required field `evidence`"),
        (['{"image": "a.jpg", "evidence": true}'], "`passable` must be true or false"),
        ([LINES[0], LINES[1].replace("b.", "a.")], r":2: .*:1 gives this image other labels"),
        (LINES[:1], "No photo has `evidence` false or `passable` false"),
        (LINES, r":2: there is no file .*b.jpg.* 2 of 3"),
    ],
)
def test_a_bad_index_is_refused_with_its_cause(lines, message, tmp_path):
    (tmp_path / "a.jpg").touch()
    (index := tmp_path / "index.jsonl").write_text("\n".join(lines))
    with pytest.raises(PlacegraphError, match=message):
        check_index(read_index(index))


def test_the_scope_is_recent_uploads_in_a_flood_or_with_a_flood_tag():
    today = date(2021, 7, 15)
    now = day_of(today) * DAY_SECONDS + 50_000

    def covers(lat, tags="cat", age=0):
        record = Live(stamp(), lat, 7_000_000, tags, day=day_of(today), time=now - age)
        return scope.covers(record, now)

    bursts = [
        Burst(("ahr", "hochwasser"), today, today, 50, 7, 10, 9, 20),
        Burst(("regatta",), today, today, 52, 7, 10, 9, 20),
        Burst(("flood",), date(2021, 6, 1), date(2021, 6, 2), 54, 7, 10, 9, 20),
    ]
    scope = Scope(frozenset({"harvey"}), 3600).with_bursts(bursts, now)
    assert [covers(lat * 1_000_000, "flood") for lat in (50, 51, 52, 54)] == [True] + [False] * 3
    assert [covers(50_000_000, age=age) for age in (3599, 3600)] == [True, False]
    assert covers(1, "cat harvey")
    # The burst's edge runs through this cell, at 50.1349 degrees.
    assert [covers(lat) for lat in (50_134_000, 50_134_999, 50_135_000)] == [True, True, False]


def test_users_take_turns_in_a_backlog_that_is_bounded():
    backlog, image = Backlog(most_uploads=4, most_bytes=15), Fetched("url", bytes(10))
    for key in ["a1", "a2", "a3", "a3", "b1", "c1"]:
        backlog.add(tuple(key), image)
    assert backlog.pop(lambda key: key[0] == "c") is None
    popped = [backlog.pop(lambda _: True) for _ in range(len(backlog))]
    assert [("".join(key), kept) for key, kept in popped] == [
        ("a3", None),
        ("b1", None),
        ("a2", None),
        ("a1", image),
    ]
    backlog.add(("c", "1"), image)
    assert backlog.pop(lambda _: True) == (("c", "1"), image)
