"""Doing real harm to real servers."""

import os
import signal
from contextlib import contextmanager

import redis

from .kvrocks import KvrocksServer
from .waiting import until


def kill(server):
    os.kill(server.pid, signal.SIGKILL)
    until(lambda: not server.is_running())


def revive(server):
    server.start()
    server.wait_until_ready()


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def _log(server):
    if isinstance(server, KvrocksServer):
        return max((server.folder / "db").glob("*.log"))
    return max((server.folder / "appendonlydir").glob("*.incr.aof"), key=os.path.getmtime)


def log_size(server):
    """Of the append-only file, or Kvrocks's like, once it holds every write that has been answered.

    While the disk is busy with an fsync, Redis answers first and writes later.
    """
    with redis.Redis.from_url(server.url) as client:
        until(lambda: not client.info("persistence").get("aof_buffer_length"))
    return _log(server).stat().st_size


def restart_with_log_cut_at(server, size):
    """As after a power cut: Redis comes back without the end of its append-only file."""
    kill(server)
    os.truncate(_log(server), size)
    revive(server)


def empty_shard(connection, prefix, number):
    """At one instant, as when the node that holds it comes back with nothing."""
    script = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"
    base = f"{prefix}:{{{number}}}:"
    if connection.is_kvrocks:
        connection.client.pipeline().eval(script, 0, base + "*").execute()
    else:
        connection.call("eval", script, 1, base + "meta", base + "*")
