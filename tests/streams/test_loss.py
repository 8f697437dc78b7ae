"""Losses that reading the stream again cannot mend, or that its offsets do not show."""

import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition

from placegraph.state.graph.published import read_version
from placegraph.state.photos.user_data import erase_user, read_user
from placegraph.state.store import Store
from placegraph.streams.kafka.ledger import Ledger
from support import faults
from support.events import row
from support.waiting import until


def town(tag, lat, users=range(8)):
    return [row(f"u{user}", tag, [tag], lat=lat, lon=lat) for user in users]


def stop(worker):
    worker.terminate()
    assert worker.wait() == 0


def admin(stream):
    return closing(KafkaAdminClient(bootstrap_servers=stream.brokers))


@pytest.mark.parametrize("worker_runs", [False, True])
def test_blocks_settings_and_erasures_survive_an_emptied_redis(stream, worker_runs):
    worker, cli = stream.cli.start_worker("--shards", 3), stream.without_kafka()
    stream.send([*town("kept", 10), *town("blocked", 20), *town("freed", 30), *town("few", 40)[:7]])
    stream.settle()
    cli.run("block", "blocked", "freed")
    cli.run("block", "--remove", "freed")
    cli.run("configure", "--min-users", 7, "--model", "timm/resnet50.a1_in1k")
    cli.run("ingest", cli.file([{"op": "erase", "user": "u0", "updated": time.time()}]))
    before = cli.export()
    assert list(before["concepts"]) == ["freed", "kept"]

    if not worker_runs:
        stop(worker)
    stream.connection.call("flushall")
    if not worker_runs:
        stream.cli.start_worker()
    until(lambda: stream.connection.call("exists", f"{stream.topic}:{{graph}}:v1:graph"))
    assert stream.settle()["shards"] == 3
    for field in ("concepts", "photos", "method", "model"):
        assert cli.export()[field] == before[field]
    feed = stream.connection.call("xrange", stream.store.keys.changes)
    assert "blocked" not in str(feed)


def test_a_change_made_on_the_emptied_redis_joins_those_from_before(stream):
    stream.cli.run("ingest", stream.cli.file([]))
    stream.cli.run("block", "before")
    stream.connection.call("flushall")
    cli = stream.without_kafka()
    cli.run("ingest", cli.file([]))
    cli.run("block", "after")
    stream.cli.start_worker()
    assert cli.json("block") == ["after", "before"]


def test_lost_ingested_rows_keep_the_store_unsettled_until_that_is_accepted(stream):
    worker, cli = stream.cli.start_worker(), stream.without_kafka()
    stream.send(town("streamed", 10))
    cli.run("ingest", cli.file(town("ingested", 20)))
    stop(worker)
    stream.connection.call("flushall")
    cli.run("ingest", cli.file(town("others", 30, range(20))))  # more rows do not make up for them
    worker = stream.cli.start_worker()
    assert "lost 8 ingested" in stream.cli.run("status", "--wait", code=1).stderr
    status = cli.json("status")
    assert (status["settled"], status["lost_rows"], status["photos"]) == (False, 8, 28)
    assert "lost 8 ingested" in cli.run("verify", code=1).stderr
    assert worker.port.metric("lost_rows") == 8

    cli.run("skip-missing", stdin="n\n", code=130)
    assert not cli.json("status")["settled"]
    cli.run("skip-missing", "--yes")
    assert stream.settle()["lost_rows"] == 0
    assert cli.json("verify")["ok"]


def test_rows_lost_with_one_shard_are_noticed_without_any_kafka(cli, connection, prefix):
    cli.run("ingest", cli.file(town("ingested", 20, range(30))), "--shards", 2)
    faults.empty_shard(connection, prefix, 1)
    assert "skip-missing" in cli.run("ingest", cli.file([])).stderr
    status = cli.json("status")
    assert not status["settled"]
    assert 0 < status["lost_rows"] == 30 - status["photos"]


def test_an_emptied_shard_is_filled_again_before_anything_is_published(stream):
    stream.cli.start_worker("--shards", 2)
    stream.send(town("town", 10, range(120)))
    first = stream.settle()["version"]
    store, seen = stream.store, set()

    def is_published_again():
        version = read_version(store)
        seen.add(version.photos)
        return version.number > first and version.photos == 120

    faults.empty_shard(stream.connection, stream.topic, 1)
    until(is_published_again)
    assert seen == {120}


def test_an_emptied_store_knows_where_it_began_once_kafka_has_forgotten_its_group(stream):
    worker = stream.cli.start_worker()
    stream.send(town("town", 10), partition=0)
    stream.settle()
    stop(worker)
    with admin(stream) as kafka:
        kafka.delete_groups([stream.topic])
        kafka.delete_records({TopicPartition(stream.topic, 0): 5})
    stream.connection.call("flushall")
    worker = stream.cli.start_worker(wait=False)
    assert worker.wait(60) == 1
    assert "offsets 0 to 4" in worker.log.read_text()


def test_a_topic_made_anew_is_noticed_even_if_it_has_outgrown_the_old(stream):
    worker = stream.cli.start_worker()
    stream.send(town("old", 10, range(21)), partition=0)
    stream.settle()
    stop(worker)
    with admin(stream) as kafka:
        kafka.delete_topics([stream.topic])
        until(lambda: stream.topic not in kafka.list_topics())
        kafka.create_topics({stream.topic: {"num_partitions": 2}}, wait_for_metadata=True)
    stream.send([{"op": "erase", "user": "u0"}, *town("new", 20, range(1, 40))], partition=0)

    worker = stream.cli.start_worker(wait=False)
    assert worker.wait(30) == 1
    assert "made anew" in worker.log.read_text()
    assert not stream.cli.json("status")["settled"]
    stream.cli.run("skip-missing", "--yes")
    stream.cli.start_worker()
    assert stream.settle()["photos"] == 20 + 39


def test_a_shard_emptied_while_the_ledger_is_read_gets_all_its_erasures_back(stream, monkeypatch):
    stream.cli.run("ingest", stream.cli.file(town("kept", 10)))
    store, ledger, adopt = stream.store, Ledger(stream.kafka), Store.adopt_choices
    erase_user(store, "u0")
    ledger.sync(store)
    erase_user(store, "u1")

    def empty_once(store):
        monkeypatch.undo()
        faults.empty_shard(store.connection, store.prefix, 0)
        adopt(store)

    monkeypatch.setattr(Store, "adopt_choices", empty_once)
    ledger.sync(store)
    ledger.restore(store)
    assert all(read_user(store, user)[1] for user in ("u0", "u1"))
