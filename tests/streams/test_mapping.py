"""A platform's own records, and Debezium's changes to its table."""

import base64
import json
import random
from uuid import UUID

import pytest
import shapely

from placegraph.concepts.events import Delete, Erase, Upload
from placegraph.events.mapping.stream import LineReader
from placegraph.streams.kafka.records import Fetch, KafkaRecord, parse_fetches
from support.commands import Commands
from support.events import row
from support.fuzzing import fuzz_with_columns

NOW_MS = 1_700_000_000_000
COLUMNS = {
    "id": "photo_id",
    "user": "owner_id",
    "lat": "geo[1]",
    "lon": "geo[0]",
    "tags": "labels[].word",
    "taken": "shot_ms",
}
FLAGS = [word for item in COLUMNS.items() for word in ("--column", "=".join(item))]
ROW = {"photo_id": 7, "owner_id": 3, "geo": [2.5, 48.5], "labels": '[{"word": "Le Pont"}]'}
POSTGIS = {"wkb": base64.b64encode(shapely.Point(2.5, 48.5).wkb).decode(), "srid": 4326}


def encoded(value):
    return value if isinstance(value, bytes | None) else json.dumps(value).encode()


def parse(*values, key=None, columns=None, separator=None):
    records = [KafkaRecord(n, NOW_MS, encoded(v), key=encoded(key)) for n, v in enumerate(values)]
    (parsed,) = parse_fetches([Fetch(0, 0, 9, records)], LineReader(10, columns, separator))
    return parsed.events, [letter.detail for letter in parsed.dead_letters]


def change(op, before=None, after=None):
    return {"before": before, "after": after, "source": {"table": "photos"}, "op": op, "ts_ms": 5}


def with_schema(payload):
    return {"schema": {"type": "struct"}, "payload": payload}


@pytest.mark.parametrize(
    "value",
    [
        ROW,
        with_schema(ROW),
        change("c", after=ROW),
        change("u", ROW, json.dumps(ROW)),
        with_schema(change("u", None, ROW)),
        ROW | {"__deleted": "false", "__op": "c"},
        b"\0\0\0\0\n" + encoded(ROW),
    ],
)
def test_an_upload_in_each_shape(value):
    (event,), _ = parse(value, columns=COLUMNS)
    assert (event.user, event.id, event.photo.degrees) == ("3", "7", (48.5, 2.5))
    assert (event.photo.tags, event.time) == (("lepont",), NOW_MS // 1000)


@pytest.mark.parametrize(
    "value",
    [
        change("d", row("ana", updated=5)),
        row("ana") | {"__deleted": "true"},
        row("ana", lat="nonsense") | {"__deleted": True},
        with_schema(row("ana") | {"__op": "d"}),
        encoded(row("ana") | {"__deleted": "true"})[:-1] + b', "note": "caf\xe9"}',
    ],
)
def test_a_delete_needs_no_flag_and_happens_now(value):
    (event,), _ = parse(value)
    assert (type(event), event.user, event.stamp.micros) == (Delete, "ana", NOW_MS * 1000)


def test_a_key_that_names_the_user_is_enough_to_delete():
    key = with_schema({"photo_id": 7, "owner_id": 3})
    for value in (None, change("d", {"photo_id": 7, "owner_id": 0}), with_schema(None)):
        (event,), _ = parse(value, key=key, columns=COLUMNS)
        assert (type(event), event.user, event.id) == (Delete, "3", "7")


def test_a_delete_that_cannot_name_its_user_is_never_lost_in_silence():
    key = {"photo_id": 7}
    blanks = ([change("d", key | {"owner_id": blank}), None] for blank in (0, "", str(UUID(int=0))))
    for values in ([None], [change("d", key)], *blanks):
        events, (letter,) = parse(*values, key=key, columns=COLUMNS)
        assert not events
        assert "REPLICA IDENTITY" in letter


def test_a_row_that_changes_hands_leaves_its_first_user():
    (old, new), _ = parse(change("u", ROW, ROW | {"owner_id": 4}), columns=COLUMNS)
    assert (type(old), old.user, new.user, new.photo.tags) == (Delete, "3", "4", ("lepont",))


def test_a_snapshot_is_not_a_burst_of_uploads():
    (event,), _ = parse(change("r", after=ROW), columns=COLUMNS)
    assert event.photo.day == 0


@pytest.mark.parametrize("unset", [None, False, 0, "", "0", "f", "false", "NULL"])
def test_a_soft_delete_is_a_path(unset):
    columns = COLUMNS | {"op": "deleted && 'delete'"}
    (live, gone), _ = parse(ROW | {"deleted": unset}, ROW | {"deleted": 1}, columns=columns)
    assert (live.photo.tags, type(gone)) == (("lepont",), Delete)


@pytest.mark.parametrize(
    "columns", [{"op": "deleted && 'delete'"}, {"op": "type == 'a' && 'delete'"}, {"user": "'me'"}]
)
def test_no_path_changes_an_erasure(columns):
    (event,), _ = parse({"op": "erase", "user": "ana"}, columns=columns)
    assert (type(event), event.user) == (Erase, "ana")


def test_a_postgis_point():
    columns = COLUMNS | {"lat": "geo", "lon": "geo"}
    (event,), _ = parse(change("c", after=ROW | {"geo": POSTGIS}), columns=columns)
    assert event.photo.degrees == (48.5, 2.5)


@pytest.mark.parametrize(("columns", "id"), [({}, "1"), ({"id": "_id"}, "5f1d")])
def test_mongodb_has_documents_as_text_and_a_key_named_id(columns, id):
    typed = {"_id": {"$oid": "5f1d"}, "user": {"$numberLong": "3"}, "note": "a" * 70_000}
    text, key = json.dumps(row("a", 1) | typed), {"id": json.dumps(typed["_id"])}
    events, _ = parse(change("c", after=text), change("d", text), None, key=key, columns=columns)
    assert [(type(e), e.user, e.id) for e in events] == [(Upload, "3", id), (Delete, "3", id)]


def test_a_worker_with_columns_survives_mangled_records():
    found = fuzz_with_columns(records=4000, seed=0)
    assert found.keys() >= {"accepted", "json", "field", "position", "limit"}


def test_plain_events_still_pass_a_worker_with_columns():
    columns = COLUMNS | {"tags": "tags[].word", "op": "deleted && 'delete'"}
    (upload, erase), _ = parse(row("ana"), {"op": "erase", "user": "ana"}, columns=columns)
    assert (upload.photo.tags, type(erase)) == (("bridge",), Erase)


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({"latitude": 1, "longitude": 2}, {}),
        ({"exif": {"gpsLat": "1.5", "gpsLng": "2.5"}}, {}),
        ({"x": 2.5, "y": 48.5}, {}),
        ({"location": "48,2"}, {}),
        ({"geom": "POINT(2 48)"}, {}),
        ({"spot": {"type": "Point", "coordinates": [2, 48]}}, {}),
        ({"geo": [{"n": 48, "e": 2}]}, {}),
        ({"spot": POSTGIS}, {}),
        ({"spot": "POINT(2 48)"}, {}),
        ({"spot": "51.51,-0.12"}, {}),
        ({"shots": [{"lat": 48, "lon": 2}]}, {}),
        ({"exif": '{"latitude": 48, "longitude": 2}'}, {}),
        ({"breite": 48.1374, "laenge": 11.5755}, {}),
        ({"geo": {"lat": 48, "lon": 2}}, {"lat": "geo.latt", "lon": "geo.lonn"}),
        ({"geo": {"lat": 48, "lon": 2}}, {"image": ""}),
    ],
    ids=str,
)
def test_a_position_under_another_name_retracts_nothing(fields, columns):
    events, (letter,) = parse({"id": 1, "user": "ana", "tags": ["x"]} | fields, columns=columns)
    assert not events
    assert "--column lat=" in letter


@pytest.mark.parametrize(
    ("fields", "columns"),
    [
        ({}, {}),
        ({"latitude": None, "location": "Paris", "size": [640, 480], "latency": 12.5}, {}),
        ({"y": 2019, "focal": 6.86, "aperture": 1.78, "print": [4.5, 3.2]}, {}),
        ({"location": ["Paris", "France"], "crop": {"x": 1, "y": 2}, "text": "8.5, 9.5"}, {}),
        ({"lat": 1, "lon": 2, "tags": [{"by": "bot"}]}, {"tags": "tags[?by=='user'].word"}),
        ({"lat": None, "lon": None, "city": {"lat": 48, "lon": 2}}, {}),
        ({"geo": None, "city": {"lat": 48, "lon": 2}}, {"lat": "geo[1]", "lon": "geo[0]"}),
    ],
    ids=str,
)
def test_an_upload_that_has_no_position_still_retracts(fields, columns):
    (event,), _ = parse({"id": 1, "user": "ana", "tags": ["x"]} | fields, columns=columns)
    assert event.photo is None


@pytest.mark.parametrize(
    ("value", "columns", "cause"),
    [
        ({"id": 1, "user": "a", "lat": 1, "lon": 2, "keywords": ["x"]}, {}, "under `keywords`"),
        (row("a") | {"words": "half dome"}, {"tags": "words"}, "--tag-separator"),
        (ROW | {"labels": [{"w": "x"}]}, COLUMNS, "under `labels`"),
        (change("c", after=ROW), {}, "--column"),
        (change("u"), COLUMNS, "capture.mode"),
        (change("c", after=row("a", lat="AkEW")), {}, "decimal.handling.mode"),
        (ROW | {"labels": "a:1:{" + 's:1:"' * 20_000}, COLUMNS | {"tags": "labels"}, "65,536"),
        (change("c", after=row("a", lat="POINT(\ud800)")), {}, "not UTF-8"),
        (change("c", after=ROW), COLUMNS | {"user": "after.owner_id"}, "The row has photo_id, "),
        (change("u", after=ROW | {"labels": "__debezium_unavailable_value"}), COLUMNS, "REPLICA"),
        (change("c", after=row("a", lat="AkEWHA==")), {}, "decimal.handling.mode"),
        (change("t"), COLUMNS, "truncated"),
        (b"\0\0\0\0\x2a\x02\x06ana\nbridge\0", {}, "Avro or Protobuf of the schema 42"),
        (b"\x02\x06ana\nbridge\0", {}, "Avro or Protobuf"),
        (b"\n\x03ana\x12\n0123456789", {}, "Avro or Protobuf"),
    ],
)
def test_what_cannot_be_read_is_one_letter_that_says_why(value, columns, cause):
    events, (letter,) = parse(value, columns=columns)
    assert not events
    assert cause in letter


def changes_to_a_table(count):
    """Debezium's keys and values, in all its shapes, and the plain events that they mean."""
    chance, table, records, events = random.Random(0), {}, [], []
    for _ in range(count):
        number, town = chance.randrange(count // 2), chance.randrange(4)
        before, key = table.pop(number, None), {"photo_id": number}
        if before and chance.random() < 0.4:
            events.append({"op": "delete", "user": before["owner_id"], "id": number})
            records += chance.choice(
                [
                    [(key, change("d", before)), (key, None)],
                    [(key, before | {"__deleted": "true"}), (key, None)],
                    [(key | {"owner_id": before["owner_id"]}, None)],
                ]
            )
            continue
        tags, lat, lon = [f"Town {town}", "sky"], 10.5 * town + 1, 20 + chance.random() / 50
        owner, shot = 1 + number % 40, 1_600_000_000 + number * 50_000
        after = table[number] = key | {"owner_id": owner, "geo": [lon, lat], "shot_ms": shot * 1000}
        after["labels"] = [{"word": tag} for tag in tags]
        whole = change("u" if before else "c", before, after)
        records.append(
            (key, chance.choice([whole, with_schema(whole), after | {"__deleted": "false"}]))
        )
        events.append(row(owner, number, tags, lat=lat, lon=lon, taken=shot))
    return records, events


def test_debezium_through_kafka_gives_the_graph_of_plain_events(stream, tmp_path):
    records, events = changes_to_a_table(600)
    producer = stream.producer()
    for key, value in records:
        producer.produce(stream.topic, encoded(value), encoded(key), partition=key["photo_id"] % 3)
    assert producer.flush(60) == 0
    stream.cli.start_worker(*FLAGS)
    stream.settle()
    assert stream.dead_letters() == []

    settings = {"redis_url": stream.cli.settings["redis_url"], "prefix": "plain"}
    plain = Commands(tmp_path, **settings)
    plain.run("ingest", plain.file(events))
    expected, found = plain.export(), stream.cli.export()
    assert {"town0", "town3"} <= expected["concepts"].keys()
    assert (found["photos"], found["concepts"]) == (expected["photos"], expected["concepts"])


def test_letters_are_replayed_with_the_columns_that_the_worker_lacked(stream):
    stream.cli.start_worker()
    moved = {"id": 1, "user": "ana", "latitude": 1, "longitude": 2, "tags": ["sea"]}
    stream.send([row("ana"), moved])
    assert stream.settle()["photos"] == 1
    assert stream.store.counts("bridge").photos == 1
    stream.cli.settings["column"] = "lat=latitude,lon=not_null(longitude, lng)"
    stream.cli.run("dead-letters", "replay")
    assert [stream.store.counts(tag).photos for tag in ("bridge", "sea")] == [0, 1]


def test_check_as_worker_reads_a_file_as_the_worker_would(tmp_path):
    cli = Commands(tmp_path)
    file = cli.file(
        [row("bo"), {"id": 1, "user": "a", "latitude": 1, "longitude": 2, "tags": ["x"]}]
    )
    assert "--as-worker" in cli.run("send", "--check", file).stderr
    done = cli.run("send", "--check", "--as-worker", file, code=1)
    assert ":2: its position is under `latitude`" in done.stderr
    flags = ("--column", "lat=latitude", "--column", "lon=longitude")
    assert cli.json("send", "--check", "--as-worker", file, *flags)["valid"] == 2
