"""Each format is opened by a library that shares nothing with its writer."""

import networkx
import pyarrow.csv
import pyogrio
import pytest
import shapely

from support.events import row

EDGES_OF_THE_MAP = [
    *(row(n, "fiji", ["Taveuni"], lat=-16.8, lon=179.9999 * (-1) ** n) for n in range(12)),
    *(row(n, "pole", ["pole"], lat=-90, lon=n + 1) for n in range(6)),
    *(row(n, "cap", ["icecap"], lat=89.9999, lon=n + 1) for n in range(6)),
]


@pytest.fixture
def export(cli, publish, tmp_path):
    def export(format):
        (tmp_path / f"graph.{format}").write_text(cli.run("export", "--format", format).stdout)
        return tmp_path / f"graph.{format}"

    return export


def test_geojson_in_gdal(export, publish):
    graph = publish(*EDGES_OF_THE_MAP)
    _, _, geometries, (tags, *_) = pyogrio.raw.read(export("geojson"))
    shapes = dict(zip(tags, shapely.from_wkb(geometries), strict=True))
    assert shapes.keys() == graph.concepts.keys()
    for tag, shape in shapes.items():
        assert (shape is None) == (graph.concepts[tag].places == ())
        for part in shapely.get_parts(shape):
            assert (part.is_valid, part.exterior.is_ccw, part.area < 1) == (True, True, True), tag
    assert shapes["batteryspencer"].contains(shapely.Point(-122.4817, 37.8278))
    west, east = sorted(part.bounds for part in shapes["taveuni"].geoms)
    assert (west[0], round(west[2]), round(east[0]), east[2]) == (-180, -180, 180, 180)
    assert (shapes["pole"].bounds[1], shapes["icecap"].bounds[3]) == (-90, 90)


def test_graphml_in_networkx(export, publish):
    graph, read = publish(), networkx.read_graphml(export("graphml"))
    assert (set(read), sorted(read.edges)) == (set(graph.concepts), graph.edges)
    concept = graph.concepts["skógafoss"]
    assert (read.nodes["towerbridge"]["label"], read.nodes["bridge"]["role"]) == (
        "Tower Bridge",
        "thing",
    )
    assert read.edges["skógafoss", "waterfall"] == {"similarity": concept.similarities[0]}
    assert (read.nodes["skógafoss"]["users"], read.nodes["bridge"]["geospatial"]) == (
        concept.users,
        False,
    )


def test_csv_in_arrow(export, publish):
    graph = publish(*(row(n, "formula", ["=1+1"]) for n in range(5)))
    rows = {row["tag"]: row for row in pyarrow.csv.read_csv(export("csv")).to_pylist()}
    assert rows.keys() == graph.concepts.keys() >= {"11"}
    assert (rows["11"]["label"], rows["peggyscove"]["kind"]) == ("1+1", "cove")
    assert (rows["iguazú"]["representatives"], rows["iguazú"]["lat"]) == (
        "waterfall",
        graph.concepts["iguazú"].places[0].lat,
    )
