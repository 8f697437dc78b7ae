"""The stream and backfills together, as an operator runs them."""

import json
import time

import pytest

from support.events import row
from support.waiting import until

ERASE = {"op": "erase", "user": "ana"}


def photos(stream, tag="bridge"):
    stream.settle()
    return stream.store.counts(tag).photos


def test_running_a_file_again_leaves_what_was_streamed_after_its_erasure(stream):
    stream.cli.start_worker()
    dump = stream.cli.file([row("ana", 0), ERASE], "dump.jsonl")
    stream.cli.run("ingest", dump)
    stream.send([row("ana", n) for n in range(1, 26)])
    stream.cli.run("send", stream.cli.file([row("ana", n) for n in (0, *range(26, 51))]))
    stream.settle()
    again = stream.cli.run("ingest", dump, code=None)
    assert photos(stream) == 50
    assert again.returncode == 1
    for words in ("dump.jsonl:2", "placegraph erase USER", "--as-of"):
        assert words in again.stderr
    stream.cli.run("ingest", dump, "--as-of", time.time())
    assert photos(stream) == 0


def test_removals_that_wait_in_kafka_beat_a_dump_that_is_read_meanwhile(stream):
    stream.send([ERASE, {"op": "delete", "user": "bo", "id": 1}])
    stream.cli.run("ingest", stream.cli.file([row("ana"), row("bo"), row("cy")]))
    stream.cli.start_worker()
    assert photos(stream) == 1


@pytest.mark.parametrize("change", [{"tags": ["bridge", "home"]}, {"op": "delete"}, {"tags": []}])
def test_an_old_dump_leaves_a_newer_photo_alone(cli, change):
    cli.run("ingest", cli.file([row("ana", updated=1_700_000_000)]))
    done = cli.run("ingest", cli.file([row("ana") | change]), code=None)
    assert cli.json("show", "bridge")["photos"] == 1
    assert "No live photo" in cli.run("show", "home", code=1).stderr
    assert done.returncode == (0 if change.get("tags") else 1)


def test_a_later_offset_wins_whatever_the_producers_clocks_say(stream):
    now = int(time.time() * 1000)
    stream.send([row("ana"), row("bo"), row("cy", tags=["old"])], timestamp=now)
    later = [ERASE, {"op": "delete", "user": "bo", "id": 1}, row("cy", tags=["new"])]
    stream.send(later, timestamp=now - 5000)
    stream.send([row("ana", 2, tags=["new"])], timestamp=now - 10_000)
    stream.cli.start_worker()
    assert [photos(stream, tag) for tag in ("bridge", "old", "new")] == [0, 0, 2]


def test_a_sent_dump_brings_an_erased_user_back_only_if_it_is_dated_later(stream):
    worker = stream.cli.start_worker()
    dump = stream.cli.file([row("ana", 1), row("ana", 2), row("bo")], "dump.jsonl")
    stream.cli.run("send", stream.cli.file([row("ana", 1), ERASE]))
    stream.cli.run("send", dump)
    assert photos(stream) == 1
    until(lambda: worker.port.metric("events_total", outcome="withheld") == 2)
    stream.cli.run("send", dump, "--as-of", "2020-01-01T00:00:00Z")
    assert photos(stream) == 1
    stream.cli.run("send", dump, "--as-of", time.time())
    assert photos(stream) == 3


def test_erase_covers_what_waits_in_kafka_whatever_its_clock_and_tells_other_stores(stream):
    stream.cli.run("ingest", stream.cli.file([row("ana", 1), row("bo")]))
    stream.send([row("ana", 2)], timestamp=int((time.time() + 1800) * 1000))
    stream.send([row("ana", 3)])
    assert stream.cli.json("erase", "ana")["photos"] == 1
    stream.send([row("ana", 4, tags=["later"])])
    stream.cli.start_worker()
    assert (photos(stream), photos(stream, "later")) == (1, 1)
    sent = [json.loads(record.value) for record in stream.kafka.records(stream.topic)]
    assert [event["user"] for event in sent if event.get("op") == "erase"] == ["ana"]
