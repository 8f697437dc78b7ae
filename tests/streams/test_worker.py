"""Real workers on real Kafka, fed by another library's producer."""

import base64
import json
import signal

import psutil
import pytest

from placegraph.cli.sample import Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from support.events import assert_export_equals_batch, row
from support.pictures import categories_of, encoded, opened, photo
from support.stores import everything_in
from support.waiting import until

UPLOADS = Sample(with_photos=False).uploads


def test_every_codec_and_unkeyed_records_through_two_workers(stream):
    workers = [stream.cli.start_worker() for _ in range(2)]
    for number, codec in enumerate(["gzip", "lz4", "snappy", "zstd"]):
        config = {"compression.type": codec, "sticky.partitioning.linger.ms": 0}
        stream.send(UPLOADS[number::4], stream.producer(**config), keyed=False)
    assert stream.settle(timeout=45)["lag"] == 0
    assert_export_equals_batch(stream.cli.export(), UPLOADS)
    until(lambda: stream.committed() == len(UPLOADS))
    assert sum(worker.port.metric("refreshing") for worker in workers) == 1


def test_agents_leave_the_publishing_to_a_refresher_and_its_standby(stream):
    agent = stream.cli.start_worker("--role", "stream", "--role", "images")
    stream.send(UPLOADS[:200])
    until(lambda: agent.port.metric("events_total") == 200)
    assert "no worker is publishing: start one" in stream.cli.run("status").stdout

    first, second = (stream.cli.start_worker("--role", "refresher") for _ in range(2))
    assert stream.settle(timeout=30)["published_photos"] == 200
    until(lambda: second.port.metric("standby_warm"))
    assert "running, with a warm standby" in stream.cli.run("status").stdout
    first.terminate()
    stream.send(UPLOADS[200:])
    stream.settle(timeout=30)
    assert_export_equals_batch(stream.cli.export(), UPLOADS)
    assert [one.port.metric("refreshing") for one in (agent, second)] == [0, 1]
    assert second.port.metric("events_total") == second.port.metric("standby_warm") == 0


def test_aborted_records_do_not_count_and_markers_leave_no_lag(stream):
    stream.cli.start_worker()
    producer = stream.producer(**{"transactional.id": stream.topic})
    producer.init_transactions()
    for upload in UPLOADS[:40]:
        for event, end in [
            (upload, producer.commit_transaction),
            ({"op": "erase", "user": upload["user"]}, producer.abort_transaction),
        ]:
            producer.begin_transaction()
            stream.send([event], producer)
            end()
    assert stream.settle(timeout=30)["photos"] == 40
    ends = sum(extent.end for extent in stream.kafka.extents(stream.topic).values())
    until(lambda: stream.committed() >= ends > 80)


def test_invalid_events_go_to_dead_letters_and_the_stream_goes_on(stream):
    worker = stream.cli.start_worker()
    large = json.dumps(row("ana", lat=91, padding="x" * 3_000_000)).encode()
    mixed = b"\n".join(
        [json.dumps(row("ana", 1)).encode(), b"{oops", json.dumps(row("ana", 2)).encode()]
    )
    stream.send([None, b"\xff\xfe", b"[" * 50_000, large, mixed, row("bo")], partition=1)
    assert stream.settle(timeout=30)["photos"] == 3
    assert [(x.reason, *x.arrival[1:4], x.value) for x in stream.dead_letters()] == [
        ("json", 1, 0, 0, b""),
        ("json", 1, 1, 1, b"\xff\xfe"),
        ("limit", 1, 2, 1, b"[" * 50_000),
        ("position", 1, 3, 1, large),
        ("json", 1, 4, 2, b"{oops"),
    ]
    assert worker.port.metric("dead_letters_total", reason="json") == 3
    assert worker.port.metric("events_total", outcome="uploaded") == 3


def test_a_mended_dead_letter_keeps_its_place_in_the_order(stream):
    stream.cli.start_worker()
    bad = [row("ana", id, lat=378) for id in ("kept", "deleted", "edited")]
    later = [{"op": "delete", "user": "ana", "id": "deleted"}, row("ana", "edited", ["later"])]
    assert stream.cli.json("send", stream.cli.file(bad + later))["rejected"] == 3
    stream.settle()
    assert "outside -90 to 90" in stream.cli.run("dead-letters", "list").stdout
    assert stream.cli.json("dead-letters", "replay", code=1) == {"rejected": 3}

    letters = stream.cli.json_lines("dead-letters", "list", "--reason", "position")
    mended = stream.cli.file([x | {"event": x["event"].replace("378", "37.8")} for x in letters])
    replay = ("dead-letters", "replay", "--from", mended)
    assert stream.cli.json(*replay) == {"uploaded": 1, "outdated": 2, "rejected": 0}
    assert stream.cli.json(*replay) == {"outdated": 3, "rejected": 0}
    assert [stream.store.counts(tag).photos for tag in ("bridge", "later")] == [1, 1]


def test_images_from_paths_and_inline_and_those_that_fail(stream, triton_server, network, tmp_path):
    (tmp_path / "good.jpg").write_bytes(photo())
    (tmp_path / "corrupt.jpg").write_bytes(b"?")
    large = encoded(opened(photo("coffee.png")).resize((1200, 800)), "BMP")
    rows = [row("ana", name, [name], image=f"{name}.jpg") for name in ("good", "corrupt", "late")]
    rows.append(row("ana", "inline", ["inline"], image_base64=base64.b64encode(large).decode()))
    stream.cli.start_worker("--triton-url", triton_server.address, "--image-root", tmp_path)
    stream.cli.run("send", stream.cli.file(rows))
    status = stream.settle()
    assert (status["photos"], status["unclassified"], status["model"]) == (4, 2, SMALL_MODEL)
    for tag, look in zip(
        ["good", "inline"], categories_of(network, [photo(), large], 10), strict=True
    ):
        assert set(stream.store.counts(tag).categories) == set(look)
    listed = {
        x["id"]: (x["reason"], bool(x["next_try"])) for x in stream.cli.json_lines("unclassified")
    }
    assert listed == {"corrupt": ("corrupt", False), "late": ("missing", True)}

    (tmp_path / "late.jpg").write_bytes(photo())
    queue = stream.store.shards[0].keys.images_later
    (first,) = stream.connection.call("zrange", queue, 0, 0)
    stream.connection.call("zadd", queue, {first: 0})  # a minute passes
    until(lambda: stream.store.counts("late").classified == 1)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_worker_listens_on_loopback_only_and_stops_cleanly(stream, stop, tmp_path):
    worker = stream.cli.start_worker()
    sockets = psutil.Process(worker.pid).net_connections()
    assert [s.laddr for s in sockets if s.status == "LISTEN"] == [("127.0.0.1", worker.port.number)]
    assert worker.port.get("/healthz")[0] == 200
    until(stream.store.has_refresher)
    worker.send_signal(stop)
    assert worker.wait() == 0
    assert not stream.store.has_refresher()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["own-redis", "worker-0.log"]


def test_a_compacted_topic_is_refused(stream):
    with stream.kafka.admin() as admin:
        options = {"configs": {"cleanup.policy": "compact"}}
        admin.create_topics({f"{stream.topic}-compact": options}, wait_for_metadata=True)
    refusal = stream.cli.run("worker", "--topic", f"{stream.topic}-compact", code=1)
    assert "is compacted" in refusal.stderr


def test_neither_a_replay_nor_an_old_dump_brings_an_erased_user_back(stream):
    theirs = [
        row("secret-user", f"secret-{n}", ["secret", "bridge"], image="secret.jpg")
        for n in range(3)
    ]
    dump = stream.cli.file([*theirs, row("secret-user", "secret-9", []), row("bo")])
    worker = stream.cli.start_worker()
    stream.cli.run("send", dump)
    stream.settle()
    assert "secret" in everything_in(stream.connection)
    stream.cli.run("send", "-", stdin='{"op": "erase", "user": "secret-user"}')
    stream.settle()
    assert "secret" not in everything_in(stream.connection)

    events = worker.port.metric("events_total")
    stream.store.connection.call("delete", stream.store.shards[0].keys.offsets)  # read it all again
    until(lambda: worker.port.metric("events_total") == events + 6)
    summary = stream.cli.json("ingest", dump)
    assert (summary["withheld"], stream.settle()["photos"]) == (4, 1)
    assert "secret" not in everything_in(stream.connection)
