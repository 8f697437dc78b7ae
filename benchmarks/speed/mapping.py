"""What it costs to read the parks uploads in other people's words: as files, and from Debezium."""

import csv
from collections.abc import Iterator
from pathlib import Path

import msgspec

from placegraph.concepts import history
from support.commands import PLACEGRAPH
from support.events import parse_rows, read_rows

from .generator import Upload
from .meters import COLUMNS, Running
from .rig import Rig, kafka, scratch, table, write_file

_PATHS = ("id=photo_id", "user=owner.id", "lat=geo[1]", "lon=geo[0]", "tags=labels[].word")
_FLAGS = [word for path in _PATHS for word in ("--column", path)]


def run(data: Path) -> None:
    uploads = read_rows(data / "parks.jsonl.gz")
    table("Parks through `convert`", ["file", "rows a second", "a CPU-second"], _files(uploads))
    table("Parks through a worker, one a record", ["records", *COLUMNS], _records(uploads))


def _nested(upload: Upload) -> dict[str, object]:
    return {
        "photo_id": upload["id"],
        "owner": {"id": upload["user"]},
        "geo": [upload["lon"], upload["lat"]],
        "labels": [{"word": tag} for tag in upload["tags"]],
        "taken": upload.get("taken"),
    }


def _change(upload: Upload) -> dict[str, object]:
    source = {"connector": "postgresql", "db": "app", "schema": "public", "table": "photos"}
    return {"before": None, "after": _nested(upload), "source": source, "op": "c", "ts_ms": 1}


def _files(uploads: list[Upload]) -> Iterator[list[str]]:
    with scratch() as folder:
        with (folder / "csv").open("w") as file:
            writer = csv.writer(file)
            writer.writerow(["Photo ID", "Owner", "Latitude", "Longitude", "Tags", "Date taken"])
            writer.writerows(
                [u["id"], u["user"], u["lat"], u["lon"], ",".join(u["tags"]), u.get("taken")]
                for u in uploads
            )
        for name, arguments in {
            "events": [write_file(folder / "events", uploads)],
            "CSV": [folder / "csv"],
            "nested JSON, three paths": [
                write_file(folder / "json", map(_nested, uploads)),
                *_FLAGS,
            ],
        }.items():
            usage = Running([*PLACEGRAPH, "convert", *map(str, arguments)]).finish()
            rates = (len(uploads) / seconds for seconds in usage[:2])
            yield [name, *(f"{rate:,.0f}" for rate in rates)]


def _records(uploads: list[Upload]) -> Iterator[list[str]]:
    photos = len(history.live_photos(parse_rows(uploads)))
    with kafka() as brokers:
        for name, shape, flags in (("events", dict, []), ("Debezium", _change, _FLAGS)):
            with Rig(name, brokers) as rig:
                producer = rig.producer()
                for upload in uploads:
                    producer.produce(name, msgspec.json.encode(shape(upload)), upload["user"])
                producer.flush(300)
                producer.close()
                agent = rig.start_worker("--role", "stream", *flags)
                first, last = rig.readings(agent, rig.photos, [photos])
                yield [name, *last.since(first).cells()]
