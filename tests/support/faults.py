"""Doing real harm to real servers."""

import os
import signal
from contextlib import ExitStack, contextmanager

import redis

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.server import LOOPBACK, free_port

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
    return max((server.folder / "appendonlydir").glob("*.incr.aof"), key=os.path.getmtime)


def log_size(server):
    """Of the append-only file, once it holds every write that has been answered.

    While the disk is busy with an fsync, Redis answers first and writes later.
    """
    with redis.Redis.from_url(server.url) as client:
        until(lambda: client.info("persistence")["aof_buffer_length"] == 0)
    return _log(server).stat().st_size


def restart_with_log_cut_at(server, size):
    """As after a power cut: Redis comes back without the end of its append-only file."""
    kill(server)
    os.truncate(_log(server), size)
    revive(server)


class ClusterNode(RedisServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.bus_port = free_port()

    def command(self):
        return [
            *super().command(),
            "--cluster-enabled",
            "yes",
            "--cluster-port",
            str(self.bus_port),
        ]


@contextmanager
def redis_cluster(folder, size=3):
    with ExitStack() as stack:
        nodes = [stack.enter_context(ClusterNode(folder / f"node{n}")) for n in range(size)]
        clients = [redis.Redis(LOOPBACK, node.wait_until_ready().port) for node in nodes]
        for number, client in enumerate(clients):
            first, end = (16384 * n // size for n in (number, number + 1))
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", first, end - 1)
            client.execute_command("CLUSTER", "MEET", LOOPBACK, nodes[0].port, nodes[0].bus_port)
        until(lambda: all(client.cluster("info")["cluster_state"] == "ok" for client in clients))
        yield nodes
