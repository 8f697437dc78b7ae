import json

import pytest
from jsonschema import Draft202012Validator

from placegraph.concepts.events import Delete, Erase, Image, Photo, Stamp, Upload
from placegraph.events import parsing
from placegraph.events.parsing import InvalidEvent, parse_event
from placegraph.events.schema import json_schema
from support.events import row

NOW = 1_700_000_000
ARRIVAL = Stamp(NOW * 10**6, 2, 30, 4)


def parse(event, **options):
    line = event if isinstance(event, bytes) else json.dumps(event).encode()
    return parse_event(line, ARRIVAL, 3, **options)


def test_the_three_kinds():
    event = row(
        "ana", 42, ["Golden Gate", "bridge", 2004], image=" a.jpg", taken=[], other={"x": 1}
    )
    photo = Photo(37_800_000, -122_400_000, ("2004", "bridge", "goldengate"), (), "\t\tGolden Gate")
    assert parse(event) == Upload("ana", "42", ARRIVAL, photo, Image("a.jpg"))
    assert parse({"op": "delete", "id": "42", "user": 7, "lat": []}) == Delete("7", "42", ARRIVAL)
    assert parse({"op": "erase", "user": 10**30}) == Erase(str(10**30), ARRIVAL)


@pytest.mark.parametrize(
    "fields",
    [
        {"lat": None, "lon": None},
        {"lat": "", "lon": "NA"},
        {"lat": 0.0000004, "lon": -0.0000004},
        {"tags": None},
        {"tags": ["geo:lat=1", "?"]},
    ],
)
def test_no_position_or_no_tags_is_an_ordinary_retraction(fields):
    assert parse(row("ana") | fields).photo is None


def test_positions_are_rounded_to_microdegrees():
    photo = parse(row("ana", lat="-90", lon=180.0000004)).photo
    assert (photo.lat, photo.lon) == (-90_000_000, 180_000_000)
    assert parse(row("ana", lat=0, lon=0.000001)).photo.lon == 1


def test_the_first_m_distinct_categories_count():
    assert parse(row("ana", categories=[9, 9, 0, 999, 5])).photo.categories == (9, 0, 999)


@pytest.mark.parametrize(
    ("updated", "seconds"),
    [
        (None, NOW),
        (NOW - 5.5, NOW - 5.5),
        (str(NOW - 5), NOW - 5),
        ("2023-11-14T23:13:19+01:00", NOW - 1),
        ("2023-11-14 22:13:18z", NOW - 2),
        (0, 0),
        ((NOW - 5) * 1000 + 250, NOW - 4.75),
        (str((NOW - 5) * 10**6), NOW - 5),
        ((NOW - 5) * 10**9, NOW - 5),
        (NOW + 86_400, NOW),
    ],
)
def test_updated_sets_the_stamp_but_never_past_the_arrival(updated, seconds):
    assert parse(row("ana", updated=updated)).stamp[:4] == (seconds * 10**6, 2, 30, 4)


def test_as_of_dates_only_rows_without_a_date():
    assert parse(row("ana"), as_of=5).stamp.micros == 5
    assert parse(row("ana", updated=1), as_of=5).stamp.micros == 10**6


@pytest.mark.parametrize(
    ("event", "reason", "cause"),
    [
        (b"{", "json", "truncated"),
        (b'{"user": "\xe9"}', "json", "UTF-8"),
        (b"null", "field", "Expected `object`"),
        ({"id": 1}, "field", "`user`"),
        ({"user": "ana"}, "field", "`id` is missing"),
        (row(""), "field", "`user` is missing"),
        (row("ana", 1.2e17), "field", r"\$.id"),
        (row(True), "field", r"\$.user"),
        (row("ana", op="remove"), "field", "'remove'"),
        (row("ana") | {"tags": "a b"}, "field", r"\$.tags"),
        (row("ana", categories=[1000]), "field", "<= 999"),
        (row("ana", lat=90.000001), "position", "outside -90 to 90"),
        (row("ana", lon="nan"), "position", "not degrees"),
        (row("ana", lon=1e308), "position", "not degrees"),
        (row("ana", lon=None), "position", "only one"),
        (row("ana", updated="2020-01-01T00:00:00"), "time", "with a zone"),
        (row("ana", updated=NOW + 86_401), "time", "more than a day"),
        (row("a" * 513), "limit", "512 characters in `id` or `user`"),
        (row("ana", tags=map(str, range(257))), "limit", "256 tags"),
        (row("ana", tags=map(str, range(101))), "limit", "100 distinct tags"),
        (row("ana", tags=["\ufdfa" * 29]), "limit", "512 characters in a tag, once normalised"),
        (row("ana", tags=[c * 500 for c in "abcdefghi"]), "limit", "4,096 bytes"),
        (row("ana", tags=["a" * 513]), "limit", "512 characters in a tag"),
        (row("ana", image="a" * 8193), "limit", "8,192"),
        pytest.param(b'{"x":' + b"[" * 100_000, "limit", "64 levels", id="deep"),
        pytest.param(b" " * (parsing.MAX_EVENT_BYTES + 1), "limit", "16,777,216 bytes", id="huge"),
    ],
)
def test_a_rejection_names_its_cause(event, reason, cause):
    with pytest.raises(InvalidEvent, match=cause) as caught:
        parse(event)
    assert caught.value.reason == reason


def test_brackets_in_text_or_side_by_side_are_not_nesting():
    assert parse(row("ana", note='\\"' + "[" * 100, boxes=[[1]] * 100)).photo


@pytest.mark.parametrize(
    "event",
    [
        row("ana", image="a.jpg", updated=5, categories=[0, 999], other=[]),
        {"user": 1, "id": 2},
        {"op": "delete", "user": "ana", "id": "1", "lat": 500},
        {"op": "erase", "user": "ana"},
        {"op": "delete", "user": "ana"},
        {"op": "remove", "user": "ana", "id": 1},
        row("ana", None),
        row(""),
        row("a" * 513),
        row("ana", lat=91),
        row("ana", lon=None),
        row("ana", lat=None),
        row("ana", categories=[-1]),
        row("ana", tags=[None]),
        row("ana", tags=["a" * 513]),
        row("ana", tags=map(str, range(257))),
    ],
)
def test_the_schema_agrees_with_the_parser(event):
    schema = json.loads(json.dumps(json_schema()))
    Draft202012Validator.check_schema(schema)
    if Draft202012Validator(schema).is_valid(event):
        parse(event)
    else:
        with pytest.raises(InvalidEvent):
            parse(event)
