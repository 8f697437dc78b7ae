import gc
import json
import sys
import warnings
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from unittest.mock import patch

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest

import placegraph
from placegraph.api.records import files_of
from placegraph.cli.sample import SPOTS, Sample
from placegraph.concepts.meaning.wording import wording_of
from placegraph.files.row import Reading
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.events import read_rows, row
from support.meanings import crowd
from support.pictures import photo, with_position
from support.towns import everyday, on

UPLOADS = Sample(with_photos=False).uploads
TOWN = everyday(range(-30, 30)) + on(0, range(20), ["Flood", ("sandbags", 0.6)])


def build(source, **options):
    with warnings.catch_warnings(action="ignore", category=placegraph.RowsWarning):
        return placegraph.build(source, **options)


def assert_equals_the_store(graph, cli):
    published = cli.export()
    built = json.loads(msgspec.json.encode(dict(graph)))
    for concept in built.values():
        del concept["tag"], concept["description"]
    assert (graph.photos, built) == (published["photos"], published["concepts"])
    live = placegraph.connect(cli.settings["redis_url"], prefix=cli.settings["prefix"])
    pd.testing.assert_frame_equal(graph.bursts(), live.bursts())
    for place in graph.places()[:20].itertuples():
        asked = {"lat": place.lat, "lon": place.lon, "categories": graph[place.tag].categories}
        assert graph.recognize(**asked) == live.recognize(**asked)


def with_changes(rows, is_dated):
    """Edits, deletes, retractions and erasures, in any order, and uploads that follow them."""
    random, changes = Random(0), []
    for one in random.sample(rows, 200):
        key = {"user": one["user"], "id": one["id"]}
        edit = one | {"tags": [*one["tags"], "Edited"], "lat": one["lat"] + 0.01}
        changes += random.sample([edit, {"op": "delete", **key}, one | {"tags": []}, one], 2)
    changes += [{"op": "erase", "user": one["user"]} for one in random.sample(rows, 10)]
    random.shuffle(changes)
    if not is_dated:
        return rows + changes
    return [one | {"updated": 1.7e9 + random.randrange(50)} for one in rows + changes]


@pytest.mark.parametrize(("is_dated", "edges"), [(False, "things"), (True, "paper")])
def test_its_graph_is_that_of_ingest_whatever_happened_to_the_photos(cli, is_dated, edges):
    rows = with_changes(UPLOADS + TOWN, is_dated)
    cli.run("ingest", cli.file(rows), "--edges", edges, "--min-users", 4)
    cli.run("block", "sand*")
    options = {"edges": edges, "min_users": 4, "block": ["Sand*"]}
    graph = build(pd.DataFrame(rows), **options)
    assert_equals_the_store(graph, cli)
    assert graph.bursts().tags.tolist() == [("flood",)]
    assert len(graph.edges()) > 3
    assert graph.report.rejected == []
    assert graph == build(iter(rows), **options) == build(cli.folder / "events.jsonl", **options)


def test_its_graph_is_that_of_ingest_on_the_world_data(cli, shared):
    cli.run("ingest", file := shared / "world/classified.jsonl")
    assert_equals_the_store(build(pd.DataFrame(read_rows(file))), cli)


def test_old_photos_are_left_out_as_ingest_does(cli):
    today = datetime.now(UTC).date()
    rows = [one | {"taken": str(today - timedelta(n % 20))} for n, one in enumerate(UPLOADS)]
    cli.run("ingest", cli.file(rows), "--retention-days", 15)
    graph = build(rows, retention_days=15)
    assert_equals_the_store(graph, cli)
    assert (
        graph.report.notes["Left out, as older than retention_days"]
        == len(rows) - graph.photos
        > 100
    )


def _with_gaps(frame):
    blank = pd.DataFrame([{"user": "nobody", "id": 0.0}], index=[-1])
    return pd.concat([frame.astype({"id": float}), blank])


def _renamed(frame):
    names = {"id": "Photo ID", "user": "owner", "lat": "Latitude", "lon": "lng", "taken": "takenAt"}
    return frame.rename(columns=names).assign(tags=frame.tags.str.join("; "))


TABLES = {
    "gaps and float ids": _with_gaps,
    "usual names and joined tags": _renamed,
    "one usual name": lambda frame: frame.rename(columns={"taken": "date_taken"}),
    "nullable types": lambda frame: _with_gaps(frame).convert_dtypes(),
    "arrays": lambda frame: frame.assign(
        tags=frame.tags.map(np.array), categories=frame.categories.map(np.array)
    ),
    "sets and tuples": lambda f: f.assign(tags=f.tags.map(set), categories=f.categories.map(tuple)),
    "timestamps": lambda frame: _with_gaps(frame.assign(taken=pd.to_datetime(frame.taken))),
    "decimal commas": lambda frame: frame.assign(lat=frame.lat.astype(str).str.replace(".", ",")),
    "an index, and categoricals": lambda f: f.astype({"user": "category"}).set_index("id"),
    "columns of other things": lambda frame: frame.assign(thing=object(), blob=b"\xff", z=1j),
    "a tag a row": lambda frame: frame.explode("tags").rename(columns={"tags": "tag"}),
    "arrow-backed": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda frame: pl.from_pandas(frame).with_columns(pl.col("taken").str.to_date()),
    "pyarrow": lambda frame: pa.table(_renamed(frame)),
    "named tuples": lambda frame: frame.itertuples(),
    "dicts with floats": lambda frame: _with_gaps(frame).to_dict("records"),
    "dicts from a database": lambda _: (
        one | {"lat": Decimal(str(one["lat"])), "taken": date.fromisoformat(one["taken"])}
        for one in UPLOADS
    ),
}


@pytest.fixture(scope="module")
def plain():
    return placegraph.build(UPLOADS)


@pytest.mark.parametrize("shape", TABLES)
def test_a_table_reads_the_same_however_it_is_typed_and_named(plain, shape):
    graph = build(TABLES[shape](pd.DataFrame(UPLOADS)))
    assert graph.report.rejected == []
    assert (graph.photos, graph.report.timeless) == (len(UPLOADS), plain.report.timeless)
    assert graph == plain


def test_columns_take_paths_and_a_separator(plain):
    rows = [
        one
        | {"user": None, "lat": None, "lon": None, "tags": None}
        | {"by": {"who": one["user"]}, "at": (one["lon"], one["lat"]), "x": "+".join(one["tags"])}
        for one in UPLOADS
    ]
    columns = {"user": "by.who", "lat": "at[1]", "lon": "at[0]", "tags": "x"}
    graph = placegraph.build(pd.DataFrame(rows), columns=columns, tag_separator="+")
    assert graph == plain
    assert "lat=at[1]" in repr(graph.report)


def test_rows_of_one_photo_can_be_joined(plain):
    rows = [one | {"tags": [tag]} for one in UPLOADS for tag in one["tags"]]
    assert build(pd.DataFrame(rows), repeats="join") == plain
    with pytest.warns(placegraph.RowsWarning, match=f"replace.*: {len(rows) - len(UPLOADS)}\\."):
        placegraph.build(pd.DataFrame(rows))


def test_every_row_that_is_left_out_is_accounted_for():
    rows = [
        row("ana"),
        row("ben", lat=99),
        row("cai", lat=float("nan"), lon=float("nan")),
        row("dee", tags=["\ud800"]),
        row("eve", id=1e17),
        row("fay", taken="5/6/2020", image="a.jpg"),
        row("gus", updated=1.7e9),
        {"op": "delete", "user": "gus", "id": 1},
        7,
    ]
    with pytest.warns(placegraph.RowsWarning, match="row 1: `lat` is 99") as caught:
        report = placegraph.build(rows).report
    assert [one.filename for one in caught] == [__file__]
    assert (report.rows, report.photos, report.skipped, report.timeless) == (9, 3, 1, 2)
    reasons = {one.row: one.reason for one in report.rejected}
    assert sorted(reasons) == [1, 3, 4, 7, 8]
    assert ("rounded" in reasons[4], "no `updated`" in reasons[7]) == (True, True)
    assert "cannot be read or believed, unlike 2024-05-01 14:30: 1." in repr(report)
    assert "not looked at, since no model= is named: 1." in repr(report)
    assert build(rows, as_of=datetime(2025, 1, 1, tzinfo=UTC)).photos == 2
    assert gc.isenabled()


SWAPPED = [row(user, lat=-122.4, lon=37.8) for user in range(20)]


@pytest.mark.parametrize(
    ("source", "options", "error", "words"),
    [
        (pd.DataFrame(UPLOADS).drop(columns="user"), {}, None, r"no column for user.*columns=\{"),
        (pd.DataFrame(SWAPPED), {}, None, "latitude and longitude swapped"),
        (pd.DataFrame([[1, 2]], columns=["id", "id"]), {}, None, "two columns named 'id'"),
        ([row("ana", lat=91)], {}, None, "No row is valid. The first is row 0: `lat` is 91"),
        ("absent.csv", {}, None, "absent.csv.*No such file"),
        (UPLOADS, {"columns": {"owner": "user"}}, None, "'owner' is no field"),
        (UPLOADS, {"columns": {"tags": "words"}}, None, "no column for tags"),
        (UPLOADS, {"min_users": 0}, None, "out of range.*min_users"),
        (UPLOADS, {"block": ["*"]}, None, "not a tag or a pattern"),
        (UPLOADS, {"encoding": "klingon"}, None, "klingon.*is unknown"),
        (UPLOADS, {"min_user": 3}, TypeError, "no keyword 'min_user'.*min_users"),
        ({"id": [1]}, {}, TypeError, "cannot be built from a dict"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(source, options, error, words):
    with pytest.raises(error or placegraph.PlacegraphError, match=words):
        placegraph.build(source, **options)


@pytest.mark.parametrize("source", [[], pd.DataFrame(), [row("ana")]])
def test_too_few_rows_give_an_empty_graph(source):
    graph = placegraph.build(source)
    tables = graph.concepts(), graph.places(), graph.edges(), graph.bursts()
    assert [len(one) for one in (graph, *tables)] == [0] * 5
    assert repr(graph.recognize(lat=1, lon=2)) == "No concept matches."


async def test_with_a_model_it_looks_at_images_also_inside_an_event_loop(cli):
    sample = Sample(with_photos=True)
    sample.uploads = [
        one for one in sample.uploads if "image" not in one or "coffee" in one["image"]
    ]
    sample.uploads.append(row("ana", image="absent.jpg"))
    cli.run("ingest", file := sample.save(cli.folder), "--model", SMALL_MODEL)
    with pytest.warns(placegraph.RowsWarning, match="photo 1 of ana: The photo cannot be had"):
        graph = placegraph.build(file, model=SMALL_MODEL)
    assert graph.model == SMALL_MODEL
    assert_equals_the_store(graph, cli)
    greco = next(spot for spot in SPOTS if spot.tag == "Caffè Greco")
    (cli.folder / "rome.jpg").write_bytes(with_position(photo("coffee.png"), greco.lat, greco.lon))
    assert graph.recognize(cli.folder / "rome.jpg").here == ["caffègreco"]
    assert graph.recognize(photo("coffee.png")).concepts[0].tag == "coffee"
    with pytest.raises(placegraph.PlacegraphError, match="The photo cannot be read"):
        graph.recognize(b"no picture")


@pytest.mark.parametrize("python", [sys.executable, "/bin/false", "/absent"])
def test_a_second_process_changes_nothing_even_if_it_fails(monkeypatch, python):
    rows = (
        UPLOADS + crowd(range(9), ["Orvanek Falls"]) + crowd(range(5), ["falls", "Orvanek Falls"])
    )
    alone, before = build(rows), psutil.Process().children()
    monkeypatch.setattr("placegraph.api.uploads.MANY_ROWS", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(sys, "executable", python)
    with patch("placegraph.concepts.meaning.interpret.wording_of", wraps=wording_of) as here:
        assert build(rows) == alone
    assert here.called == (python in ("/bin/false", "/absent"))
    assert psutil.Process().children() == before


def test_a_hemisphere_counts_in_every_row_of_a_long_table():
    rows = [row("ana", n, lat=1.5, lon=2.5, lat_ref="S") for n in range(1100)]
    lines = [one.line for one in files_of(pd.DataFrame(rows), Reading())]
    assert {json.loads(line)["lat"] for line in lines} == {-1.5}
