"""Outages, and a Redis that comes back with less than it had."""

import json
import signal

import pytest
from kafka import TopicPartition

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.triton import TritonServer
from placegraph.cli.sample import Sample
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.state.graph.published import read_version
from support import faults
from support.events import assert_export_equals_batch, row
from support.pictures import photo
from support.stream import Stream
from support.waiting import until

UPLOADS = Sample(with_photos=False).uploads
EARLY, LATE = UPLOADS[:300], UPLOADS[300:]


def until_waiting_for(service, worker):
    """The outage shows in readiness, metrics and the log, and the worker is still healthy."""
    until(lambda: "unavailable" in json.loads(worker.port.get("/readyz")[1])[service])
    until(lambda: f"{service} is unavailable" in worker.log.read_text())
    until(lambda: worker.port.metric("dependency_up", service=service) == 0)
    assert worker.port.get("/healthz")[0] == 200


def assert_whole(stream, worker, uploads=UPLOADS):
    stream.settle(timeout=45)
    assert_export_equals_batch(stream.cli.export(), uploads)
    assert stream.dead_letters() == []
    until(lambda: worker.port.get("/readyz")[0] == 200)


def test_while_redis_is_full_nothing_is_committed_and_nothing_is_lost(stream):
    worker = stream.cli.start_worker()
    stream.send(EARLY)
    until(lambda: stream.committed() == len(EARLY))
    stream.connection.call("config_set", "maxmemory", 1)
    stream.send(LATE)
    until_waiting_for("Redis", worker)
    worker.terminate()  # which commits all that it takes for written
    assert worker.wait() == 0
    assert stream.committed() == len(EARLY)

    worker = stream.cli.start_worker(wait=False)
    until(lambda: "maxmemory" in worker.log.read_text())
    stream.connection.call("config_set", "maxmemory", 0)
    assert_whole(stream, worker)


def test_redis_goes_down_and_comes_back(stream, own_redis):
    worker = stream.cli.start_worker()
    stream.send(EARLY)
    faults.kill(own_redis)
    stream.send(LATE)
    until_waiting_for("Redis", worker)
    faults.revive(own_redis)
    assert_whole(stream, worker)


def test_kafka_goes_down_and_comes_back(own_redis, prefix, tmp_path):
    with (
        KafkaServer(tmp_path / "kafka") as kafka,
        Stream(kafka.wait_until_ready().address, own_redis.url, prefix, tmp_path) as stream,
    ):
        worker, leaver = stream.cli.start_worker(), stream.cli.start_worker()
        stream.send(EARLY)
        faults.kill(kafka)
        until_waiting_for("Kafka", worker)
        leaver.send_signal(signal.SIGTERM)
        assert leaver.wait(60) == 0
        faults.revive(kafka)
        stream.kafka.close()  # our own client may still be backing off from the outage
        stream.send(LATE)
        assert_whole(stream, worker)


def test_a_triton_outage_holds_up_no_event_and_leaves_no_photo_unclassified(
    stream, triton_runs_here, tmp_path
):
    (tmp_path / "photo.jpg").write_bytes(photo())
    with TritonServer(tmp_path / "triton", SMALL_MODEL) as triton:
        worker = stream.cli.start_worker("--triton-url", triton.address, "--image-root", tmp_path)
        faults.kill(triton)
        stream.send([row(user, image="photo.jpg") for user in range(7)])
        until_waiting_for("Triton", worker)
        stream.send([{"op": "delete", "user": 6, "id": 1}])
        until(lambda: stream.committed() == 8 and worker.port.metric("photos") == 6)
        status = stream.cli.json("status")
        assert (status["settled"], status["queued_images"]) == (False, 6)
        assert worker.port.metric("queued_images") == 6
        faults.revive(triton)
        assert stream.settle()["unclassified"] == 0
    assert (stream.store.counts("bridge").classified, stream.dead_letters()) == (6, [])


@pytest.mark.parametrize("loss", ["the last writes", "everything"])
def test_an_idle_worker_notices_what_redis_lost_and_reads_it_again(stream, own_redis, loss):
    worker = stream.cli.start_worker("--shards", 3, "--min-users", 5)
    stream.send(EARLY)
    stream.settle()
    size = faults.log_size(own_redis)
    stream.send(LATE)
    stream.settle()
    faults.restart_with_log_cut_at(own_redis, 0 if loss == "everything" else size)
    until(
        lambda: (
            worker.port.metric("rewinds_total")
            and stream.connection.call("exists", f"{stream.topic}:{{graph}}:settings")
        ),
        30,
    )
    assert_whole(stream, worker)
    assert len(stream.store.shards) == 3


def test_a_new_worker_resumes_from_redis_and_not_from_kafkas_commits(stream, own_redis):
    worker = stream.cli.start_worker()
    stream.send(UPLOADS)
    until(lambda: stream.committed() == len(UPLOADS))
    worker.terminate()
    worker.wait()
    stream.connection.call("flushall")
    assert_whole(stream, stream.cli.start_worker())


def test_if_kafka_no_longer_has_them_the_worker_says_so_and_publishes_nothing(stream):
    worker = stream.cli.start_worker()
    stream.send(EARLY, partition=0)
    stream.send(LATE, partition=1)
    until(lambda: stream.committed() == len(UPLOADS))
    with stream.kafka.admin() as admin:
        admin.delete_records({TopicPartition(stream.topic, 0): 100})
    stream.connection.call("flushall")
    assert worker.wait(60) == 1
    assert f"{stream.topic}:0 offsets 0 to 99" in worker.log.read_text()
    assert "skip-missing" in stream.cli.run("worker", code=1).stderr
    assert (
        "Redis has lost 624 records" in stream.cli.run("ingest", stream.cli.file([]), code=1).stderr
    )
    assert read_version(stream.store) is None
    assert stream.cli.json("status")["lost"] == len(UPLOADS)

    stream.cli.run("skip-missing", "--yes")
    assert_whole(stream, stream.cli.start_worker(), UPLOADS[100:])


def test_a_new_store_starts_at_the_oldest_record_that_kafka_has(stream):
    stream.send(UPLOADS, partition=0)
    with stream.kafka.admin() as admin:
        admin.delete_records({TopicPartition(stream.topic, 0): 100})
    assert_whole(stream, stream.cli.start_worker(), UPLOADS[100:])
