"""Positions as files write them."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from support.reading import read_events
from support.rows import BASE, SANTIAGO, lines, table

POINT = shapely.Point(SANTIAGO[::-1])


def as_events(row):
    """In the contract's words as far as they go, so that it looks like an event."""
    return lines(row | {"user": "ana", "tags": ["x"]})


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


def test_a_later_row_with_its_position_elsewhere_retracts_nothing(read):
    first = BASE | {"lat": 1, "lon": 2, "tags": ["x"]}
    assert "`where`" in read(lines(first, BASE | {"where": [-33.4, -70.6], "tags": ["x"]}))[1]
