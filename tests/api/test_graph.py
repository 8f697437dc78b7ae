import io
import pickle
import sys
from datetime import date

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import placegraph
from placegraph.cli.sample import COFFEE, Sample
from support.commands import Commands
from support.meanings import crowd
from support.towns import everyday, on

MARKUP = "Zorn<img src=x>"
UPLOADS = [
    *Sample(with_photos=False).uploads,
    *everyday(range(-30, 30)),
    *on(0, range(20), ["flood"]),
    *crowd(range(9), ["Orvanek Falls", "orvanek", "nikond90"], lat=45.0015, lon=7.0005, km=0.01),
    *crowd(range(9), [MARKUP], lat=-40),
]


@pytest.fixture(scope="module")
def graph():
    return placegraph.build(UPLOADS)


def test_a_tag_is_found_as_a_person_writes_it(graph):
    spencer = graph["#Battery-Spencer"]
    assert (spencer.tag, spencer.label) == ("batteryspencer", "Battery Spencer")
    assert (
        repr(graph["Tower Bridge"]) == "<Concept 'towerbridge': Tower Bridge, a bridge (12 users)>"
    )
    assert ("SKÓGAFOSS" in graph, "nowhere" in graph, 7 in graph) == (True, False, False)
    assert graph.get("nowhere") is None
    assert [one.tag for one in graph.search("skogafos")] == ["skógafoss"]
    with pytest.raises(
        KeyError, match=r"'Batery Spencer' is no concept.*mean 'batteryspencer'"
    ) as e:
        graph["Batery Spencer"]
    assert pickle.loads(pickle.dumps(e.value)).suggestions == ["batteryspencer"]
    with pytest.raises(placegraph.PlacegraphError, match="too few users"):
        graph["Cape Byron"]


def test_recognition_takes_any_of_a_position_categories_tags_and_a_date(graph):
    found = graph.recognize(lat=np.float32(51.5055), lon=-0.0754, date=pd.Timestamp("2031-01-01"))
    assert (found.here, found.description) == (["towerbridge"], "Tower Bridge, a bridge")
    assert repr(found).startswith("Here: Tower Bridge, a bridge\nconcept ")
    assert found.to_pandas().set_index("tag").distance_m["towerbridge"] < 100
    seen = graph.recognize(categories=np.array(COFFEE.categories), lat=np.nan, lon=np.nan, limit=2)
    assert {one.tag for one in seen.concepts} == {"caffègreco", "coffee"}
    typed = graph.recognize(tags="Cape Canaveral").concepts
    assert [one.label for one in typed[:2]] == ["Cape Canaveral", "rocket"]


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda graph: graph.recognize(lat=1), "only one of `lat` and `lon`"),
        (lambda graph: graph.recognize(lat=100, lon=0), "outside -90 to 90"),
        (lambda graph: graph.recognize(categories=[1000]), "categories"),
        (lambda graph: graph.recognize(tags=["a"], date="May"), "not a date such as"),
        (lambda graph: graph.recognize(45.0), "A position is lat= and lon="),
        (lambda graph: graph.recognize(tags=["a"], limit=-1), "limit= must be"),
        (lambda graph: graph.bursts(km=5), "needs lat= and lon="),
        (lambda graph: graph.edges("near"), "one of .*'within'"),
    ],
)
def test_a_bad_question_is_refused_with_the_cause(graph, ask, words):
    with pytest.raises((placegraph.PlacegraphError, TypeError), match=words):
        ask(graph)


def test_the_tables_leave_out_noise_unless_they_are_asked_for_all(graph):
    listed, every = graph.concepts(), graph.concepts(listed=False)
    assert list(every.tag) == list(graph)
    assert set(every.tag) - set(listed.tag) == {"nikond90"}
    assert every.users.is_monotonic_decreasing
    falls = graph.places().set_index("tag").loc["orvanekfalls"]
    assert (falls.label, falls.kind, falls.users) == ("Orvanek Falls", "waterfall", 9)
    assert (falls.lat, falls.lon) == pytest.approx((45.0015, 7.0005))
    assert 50 <= falls.spread_m < 100
    assert ["skógafoss", "waterfall"] in graph.edges()[["source", "target"]].to_numpy().tolist()
    related = graph.edges("related").set_index(["source", "target"]).users
    assert related["orvanekfalls", "orvanek"] == 9
    for table in (every, graph.places(), graph.edges("within"), graph.bursts()):
        table.to_parquet(io.BytesIO())


def test_bursts_are_picked_by_day_and_place(graph):
    (burst,) = graph.bursts(since="2020-06-01", until=date(2020, 6, 1), lat=45, lon=7).itertuples()
    assert (burst.tags, burst.start, burst.users) == (("flood",), pd.Timestamp("2020-06-01"), 20)
    assert graph.bursts(since="2020-06-02").empty
    assert graph.bursts(lat=0, lon=0).empty


def test_a_notebook_shows_tags_as_text(graph):
    pages = [graph[MARKUP]._repr_html_(), graph.recognize(lat=-40, lon=7)._repr_html_()]
    assert all("Zorn&lt;img src=x&gt;" in page and "<img" not in page for page in pages)
    assert "Orvanek" in graph._repr_html_()
    assert repr(graph) == f"<Graph: {len(graph)} concepts from {len(UPLOADS)} photos>"


def test_a_missing_library_is_named(graph, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    with pytest.raises(ImportError, match="pip install networkx"):
        graph.to_networkx()


def test_a_graph_can_be_pickled(graph):
    copy = pickle.loads(pickle.dumps(graph))
    assert copy == graph
    assert copy.recognize(lat=45, lon=7) == graph.recognize(lat=45, lon=7)


def test_the_embedded_store_is_found_as_a_command_finds_it(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(placegraph.PlacegraphError, match=r"no graph in \.placegraph.*data_dir="):
        placegraph.connect()
    with Commands(tmp_path) as cli:
        cli.run("ingest", cli.file(UPLOADS))
        exported = nx.parse_graphml(cli.run("export", "--format", "graphml").stdout)
        live = placegraph.connect()
        assert live == graph
        assert live.recognize(lat=45, lon=7) == graph.recognize(lat=45, lon=7)
        network = live.to_networkx(listed=False)
        assert (network.nodes, network.adj) == (exported.nodes, exported.adj)
        cli.run("block", "flood")
    monkeypatch.chdir(tmp_path.parent)
    monkeypatch.setenv("PLACEGRAPH_DATA_DIR", str(tmp_path / ".placegraph"))
    newer = placegraph.connect()
    assert (newer.version > live.version, "flood" in newer, "flood" in live) == (True, False, True)
