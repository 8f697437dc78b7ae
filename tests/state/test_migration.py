"""A store that release 0.1.0 wrote, in format 1."""

from contextlib import closing

import msgspec
import pytest

from placegraph.cli.local.redis import RedisServer
from placegraph.state.connection import Connection
from placegraph.state.migration import migrate
from placegraph.state.store import NeedsMigration, Store
from placegraph.suggest.examples import read_examples
from support.commands import Commands
from support.events import read_rows, row
from support.format_1 import assert_whole, export, unpack


@pytest.fixture
def folder(shared, tmp_path):
    return unpack(shared, tmp_path / ".placegraph")


@pytest.fixture
def before(shared):
    return export(shared)


def test_the_embedded_store_is_migrated_by_the_first_command(folder, before, shared, tmp_path):
    with Commands(tmp_path) as cli:
        assert_whole(cli, before)
        assert not (folder / "appendonlydir" / "appendonly.aof.1.incr.aof").exists()

        # Its erasure and its delete still hold.
        summary = cli.json("ingest", shared / "world" / "classified.jsonl")
        assert summary["withheld"] > 200
        assert summary["graph"]["photos"] == before["photos"]


def test_its_undated_rows_yield_to_any_dated_event(folder, shared, tmp_path):
    rows = read_rows(shared / "world" / "classified.jsonl")[:3]
    edits = [row(r["user"], r["id"], ["edited"], updated=1_000_000_000) for r in rows]
    with Commands(tmp_path) as cli:
        live = sum(
            r["id"] in [p["id"] for p in cli.json("export-user", r["user"])["photos"]] for r in rows
        )
        assert cli.json("ingest", cli.file(edits))["uploaded"] == live > 0


def test_a_failed_image_keeps_its_place_in_the_queue(folder, tmp_path):
    """The sample has none, so one of its photos is rewritten as format 1 would have it."""
    with RedisServer(folder) as server, Commands(tmp_path) as cli:
        client = server.wait_until_ready().client()
        key, field, record = next(
            (key.decode(), field.decode(), record)
            for key in client.keys("*:user:*")
            for field, packed in client.hgetall(key).items()
            if field.startswith(b"#") and (record := msgspec.msgpack.decode(packed))[0] == 0
        )
        failed = [*record[:5], [], "https://a.test/1", ["ana", "missing", "HTTP 404", 2, False]]
        client.hset(key, field, msgspec.msgpack.encode(failed))
        base, user = key.split("user:")
        client.zadd(base + "retries", {f"{user} {field[1:]}": 4102444800})
        (listed,) = cli.json_lines("unclassified")
        assert (listed["attempts"], listed["next_try"][:10]) == (2, "2100-01-01")
        assert cli.json("status")["unclassified"] == 1


def test_a_shared_redis_needs_the_command_which_resumes(folder, before, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    with (
        RedisServer(folder) as server,
        closing(Connection(server.wait_until_ready().url)) as connection,
        Commands(tmp_path / "elsewhere", redis_url=server.url) as cli,
    ):
        assert "placegraph migrate" in cli.run("status", code=1).stderr
        pages = []

        def stop_after_each_few_pages(users):
            pages.append(users)
            if len(pages) % 4 == 0:
                raise KeyboardInterrupt

        for _ in range(4):
            with pytest.raises(KeyboardInterrupt):
                migrate(connection, "placegraph", stop_after_each_few_pages)
            with pytest.raises(NeedsMigration):
                Store.open(connection)
        assert sum(pages) > 1400, "it started again each time"
        assert cli.export()["id"] == before["id"]  # readers are served meanwhile

        cli.run("migrate")
        assert_whole(cli, before)
        assert len(read_examples(Store.open(connection))) > 0
        assert connection.call("get", "placegraph:{0}:hold")  # which stops a writer of format 1
        cli.run("migrate")
        assert cli.json("verify")["ok"]
