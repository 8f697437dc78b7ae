"""Ids, quotes, repeated rows and known exports that could be misread in silence."""

import json

import pytest

from support.rows import SANTIAGO, TAGS, lines, table


@pytest.mark.parametrize("columns", [{}, {"lat": "Latitude (deg)"}])
def test_inaturalist_has_commas_between_tags_and_obscures_some_positions(read, columns):
    row = {"user_id": 1, "Latitude (deg)": 1, "longitude": 2, "tag_list": "city nature"}
    rows = [row | {"id": is_so, "coordinates_obscured": is_so} for is_so in ("true", "1", "false")]
    *obscured, known = (event.photo for event in read(table(*rows), columns=columns))
    assert (obscured, known.degrees, known.tags) == ([None, None], (1, 2), ("citynature",))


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
