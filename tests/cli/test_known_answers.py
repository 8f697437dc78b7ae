"""The figures on which two independent implementations of the method agree."""

import pytest

from support.events import assert_export_equals_batch, read_rows

ANSWERS = {
    "world/classified.jsonl": (4901, 196, 223, 64, 41),
    "parks.jsonl.gz": (255_818, 2305, 0, 0, 0),
    "formats/clean.jsonl": (232, 39, 0, 0, 0),
}


def figures(status):
    return tuple(
        status[name] for name in ("published_photos", "geospatial", "visual", "both", "edges")
    )


@pytest.mark.parametrize("name", ["world/classified.jsonl", "formats/clean.jsonl"])
def test_ingest(cli, shared, name):
    assert figures(cli.json("ingest", "--edges", "paper", shared / name)["graph"]) == ANSWERS[name]


@pytest.mark.parametrize("name", ANSWERS)
def test_through_kafka(stream, shared, name):
    """With the default edges, which only world has."""
    stream.cli.start_worker()
    stream.cli.run("send", shared / name)
    assert figures(stream.settle(timeout=400))[:4] == ANSWERS[name][:4]
    assert_export_equals_batch(stream.cli.export(), read_rows(shared / name))
