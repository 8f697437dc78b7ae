"""What differs on Kvrocks. `pytest --store kvrocks` runs the other tests on it."""

import resource
import shutil
import signal
import threading
from collections import Counter
from contextlib import closing, suppress
from itertools import takewhile

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from placegraph.cli.commands.running.checkup import Checkup
from placegraph.cli.settings import Settings
from placegraph.concepts.errors import Outage, PlacegraphError
from placegraph.refresh.verify import verify
from placegraph.state import kvrocks
from placegraph.state.connection import Connection
from placegraph.state.store import Store
from support import faults
from support.events import erase, graph_of, row, upload
from support.kvrocks import KvrocksServer
from support.stores import live_records, settled_graph, write
from support.waiting import until

from .test_stream_equals_batch import Machine

UPLOADS = [upload(user, 1, "bridge arch") for user in range(6)]


class Plain(KvrocksServer):
    """Its files can be searched, and one that may not grow gives an error, as on a full disk."""

    def __init__(self, folder):
        super().__init__(folder, settings={"rocksdb.compression": "no"})

    def command(self):
        ignoring = f'trap "" {signal.SIGXFSZ.value}; exec "$@"'
        return ["sh", "-c", ignoring, "sh", *super().command()]


@pytest.fixture
def redis_server(tmp_path):
    with Plain(tmp_path / "kvrocks") as server:
        yield server.wait_until_ready()


def test_the_published_graph_ends_equal_to_the_batch_one(connection):
    seen = Counter()
    run_state_machine_as_test(
        lambda: Machine(connection, seen),
        settings=settings(max_examples=12, stateful_step_count=40),
    )
    assert all(seen[what] for what in ("edges added", "deleted", "erased", "followed")), seen


def test_a_script_that_is_killed_half_way_is_kept_whole_or_not_at_all(redis_server, connection):
    connection._scripts["count"] = connection.client.register_script(
        "for field = 1, 20000 do redis.call('HINCRBY', KEYS[1], field, 1) end"
    )
    is_under_way = threading.Event()

    def keep_counting():
        with suppress(Exception):
            while True:
                connection.run("count", ["counts"])
                is_under_way.set()

    writer = threading.Thread(target=keep_counting)
    writer.start()
    assert is_under_way.wait(60)
    writer.join(0.05)
    faults.kill(redis_server)
    writer.join()
    faults.revive(redis_server)
    counts = redis_server.client().hvals("counts")
    assert (len(counts), len(set(counts))) == (20000, 1)


def test_a_full_disk_is_an_outage_and_the_graph_can_still_be_read(redis_server, store, cli):
    write(store, *UPLOADS)
    graph = settled_graph(store)
    resource.prlimit(redis_server.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    with pytest.raises(Outage, match="IO error"):
        write(store, upload("late", 1))
    assert cli.export()["photos"] == graph.photos == 6
    faults.kill(redis_server)
    faults.revive(redis_server)
    store.connection.client.connection_pool.disconnect()
    assert (len(live_records(store)), verify(store).differences) == (6, [])


def test_an_erasure_reaches_the_disk_or_erase_says_why_not(redis_server, connection, cli):
    def found(but=None):
        files = (path for path in redis_server.folder.rglob("*") if path.is_file())
        data = b"".join(path.read_bytes() for path in files if path.name.split("-")[0] != but)
        return [word for word in (b"secrettag", b"secret-id", b"kepttag") if word in data]

    rows = [row("ana", "secret-id", ["secrettag"], image="a.jpg"), row("bo", tags=["kepttag"])]
    cli.run("ingest", cli.file(rows))
    kvrocks.rewrite_files(connection.call)  # so that she is in the tables, and not just the log
    assert found() == [b"secrettag", b"secret-id", b"kepttag"]
    said = cli.run("erase", "ana").stdout
    assert ("files of Redis" in said, "MANIFEST" in said) == (False, True)
    until(lambda: found(but="MANIFEST") == [b"kepttag"], 10)
    redis_server.restart()
    assert found() == [b"kepttag"]

    redis_server.client().config_set("rocksdb.enable_blob_files", "yes")
    assert "Set `rocksdb.enable_blob_files no`" in cli.run("erase", "bo").stdout


def test_a_backup_is_restored(redis_server, connection, store, tmp_path):
    write(store, *UPLOADS)
    connection.call("execute_command", "BGSAVE")
    until((redis_server.folder / "backup" / "CURRENT").exists)
    write(store, erase(0))
    shutil.copytree(redis_server.folder / "backup", tmp_path / "restored" / "db")
    with (
        KvrocksServer(tmp_path / "restored") as restored,
        closing(Connection(restored.wait_until_ready().url)) as other,
    ):
        assert settled_graph(Store.open(other, store.prefix)) == graph_of(UPLOADS)


@pytest.mark.parametrize(
    ("setting", "value", "remedy"),
    [
        ("rocksdb.write_options.disable_wal", "yes", "disable_wal no"),
        ("rocksdb.write_options.write_batch_max_bytes", 100_000, "write_batch_max_bytes 0"),
    ],
)
def test_a_setting_that_could_tear_a_write_is_refused(tmp_path, setting, value, remedy):
    with (
        KvrocksServer(tmp_path, settings={setting: value}) as server,
        pytest.raises(PlacegraphError, match=remedy),
    ):
        Connection(server.wait_until_ready().url)


def test_doctor_names_the_settings_that_keep_erased_users(connection, tmp_path):
    assert kvrocks.advice(connection.call) == []
    with KvrocksServer(tmp_path / "other", settings={"rocksdb.wal_ttl_seconds": 10800}) as server:
        server.wait_until_ready().client().config_set("compact-cron", "")
        with Checkup(Settings(redis_url=server.url)) as checkup:
            found = list(takewhile(lambda one: one.subject == "Redis", checkup.findings()))
    assert [one.verdict for one in found[:3]] == ["ok", "warning", "warning"]
    assert found[0].text.startswith("Kvrocks 2.")
    assert "Set `rocksdb.wal_ttl_seconds 0`" in found[1].text
    assert "Set `compact-cron 0 3 * * *`" in found[2].text
