"""The embedded store on a real small disk, which is filled up or made read-only.

The disk is a tmpfs in a mount namespace of the test's own, which the commands enter.
"""

import json
import os
import shutil
import subprocess
import tarfile
from contextlib import suppress
from pathlib import Path

import pytest
import redis

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.sample import Sample
from support import commands, faults
from support.commands import Commands
from support.events import row
from support.waiting import until


class Disk:
    def __init__(self, path, holder):
        self.path = path
        self.inside = Path(f"/proc/{holder}/root{path}")
        self.enter = ("nsenter", f"--target={holder}", "-U", "-m", "--preserve-credentials")

    def fill(self):
        """Redis keeps trying to write, and takes back what does not fit."""
        with (self.inside / "filler").open("ab", buffering=0) as filler:
            while os.statvfs(self.inside).f_bavail:
                with suppress(OSError):
                    filler.write(bytes(1 << 20))

    def protect(self):
        subprocess.run([*self.enter, "mount", "-o", "remount,bind,ro", self.path], check=True)

    def files(self):
        return {path: path.read_bytes() for path in self.inside.rglob("*") if path.is_file()}


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=16m tmpfs "$0" && echo mounted && cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", script, path], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not make a mount namespace")
        yield Disk(path, holder.pid)


@pytest.fixture
def cli(disk, tmp_path, monkeypatch):
    """With the demo's sample ingested, and the temporary folder on the same disk."""
    monkeypatch.setattr(commands, "PLACEGRAPH", (*disk.enter, *commands.PLACEGRAPH))
    monkeypatch.setenv("TMPDIR", str(disk.path))
    with Commands(tmp_path, data_dir=disk.path / "data") as cli:
        cli.run("ingest", cli.file(Sample(with_photos=False).uploads))
        yield cli


@pytest.mark.parametrize(
    ("harm", "cause"), [(Disk.fill, "No space left on device"), (Disk.protect, "Read-only file")]
)
def test_a_store_that_cannot_be_written_is_read_and_refuses_writes(disk, cli, harm, cause):
    graph = cli.export()
    harm(disk)
    before = disk.files()
    assert cli.export() == graph
    assert cli.json("status", "--wait")["settled"]
    assert cli.json("verify")["ok"]
    for command in [("block", "bridge"), ("ingest", cli.file([row(1)]))]:
        done = cli.run(*command, code=1)
        assert f"cannot be written: {cause}" in done.stderr.splitlines()[-1]
        assert done.stdout == ""
    assert disk.files() == before


def test_a_read_only_store_of_format_1_is_migrated_in_memory(disk, cli, shared):
    shutil.rmtree(disk.inside / "data")
    with tarfile.open(shared / "stores" / "format-1.tar.xz") as archive:
        archive.extractall(disk.inside / "data", filter="data")
    disk.protect()
    assert cli.json("status", "--wait")["photos"] == cli.export()["photos"] > 0


def test_a_snapshot_and_a_log_that_was_cut_short_are_read_as_redis_reads_them(disk, cli):
    with RedisServer(disk.inside / "data" / "redis") as server:
        client = redis.Redis.from_url(server.wait_until_ready().url)
        client.bgrewriteaof()
        until(lambda: not client.info("persistence")["aof_rewrite_in_progress"])
    cli.run("block", "bridge")
    graph = cli.export()
    with next(disk.inside.rglob("*.incr.aof")).open("ab") as log:
        log.write(b"*1\r\n$5\r\nMULTI\r\n*1\r\n$8\r\nFLUSHALL\r\n*1\r\n$4\r\nEX")
    disk.protect()
    assert cli.export() == graph


def test_a_write_that_redis_answered_but_could_not_save_is_an_error(disk, cli):
    script = (
        "import os, sys, pathlib, redis\n"
        "from placegraph.cli.redis_address import redis_url\n"
        "from placegraph.cli.settings import Settings\n"
        "with redis_url(Settings(pathlib.Path(os.environ['PLACEGRAPH_DATA_DIR']))) as url:\n"
        "    print(redis.Redis.from_url(url).set('key', bytes(17 << 20)), flush=True)\n"
        "    sys.stdin.read()\n"
    )
    writer = cli.start("-c", script, program=commands.PLACEGRAPH[:-2], stdin=subprocess.PIPE)
    until(lambda: "True" in writer.log.read_text())
    disk.fill()
    assert cli.json("status")["settled"]
    assert "No space left on device" in cli.run("block", "bridge", code=1).stderr
    writer.stdin.close()
    assert writer.wait() == 1
    assert "the last changes to the store are not saved" in writer.log.read_text()


def test_the_embedded_redis_has_a_memory_limit_that_can_be_changed(tmp_path):
    with Commands(tmp_path) as cli, RedisServer(tmp_path / ".placegraph" / "redis") as server:
        client = redis.Redis.from_url(server.wait_until_ready().url)
        memory = client.info("memory")
        assert 0 < memory["maxmemory"] <= memory["total_system_memory"] / 2
        cli.run("ingest", "-", "--redis-maxmemory", "300 MB", stdin=json.dumps(row(1)))
        assert client.info("memory")["maxmemory"] == 300 << 20
        assert "500mb or 8gb" in cli.run("status", "--redis-maxmemory", "8", code=2).stderr


def test_half_a_script_in_a_torn_log_does_not_come_back_at_a_later_start(tmp_path):
    script = "redis.call('RPUSH', 'pushed', ARGV[1]) redis.call('SET', 'last', ('x'):rep(100))"
    with RedisServer(tmp_path) as server:
        server.wait_until_ready().client().eval(script, 0, "torn")
        faults.restart_with_log_cut_at(server, faults.log_size(server) - 50)
        server.client().eval(script, 0, "whole")
        server.restart()
        assert server.client().lrange("pushed", 0, -1) == [b"whole"]
