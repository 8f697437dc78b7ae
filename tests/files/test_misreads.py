"""Kinds of file that could be misread. Each is read rightly, or refused with a remedy."""

import csv
import io
import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from placegraph.concepts.errors import PlacegraphError
from support.reading import read_events

SANTIAGO = (-33.4425, -70.655)
POINT = shapely.Point(SANTIAGO[::-1])
TAGS = ("cerro", "sancristóbal")
BASE = {"id": 1, "user": "ana"}


def table(*rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def as_events(row):
    """In the contract's words as far as they go, so that it looks like an event."""
    return lines(row | {"user": "ana", "tags": ["x"]})


def tagged(*cells, name="tags"):
    return table(
        *({"id": n, "user": "a", "lat": 1, "lon": 2, name: c} for n, c in enumerate(cells))
    )


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_events(tmp_path / "file", **reading)

    return read


@pytest.mark.parametrize("write", [table, lines, as_events])
@pytest.mark.parametrize(
    "position",
    [
        {"Lat (deg)": -33, "Lat (min)": "26,55", "Lon (deg)": -70, "Lon (min)": "39,3"},
        {"lat": "\N{EN DASH}33.4425", "lat_deg": 33, "lat_min": 26, "lon": -70.655},
        {"ok": "N", "lat": 33.4425, "a": "Southern", "lon": 70.655, "b": "Western", "big": "N"},
        {"lat": 33.4425, "lat_ref": "S", "lon": 70.655, "lon_ref": "W"},
        {"lat": -33.4425, "LatHemisphere": "South", "lon": -70.655, "LonHemisphere": "West"},
        {"lat": 33.4425, "a": "s", "lon": 70.655, "b": "w"},
        {"lat": 33.4425, "lon": 70.655, "up": "S", "across": "W"},
        {"lat": -33.4425, "lon": 70.655, "size": "M", "Long_E_W": "W"},
        {"lat": -33, "lat_min": 26, "lat_sec": 33, "lon": -70, "lon_min": 39.3},
        {"lat": -33.4425, "lat_min": 26, "lat_max": 33, "lon": -70.655},
        {"lat_deg": -33.0, "lat_m": 26.55, "long_deg": -70.0, "lon_m": 39.0, "lon_s": 18.0},
        {"lat": 33.4425, "lon": 70.655, "hemisphere": "SW"},
        {"lat": -33.4425, "is_public": "N", "lon": -70.655},
        {"GPS:GPSLatitude": "(33.0, 26.0, 33.0)", "GPS:GPSLatitudeRef": "S", "lon": "70-39-18W"},
        {"lat": "33d 26m 33s S", "lon": "70\u02da39'18\"W"},
        {"geom": "\\x" + POINT.wkb_hex},
        {"Latitude (°S)": 33.4425, "Longitude (deg W)": 70.655},
        {"lat": "33°26'33\"S", "lon": "70°39\u203218\u2033W"},
        {"lat": "S 33 26 33", "lon": "W070:39:18.0"},
        {"lat": "33,26.55S", "lon": "70,39,18W"},
        {"lat": "-33° 26,55'", "lon": "\N{MINUS SIGN}70° 39.3'"},
        {"lat": "33 deg 26' 33\"", "ns": "S", "lon": "70 deg 39' 18\"", "ew": "W"},
        {"latitudeE7": -334425000, "longitudeE7": -706550000},
        {"lat_e6": "-33442500", "lng_e6": "-70655000"},
        {"WKT": "POINT (-70.655 -33.4425)"},
        {"geom": "SRID=4326;Point Z(-70.655 -33.4425 600)"},
        {"the_geom": shapely.to_wkb(shapely.set_srid(POINT, 4326), True, include_srid=True)},
        {"geometry": shapely.to_geojson(POINT)},
        {"coordinates": POINT.__geo_interface__},
        {"GPSPosition": "33 deg 26' 33.00\" S, 70 deg 39' 18.00\" W"},
        {"latlng": "(-33.4425, -70.655)"},
        {"lon_lat": [-70.655, -33.4425]},
    ],
    ids=str,
)
def test_a_position_as_it_is_written(read, write, position):
    (event,) = read(write({"photo": 0, "id": 1, "owner": "ana", **position, "tags": "x"}))
    assert event.photo.degrees == SANTIAGO


def test_geoparquet(tmp_path):
    pq.write_table(
        pa.Table.from_pylist([BASE | {"geometry": POINT.wkb, "tags": "x"}]), tmp_path / "f"
    )
    assert read_events(tmp_path / "f")[0].photo.degrees == SANTIAGO


@pytest.mark.parametrize("write", [table, lines])
@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({"at": [-70.655, -33.4425]}, {"lat": "at[1]", "lon": "at[0]"}),
        ({"at": "-33.4425 -70.655"}, {"lat": "at[0]", "lon": "at[-1]"}),
        ({"at": [{"n": -33.4425, "e": -70.655}]}, {"lat": "at[0].n", "lon": "at[0].e"}),
        ({"at": POINT.wkt}, {"lat": "at", "lon": "at"}),
        ({"y": -33442500, "x": -70655000}, {"lat": "e6(y)", "lon": "e6(x)"}),
        ({"lat": 33.4425, "lon": 70.655}, {"lat_ref": "'S'", "lon_ref": "'W'"}),
        ({"a": [1, 2], "a[0]": -33.4425, "A[1]": -70.655}, {"lat": "a[0]", "lon": "a[1]"}),
        ({"Y": 5, "y": -33.4425, "x": -70.655}, {"lat": "y", "lon": "x"}),
    ],
    ids=str,
)
def test_a_column_is_an_exact_name_and_else_a_path(read, write, fields, columns):
    labels = {"labels": [{"word": "San Cristóbal", "by": "user"}, {"word": "sky", "by": "bot"}]}
    tags = {"tags": "labels[?by=='user'].word"}
    (event,) = read(write(BASE | fields | labels), columns=columns | tags)
    assert (event.photo.degrees, event.photo.tags) == (SANTIAGO, ("sancristóbal",))


def test_one_number_beyond_90_settles_the_order_of_all_pairs(read):
    rows = [BASE | {"id": n, "position": p, "tags": "x"} for n, p in enumerate(["2,48", "139,35"])]
    assert [event.photo.degrees for event in read(table(*rows))] == [(48, 2), (35, 139)]


@pytest.mark.parametrize(
    "cell",
    [
        "[np.str_('San Cristóbal'), np.str_('cerro')]",
        "[Row(tag='San Cristóbal'), Row(tag='cerro')]",
        "[b'cerro', 'San Cristóbal']",
        "ArrayBuffer(San Cristóbal, cerro)",
        "cerro, San Cristóbal #cerro",
        "San Cristóbal\u3001cerro",
        "San Cristóbal\uff1bcerro",
        "San Cristóbal \u2022 cerro",
        "#San Cristóbal, #cerro",
        "\uff03SanCristóbal\uff03cerro",
        "[u'San Crist\\xf3bal', u'cerro']",
        "[u'San Crist\\xf3bal' u'cerro']",
        "('San Cristóbal', 'cerro')",
        "{'San Cristóbal', 'cerro'}",
        "array(['San Cristóbal', 'cerro'], dtype=object)",
        "ARRAY['San Cristóbal','cerro']",
        "WrappedArray(San Cristóbal, cerro)",
        "[sancristóbal cerro]",
        "[San Cristóbal][cerro]",
        "'San Cristóbal' cerro",
        "San Crist&oacute;bal,cerro",
        'a:2:{i:0;s:14:"San Cristóbal";i:1;s:5:"cerro";}',
        'list("San Cristóbal", NA, "cerro")',
        '"San, Cristóbal", cerro',
        '[{"name": "San Cristóbal"}, {"name": "cerro"}]',
        "{'tag': [{'raw': 'San Cristóbal'}, {'raw': 'cerro'}]}",
    ],
)
def test_a_cell_of_tags_as_it_is_written(read, cell):
    assert read(tagged(cell))[0].photo.tags == TAGS


def test_no_tags_in_their_many_spellings(read):
    cells = ["[]", "{}", "set()", "character(0)", "list()", "c()", "NULL", "<NA>", "nan", "None"]
    assert [event.photo for event in read(tagged(*cells))] == [None] * len(cells)


def test_a_cell_with_another_mark_than_the_rest_is_not_glued(read):
    assert read(tagged("a,b", "c,d", "San Cristóbal; cerro"))[-1].photo.tags == TAGS
    assert read(tagged(*["a b"] * 4, "sancristóbal cerro, cerro"))[-1].photo.tags == TAGS


def test_a_species_is_one_tag(read):
    (event,) = read(tagged("Vultur gryphus Linnaeus, 1758", name="scientificName"))
    assert event.photo.tags == ("vulturgryphuslinnaeus1758",)


def test_tags_in_numbered_columns(read):
    row = BASE | {"lat": 1, "lon": 2, "Tag 1": "San Cristóbal", "Tag 2": "cerro", "Tag 3": "NA"}
    assert read(table(row))[0].photo.tags == TAGS


@pytest.mark.parametrize("columns", [{}, {"lat": "Latitude (deg)"}])
def test_inaturalist_has_commas_between_tags_and_obscures_some_positions(read, columns):
    row = {"user_id": 1, "Latitude (deg)": 1, "longitude": 2, "tag_list": "city nature"}
    rows = [row | {"id": is_so, "coordinates_obscured": is_so} for is_so in ("true", "1", "false")]
    *obscured, known = (event.photo for event in read(table(*rows), columns=columns))
    assert (obscured, known.degrees, known.tags) == ([None, None], (1, 2), ("citynature",))


@pytest.mark.parametrize("write", [table, lines])
def test_a_column_that_turns_south_after_the_first_rows_is_not_passed_over(read, write):
    row = BASE | {"lat": 1, "lon": 2, "tags": ["x"]}
    content = write(*(row | {"id": n, "half": "NS"[n == 1200]} for n in range(1201)))
    *north, south = read(content)
    assert {event.photo.degrees for event in north} == {(1, 2)}
    assert "--column lat_ref='half'" in south
    assert read(content, columns={"lat_ref": "half"})[-1].photo.degrees == (-1, 2)
    assert read(content, columns={"lat_ref": ""})[-1].photo.degrees == (1, 2)


def test_a_remark_in_a_heading_is_no_hemisphere(read):
    row = BASE | {"Lat (negative is south)": 1, "Lon (+E -W)": 2, "tags": "x"}
    assert read(table(row))[0].photo.degrees == (1, 2)


def test_a_features_geometry_wins_over_its_properties(read):
    properties = BASE | {"coordinates": "120, 2", "tags": ["x"]}
    feature = {"type": "Feature", "geometry": POINT.__geo_interface__, "properties": properties}
    assert read(lines(feature))[0].photo.degrees == SANTIAGO


def test_words_with_capitals_are_tags_where_some_cells_have_many(read):
    events = read(tagged("Paris Seine", "Lyon Rhone Night", "Nice Sea Sun Sand Sky Boat"))
    assert events[0].photo.tags == ("paris", "seine")


def test_r_writes_a_list_of_one_tag_as_plain_text(read):
    assert read(tagged("half dome", 'c("a", "b")'))[0].photo.tags == ("halfdome",)


def test_spaces_in_rows_that_are_joined_are_in_doubt(read):
    text = "id,user,lat,lon,tags\n1,a,1,2,half dome\n1,a,1,2,sky\n"
    assert "--tag-separator" in read(text, repeats="join")[0]


def test_mongoexport(read):
    row = {"_id": {"$oid": "5f1d"}, "user": {"$numberLong": "3"}, "tags": ["x"], "image": "a.jpg"}
    position = {"lat": {"$numberDecimal": "-33.4425"}, "lon": {"$numberDouble": "-70.655"}}
    (event,) = read(lines(row | position | {"taken": {"$date": {"$numberLong": "1600000000000"}}}))
    assert (event.id, event.user, event.time) == ("5f1d", "3", 1_600_000_000)
    assert event.photo.degrees == SANTIAGO


@pytest.mark.parametrize("listed", [False, True])
def test_flickrs_own_export_has_millionths_of_a_degree(read, listed):
    geo = {"latitude": "51477", "longitude": "-15"}
    photo = {"id": "1", "photopage": "", "geo": [geo] if listed else geo, "tags": [{"tag": "x"}]}
    assert read(json.dumps(photo, indent=1), user="ana")[0].photo.degrees == (0.051477, -0.000015)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1.2345678E7", "12345678"),
        ("8.0319187E8", "803191870"),
        ("12e5", "12e5"),
        ("007", "007"),
        ('"42,0"', "42"),
    ],
)
def test_an_id_that_is_exact_is_kept(read, written, meant):
    assert read(f"id,user,lat,lon,tags\n{written},a,1,2,x\n")[0].id == meant


def test_a_row_for_each_tag(read):
    rows = [(1, "San Cristóbal"), (1, "cerro"), (2, "x"), (1, "late")]
    text = "id,user,lat,lon,tag\n" + "".join(f"{n},a,1,2,{tag}\n" for n, tag in rows)
    first, second, late = read(text)
    assert (first.photo.tags, second.id) == (TAGS, "2")
    assert "sort the file by id" in late
    assert [e.photo.tags for e in read(text, repeats="replace")][:2] == [
        ("sancristóbal",),
        ("cerro",),
    ]


@pytest.mark.parametrize("delimiter", ",\t")
def test_stray_quotes_swallow_no_row(read, delimiter):
    notes = ["", '"open', "", 'shut"', ""]
    rows = [f"{n},a,{note},1,2,x\n" for n, note in enumerate(notes)]
    events = read(("id,user,note,lat,lon,tags\n" + "".join(rows)).replace(",", delimiter))
    assert [getattr(event, "id", None) for event in events] == [
        "0",
        "1" if delimiter == "\t" else None,
        *"234",
    ]


@pytest.mark.parametrize(
    "text",
    [
        'id\tuser\tlat\tlon\ttags\n1\ta\t1\t2\t"San Cristóbal" cerro\n',
        'id\tuser\tnote\tlat\tlon\ttags\tsize\n1\ta\t"a\t1\t2\tsancristóbal cerro\t5"\n',
        'id,user,lat,lon,tags\n1,a,1,2,"[\\"San Cristóbal\\",\\"cerro\\"]"\n',
        '"id","user","lat","lon","tags"\n"r9",1,"a",1,2,"sancristóbal cerro"\n',
    ],
)
def test_quotes_as_databases_and_r_write_them(read, text):
    (event,) = read(text)
    assert (event.id, event.photo.tags) == ("1", TAGS)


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


def test_a_later_row_with_its_position_elsewhere_retracts_nothing(read):
    first = BASE | {"lat": 1, "lon": 2, "tags": ["x"]}
    assert "`where`" in read(lines(first, BASE | {"where": [-33.4, -70.6], "tags": ["x"]}))[1]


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
