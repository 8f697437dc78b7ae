import json
import re
import shlex
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

from placegraph.cli.sample import Sample
from placegraph.machine.tools import program
from placegraph.state.connection import Connection
from placegraph.state.graph import published
from placegraph.state.graph.public import Change
from placegraph.state.reader import GraphReader
from placegraph.state.store import Store
from support import faults
from support.events import delete, parse_rows, upload
from support.stores import settled_graph, write

MANUAL = (Path(__file__).parents[2] / "docs/reading.md").read_text()


def town(tag, users=range(5)):
    return [upload(user, tag, tag, 1, 1, range(10)) for user in users]


def publish(store, *events):
    write(store, *events)
    return settled_graph(store)


@pytest.fixture
def lone(own_redis):
    with closing(Connection(own_redis.url)) as connection:
        yield Store.open_or_create(connection)


@pytest.mark.redis_only
def test_the_manuals_commands_read_the_graph_as_a_user_who_can_read_nothing_else(lone, own_redis):
    sample = Sample(with_photos=False)
    *uploads, fifth = parse_rows([*sample.uploads, sample.fifth_upload])
    publish(lone, *uploads)
    graph = publish(lone, fifth)

    def run(*arguments):
        cli = program("redis-server", "redis-server", 7).with_name("redis-cli")
        command = [cli, "-p", str(own_redis.port), "--json", "--no-auth-warning", *arguments]
        return subprocess.check_output(command, text=True)

    lines = re.findall(r"^redis-cli (.*)", MANUAL.replace("\\\n", ""), re.MULTILINE)
    acl, *commands = map(shlex.split, lines)
    run(*acl)
    login = ("--user", "reader", "--pass", "choose-a-password")
    one, snapshot, current, near, feed = (json.loads(run(*login, *c)) for c in commands)

    concept, version = map(json.loads, one)
    assert concept["representatives"] == ["bridge"]
    assert version["number"] == published.read_version(lone).number >= 2
    assert concept["similarities"][0] >= 0.5
    assert concept["related"] == [{"tag": "bridge", "users": concept["users"]}]
    assert snapshot.keys() == {*graph.concepts, "#version", "#current"}
    assert json.loads(snapshot["bridge"])["represents"] == ["batteryspencer", "towerbridge"]
    assert version["published_at"] <= float(current) <= time.time()
    assert near == ["batteryspencer#0"]
    assert r"\"tag\":\"capebyron\",\"change\":\"added\"" in json.dumps(feed)
    assert not re.search(r"user\d|newcomer", str([snapshot, feed]))

    for key in lone.connection.scan(""):
        assert ("NOPERM" in run(*login, "HGETALL", key)) == (":v1:" not in key), key
    assert "NOPERM" in run(*login, "DEL", lone.keys.graph)
    reader = GraphReader.connect(own_redis.url.replace("//", "//reader:choose-a-password@"))
    assert reader.poll().snapshot.graph == graph
    assert publish(lone, delete(fifth.user, fifth.id, at=2**62)) == reader.poll().snapshot.graph


def test_each_change_has_its_reason(store):
    reader = GraphReader(store.connection.client, store.prefix)
    assert reader.poll() is None
    publish(store, *town("pier"))
    assert reader.poll().changes is None
    assert reader.poll() is None

    publish(store, *town("dock"))
    assert Change("dock", "added", "geospatial and visual") in reader.poll().changes
    publish(store, upload(0, "again", "dock", 1, 1))
    assert Change("dock", "changed", "photos") in reader.poll().changes
    publish(store, delete(1, "pier"))
    assert Change("pier", "retired", "too low: users") in reader.poll().changes
    store.change_blocked(add=["dock"])
    publish(store)
    assert reader.poll().changes == [Change("dock", "retired", "blocked")]


def test_the_feed_is_bounded_and_a_reader_that_falls_behind_starts_again(store, monkeypatch):
    monkeypatch.setattr(published, "FEED_LENGTH", 2)
    reader = GraphReader(store.connection.client, store.prefix)
    publish(store, *town("first"))
    reader.poll()
    for tag in ("a", "b", "c"):
        graph = publish(store, *town(tag))
    assert store.connection.call("xlen", store.keys.changes) == 2
    assert (reader.poll().changes, reader.current.graph) == (None, graph)


def test_a_restore_is_noticed_even_when_the_numbers_match(lone, own_redis):
    reader = GraphReader(lone.connection.client)
    publish(lone, *town("first"))
    size = faults.log_size(own_redis)
    publish(lone, *town("lost"))
    reader.poll()
    faults.restart_with_log_cut_at(own_redis, size)
    for tag in ("other", "more"):
        graph = publish(lone, *town(tag))
    assert (reader.poll().changes, reader.current.graph) == (None, graph)


def test_versions_that_come_during_a_poll_are_never_mixed(store, monkeypatch):
    reader = GraphReader(store.connection.client, store.prefix)
    publish(store, *town("a"), *town("b"))
    reader.poll()
    publish(store, *town("a", [5]))
    real, later = reader._fetch, [town("b", [5]), town("c"), town("a", [6])]

    def fetch_after_another_version(tags):
        if later:
            publish(store, *later.pop())
        return real(tags)

    monkeypatch.setattr(reader, "_fetch", fetch_after_another_version)
    assert reader.poll().changes
    assert (later, reader.current) == ([], reader.snapshot())


def test_a_place_at_the_pole_is_published(store):
    publish(store, *(upload(user, 1, "pole", 90_000_000, 180_000_000) for user in range(5)))
    assert store.connection.call("zrange", store.keys.places, 0, -1) == [b"pole#0"]
