"""What is in doubt, or is not read, is refused with its cause and remedy."""

import pickle

import pytest

from placegraph.concepts.errors import PlacegraphError
from support.rows import BASE, lines, table, tagged


def test_spaces_in_rows_that_are_joined_are_in_doubt(read):
    text = "id,user,lat,lon,tags\n1,a,1,2,half dome\n1,a,1,2,sky\n"
    assert "--tag-separator" in read(text, repeats="join")[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"lat": -1, "lat_ref": "N", "lon": 2}, "its hemisphere is 'N'"),
        ({"lat": "1 deg 2' 3\"", "lon": 2}, "--column lat_ref="),
        ({"lat": "1 61 3 N", "lon": 2}, "not degrees"),
        ({"lat": 37819900, "lon": 2}, "e6(NAME)"),
        ({"id": "1.3870000000000001E18"}, "rounded"),
        ({"id": "7.31E+09"}, "rounded"),
        ({"lat_sign": -1}, "not N, S, E or W"),
        ({"tags": "[object Object],[object Object]"}, "export the words"),
        ({"tags": "System.String[]"}, "export the words"),
        ({"tags": "['a', 'b', ...]"}, "export the words"),
        ({"tags": "sky:0.91,rock:0.6"}, "export the words"),
        ({"tags": "[('sky', 0.9)]"}, "$.tags[0]"),
        ({"tags": "[{'word': 'x'}]"}, "tags[].NAME"),
        ({"tags": "{'x': 0.9, 'y': 0.1}"}, "$.tags"),
    ],
)
def test_a_row_in_doubt_is_rejected(read, row, cause):
    assert cause in read(table(BASE | {"lat": 1, "lon": 2, "tags": "x"} | row))[0]


@pytest.mark.parametrize(
    ("content", "cause", "remedy"),
    [
        (tagged("Half Dome", "El Capitan"), "--tag-separator none", {"tag_separator": "none"}),
        (tagged("half dome / sky", "a/b"), "--tag-separator '/'", {"tag_separator": "/"}),
        (tagged("half dome  sky"), "--tag-separator '  '", {"tag_separator": "  "}),
        (tagged("halfdome\u30fb空"), "--tag-separator '\u30fb'", {"tag_separator": "\u30fb"}),
        (
            table(BASE | {"lat": 1, "size": "S", "lon": 2, "tags": "halfdome"}),
            "--column lat_ref=.",
            {"columns": {"lat_ref": ""}},
        ),
        (
            table(*(BASE | {"lat": n, "lon": 2, "tag": "halfdome"} for n in range(3))),
            "--column id=NAME",
            {"columns": {"id": "lat"}},
        ),
        (
            lines(
                *(
                    BASE | {"id": 10**18 + n * 10**4, "lat": 1, "lon": 2, "tags": "halfdome"}
                    for n in range(10)
                )
            ),
            "rounded them to 15 digits",
            {"repeats": "replace"},
        ),
        (
            "id,user,lat,lon,tags\n1,a,1,2,half dome\n1,a,1,2,sky\n1,a,1,2,rock\n2,a,1,2,\n",
            "--repeats join",
            {"repeats": "join", "tag_separator": "none"},
        ),
        (tagged("halfdome+sky+rock"), "--tag-separator '+'", {"tag_separator": "+"}),
        (
            tagged("halfdome", *"abc")
            .replace("\n1", "\n0")
            .replace("\n2", "\n0")
            .replace("\n3", "\n0"),
            "--repeats join",
            {"repeats": "join"},
        ),
        (
            table(BASE | {"location": "1.5, 2.5", "tags": "halfdome"}),
            "--column 'lat=location[0]'",
            {"columns": {"lat": "location[0]", "lon": "location[1]"}},
        ),
        (
            table(BASE | {"lat": 1, "lon": 2, "tags": "x", "Tags": "halfdome"}),
            "--column tags=",
            {"columns": {"tags": "Tags"}},
        ),
        (
            lines(BASE | {"lat": 1, "lon": 2, "a": {"b": ["halfdome"]}}) * 10,
            "--column tags=",
            {"columns": {"tags": "a.b"}},
        ),
    ],
    ids=range(13),
)
def test_a_file_in_doubt_is_refused_with_the_flag_that_settles_it(read, content, cause, remedy):
    with pytest.raises(PlacegraphError) as refusal:
        read(content)
    assert cause in str(refusal.value)
    assert "halfdome" in read(content, **remedy)[0].photo.tags


def test_a_path_that_leads_nowhere_refuses_the_file(read):
    with pytest.raises(PlacegraphError, match="no column for tags"):
        read(lines(BASE | {"lat": 1, "lon": 2, "a": [{"b": "x"}]}), columns={"tags": "a[].c"})


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('<?xml version="1.0"?>\n<rsp a="1, 2">', "XML"),
        ('<?xml version="1.0"?>\n<kml>', "KML"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        ('jsonFlickrApi({"photos": {}})', "JSONP"),
        (b"SQLite format 3\0", "SQLite"),
        (b"Obj\x01\x04\x16avro.schema", "Avro"),
        (pickle.dumps([BASE]), "pickle"),
    ],
)
def test_a_format_that_is_not_read_is_named(read, content, name):
    with pytest.raises(PlacegraphError, match=f"{name}.*not read"):
        read(content)
