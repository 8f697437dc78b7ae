"""The same two uploads, as other tools and people write them."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from msgspec.structs import replace

from placegraph.concepts.errors import PlacegraphError
from placegraph.concepts.events import Delete, Erase, Photo
from support.events import graph_of
from support.reading import read_events

EXPECTED = [
    ("zoë", "7", Photo(37_500_000, -122_250_000, ("bridge", "goldengate"))),
    ("bo", "8", Photo(-1_000_000, 2_000_000, ("sea",))),
]
HEADER = "id,user,lat,lon,tags\n"
CSV = HEADER + '7,zoë,37.5,-122.25,"Golden Gate, bridge"\n8,bo,-1,2,sea\n'
ITEMS = [
    {
        "id": "7",
        "owner": "zoë",
        "latitude": "37.5",
        "longitude": "-122.25",
        "tags": "goldengate bridge",
    },
    {"id": 8.0, "owner": "bo", "latitude": -1, "longitude": 2, "tags": "sea"},
]
NESTED = [
    {
        "id": item["id"],
        "owner": {"nsid": item["owner"], "username": "other"},
        "location": {"latitude": item["latitude"], "longitude": item["longitude"]},
        "tags": {"tag": [{"raw": tag, "id": "x"} for tag in item["tags"].split()]},
    }
    for item in ITEMS
]
FEATURES = [
    {
        "type": "Feature",
        "id": item["id"],
        "geometry": {"type": "Point", "coordinates": [item["longitude"], item["latitude"]]},
        "properties": {"user": item["owner"], "tags": item["tags"].split()},
    }
    for item in ITEMS
]


def with_tags(cell):
    return CSV.replace('"Golden Gate, bridge"', '"' + cell.replace('"', '""') + '"')


def yfcc(id, user, tags, lon, lat, video=0):
    return "\t".join(map(str, [id, user, *[""] * 6, tags, "", lon, lat, *[""] * 10, video])) + "\n"


def lines(objects, **options):
    return "".join(json.dumps(one, **options) + "\n" for one in objects)


LAYOUTS = {
    "csv": CSV,
    "utf-16 tsv": (
        "id\tuser\tlat\tlon\ttags\tnote\r\n"
        '7\tzoë\t37.5\t-122.25\tGolden Gate|bridge\t"5\r\n8\tbo\t-1\t2\tsea\t'
    ).encode("utf-16"),
    "spreadsheet": "sep=;\nMy photos;;;;\n;;;;\nPhoto ID;OWNER;Latitude (°);Lng;Keywords\n"
    "7;zoë;37,5;-122,25;Golden Gate, bridge\n;;;;\n8;bo;-1;2;sea\n",
    "spaces": " id , user , lat , lon , tags \n"
    ' 7 , zoë , 37.5 , -122.25 , "Golden Gate, bridge" \n8,bo,1° S,2E,sea',
    "row numbers": "ID,PhotoID,user,lat,lon,tags,\n"
    "0,7.0,zoë,37.5,-122.25,goldengate bridge,\n1,8.0,bo,-1,2,sea,\n",
    "joined": CSV.replace("\n8,", "\n" + HEADER + "8,"),
    "long cell": "id,user,lat,lon,tags,text\n"
    '7,zoë,37.5,-122.25,goldengate bridge,"a\nb,""c"""\n8,bo,-1,2,sea\n',
    "json list": with_tags('["Golden Gate", "bri\\u0064ge", "geo:lat=1"]'),
    "python list": with_tags("['Golden Gate', 'bridge', 'geo:lat=1']"),
    "numpy list": with_tags("['Golden Gate' 'bridge']"),
    "r list": with_tags('c("Golden Gate", "bridge")'),
    "postgres list": with_tags('{"Golden Gate",bridge}'),
    "quoted words": with_tags('"Golden Gate"\tbridge').replace("\t", " "),
    "hashtags": with_tags("#GoldenGate#bridge"),
    "yfcc": yfcc(7, "zoë", "golden+gate,%62ridge", -122.25, 37.5) + yfcc(8, "bo", "sea", 2, -1),
    "items": lines(ITEMS),
    "indented items": lines(ITEMS, indent=1),
    "array": json.dumps(ITEMS),
    "page": json.dumps({"photos": {"page": 1, "photo": ITEMS}}, indent=1),
    "pages": lines({"photos": {"photo": [item]}} for item in ITEMS),
    "array of pages": json.dumps([{"photos": {"photo": [item]}} for item in ITEMS]),
    "getInfo": lines({"photo": item, "stat": "ok"} for item in NESTED),
    "geojson": json.dumps({"type": "FeatureCollection", "features": FEATURES}),
}


def essence(events):
    """Some layouts squash their tags, so spellings are left out."""
    return [
        e if isinstance(e, str) else (e.user, e.id, e.photo and replace(e.photo, spellings=""))
        for e in events
    ]


@pytest.mark.parametrize("layout", ["csv", "json list", "quoted words", "yfcc"])
def test_a_layout_that_has_spellings_keeps_them(read, layout):
    assert read(LAYOUTS[layout])[0].photo.spellings.lower() == "\tgolden gate"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_uploads(read, layout):
    assert essence(read(LAYOUTS[layout])) == EXPECTED


def test_parquet(tmp_path):
    table = {
        "photo_id": [7, 8, 9],
        "user": ["zoë", "bo", "cy"],
        "lat": [37.5, -1, float("nan")],
        "lon": [-122.25, 2, None],
        "tags": [["Golden Gate", "bridge"], ["sea", None], None],
        "image": [{"bytes": b"pixels", "path": None}, None, None],
    }
    pq.write_table(pa.table(table), tmp_path / "file")
    events = read_events(tmp_path / "file")
    assert essence(events) == [*EXPECTED, ("cy", "9", None)]
    assert events[0].image.base64 == "cGl4ZWxz"


def test_flags_say_what_the_file_cannot(read):
    text = CSV.replace(HEADER, "nr,wer,y,x,Wörter\n").replace(", b", " / b")
    columns = {"id": "nr", "user": "wer", "lat": "y", "lon": "x", "tags": "wörter"}
    assert (
        essence(read(text.encode("cp1252"), columns=columns, encoding="cp1252", tag_separator="/"))
        == EXPECTED
    )
    assert [e.user for e in read(CSV.replace("user", "other"), user="me")] == ["me", "me"]


def test_a_lone_tag_of_two_words_follows_the_rest_of_the_file(read):
    assert read(CSV + "9,cy,1,1,Half Dome\n")[-1].photo.tags == ("halfdome",)
    assert read(with_tags("a b") + "9,cy,1,1,Half Dome\n")[-1].photo.tags == ("dome", "half")


def test_no_position_in_its_many_spellings(read):
    rows = "".join(f"1,ana{x},{x},{x},sea\n" for x in ("", "NA", "0", "NaN", "null", "\\N"))
    lost = yfcc(1, "ana", "sea", "-1.0", "-1.0") + yfcc(2, "ana", "sea", 5, 5, video=1)
    nan = lines(
        [{"id": 1, "user": "ana", "lat": float("nan"), "lon": float("nan"), "tags": ["NaN"]}]
    )
    assert [e.photo for text in (HEADER + rows, lost, nan) for e in read(text)] == [None] * 9


def test_a_table_may_hold_deletes_and_erasures(read):
    assert list(map(type, read("op,user,id\nDelete,ana,1\nerase,bo\n"))) == [Delete, Erase]


def test_an_event_keeps_the_contracts_meaning(read):
    event = {
        "id": "7",
        "photo_id": "9",
        "user": "ana",
        "lat": 1,
        "lon": 1,
        "tags": ["a b"],
        "path": "x",
    }
    (parsed,) = read(lines([event]))
    assert (parsed.id, parsed.photo.tags, parsed.image) == ("7", ("ab",), None)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'1,ana,1,1,"sea', "a quote is not closed"),
        (b"1,ana,1,1,sea,sand", "has 6 cells"),
        (b"1,ana,1,1", "has 4 cells"),
        (b"1,ana,north,1,sea", "not degrees"),
        (b"1,ana,1 W,1,sea", "not degrees"),
        (b"1.23E+17,ana,1,1,sea", "rounded"),
        (b"1,ana,1,1,caf\xe9", "--encoding"),
    ],
)
def test_a_bad_row_costs_only_itself(read, bad, cause):
    problem, *rest = essence(read(CSV.encode().replace(b"\n", b"\n" + bad + b"\n", 1)))
    assert problem.startswith("2: ")
    assert cause in problem
    assert rest == EXPECTED


def test_a_line_before_json_lines_costs_only_itself(read):
    problem, *rest = essence(read("[export of photos]\n" + lines(ITEMS)))
    assert (problem[:2], rest) == ("1:", EXPECTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CSV.replace("tags", "words"), "no column for tags.*--column tags=NAME"),
        (CSV.replace("user", "who"), "or give one --user"),
        (CSV.replace("tags", "tags,Tags"), "two columns named"),
        (
            lines([{"id": 1, "user": "a", "x": 1, "y": 2, "tags": ["a"]}] * 10),
            "no column for lat, lon",
        ),
        (HEADER + "1,a,-120,40,x\n2,a,-110,40,x\n" * 2 + "3,a,-80,40,x\n", "swapped"),
        (HEADER + "3.20E+09,a,1,1,x\n" * 10, "rounded"),
        ('{"stat": "fail", "code": 100, "message": "Invalid API Key"}', "Invalid API Key"),
        (json.dumps(ITEMS)[:-9], "not valid JSON"),
        (b"\x89PNG\r\n\x1a\n\0\0,\0", "is not JSON, CSV"),
    ],
    ids=range(9),
)
def test_a_file_that_would_be_misread_is_refused(read, content, cause):
    with pytest.raises(PlacegraphError, match=cause):
        read(content)


def test_the_public_layouts_give_one_graph(shared):
    def but_for_labels(path):
        """In some of the files, all users write one tag with a hyphen."""
        graph = graph_of(read_events(path))
        concepts = graph.concepts.items()
        spaced = {t: replace(c, label=c.label.replace("-", " "), evidence={}) for t, c in concepts}
        return replace(graph, concepts=spaced)

    clean = but_for_labels(shared / "formats" / "clean.jsonl")
    causes = {
        "refuse-lat-lon-swapped": "swapped",
        "refuse-ids-rounded-by-spreadsheet": "was rounded",
    }
    for path in (shared / "formats").iterdir():
        if path.stem in causes:
            with pytest.raises(PlacegraphError, match=causes[path.stem]):
                read_events(path)
        else:
            assert but_for_labels(path) == clean, path


def test_two_impossible_latitudes_are_bad_rows_and_not_a_swap(read):
    events = read(HEADER + "1,a,91,2,x\n2,a,95,2,x\n3,a,48,2,x\n")
    assert [isinstance(event, str) for event in events] == [True, True, False]
