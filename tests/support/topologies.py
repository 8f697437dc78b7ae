"""Redis as it is run: a Cluster whose slots move, and primaries that give way to replicas."""

import asyncio
import threading
import time
from contextlib import ExitStack, suppress

import redis

from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.server import LOOPBACK, free_port

from .kvrocks import KvrocksServer
from .waiting import until


def client_of(server):
    return redis.Redis(LOOPBACK, server.port)


class Node(RedisServer):
    def command(self):
        return [*super().command(), "--repl-diskless-sync-delay", "0"]


class ClusterNode(Node):
    def __init__(self, folder):
        super().__init__(folder)
        self.bus_port = free_port()

    def command(self):
        cluster = ["--cluster-enabled", "yes", "--cluster-port", str(self.bus_port)]
        return [*super().command(), *cluster]


class Cluster(ExitStack):
    """Three primaries, of which the first has a replica."""

    def __init__(self, folder):
        super().__init__()
        nodes = [self.enter_context(ClusterNode(folder / f"node{n}")) for n in range(4)]
        *self.primaries, self.replica = self.nodes = nodes
        self.url = nodes[1].url
        clients = [client_of(node.wait_until_ready()) for node in nodes]
        for n, client in enumerate(clients[:3]):
            client.cluster("ADDSLOTSRANGE", 16384 * n // 3, 16384 * (n + 1) // 3 - 1)
            client.cluster("SET-CONFIG-EPOCH", n + 1)
        for client in clients:
            client.cluster("MEET", LOOPBACK, nodes[0].port, nodes[0].bus_port)
        until(lambda: all(client.cluster("info")["cluster_state"] == "ok" for client in clients))
        clients[3].cluster("REPLICATE", clients[0].cluster("MYID"))
        self._wait_until_all_agree()

    def fail_over(self):
        _wait_for_link(self.replica)
        client_of(self.replica).cluster("FAILOVER")
        self.primaries[0], self.replica = self.replica, self.primaries[0]
        self._wait_until_all_agree()

    def move_slot(self, key, seconds=0.0, meanwhile=lambda: None):
        """To the next primary, as `redis-cli --cluster reshard` does. This key goes first.

        For `seconds` the slot's keys are on both sides, and `meanwhile` is called.
        """
        clients = [client_of(node) for node in self.primaries]
        slot, ranges = clients[0].cluster("KEYSLOT", key), clients[0].cluster("SLOTS")
        port = next(owner[1] for first, last, owner, *_ in ranges if first <= slot <= last)
        here = [node.port for node in self.primaries].index(port)
        source, target = clients[here], clients[(here + 1) % 3]
        address = LOOPBACK, self.primaries[(here + 1) % 3].port
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))
        source.migrate(*address, [key], 0, 30_000)
        meanwhile()
        time.sleep(seconds)
        while keys := source.cluster("GETKEYSINSLOT", slot, 500):
            source.migrate(*address, keys, 0, 30_000)
        for client in (target, source, clients[(here + 2) % 3]):
            client.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))
        self._wait_until_all_agree()

    def _wait_until_all_agree(self):
        def view(node):
            ranges = client_of(node).cluster("SLOTS")
            return tuple(sorted((first, last, owner[1]) for first, last, owner, *_ in ranges))

        def agree():
            first, *others = map(view, [*self.primaries, self.replica])
            owners = {port for _, _, port in first}
            return set(others) == {first} and owners == {node.port for node in self.primaries}

        until(agree)
        _wait_for_link(self.replica)


def _wait_for_link(replica):
    until(lambda: client_of(replica).info("replication").get("master_link_status") == "up")


class Pair(ExitStack):
    """A primary and its replica."""

    def __init__(self, folder):
        super().__init__()
        self.primary, self.replica = self.nodes = [
            self.enter_context(Node(folder / name)).wait_until_ready() for name in ("one", "two")
        ]
        self.follow()

    def follow(self):
        client_of(self.replica).replicaof(LOOPBACK, self.primary.port)
        _wait_for_link(self.replica)

    @property
    def primaries(self):
        return [self.primary]


class OneAddress(Pair):
    """Behind a proxy, as a managed service has them. Open connections stay where they are."""

    def __init__(self, folder):
        super().__init__(folder)
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._relay, LOOPBACK, 0))
        self.url = f"redis://{LOOPBACK}:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()
        self.callback(loop.call_soon_threadsafe, server.close)

    def fail_over(self, meanwhile=lambda: None):
        """Whatever the old primary takes `meanwhile` is lost."""
        _wait_for_link(self.replica)
        client_of(self.replica).replicaof("NO", "ONE")
        meanwhile()
        client_of(self.primary).replicaof(LOOPBACK, self.replica.port)
        self.primary, self.replica = self.replica, self.primary
        self.follow()

    async def _relay(self, reader, writer):
        async def copy(source, sink):
            with suppress(OSError):
                while data := await source.read(1 << 20):
                    sink.write(data)
                    await sink.drain()
            sink.close()

        try:
            theirs = await asyncio.open_connection(LOOPBACK, self.primary.port)
        except OSError:
            writer.close()
        else:
            await asyncio.gather(copy(reader, theirs[1]), copy(theirs[0], writer))


class LoneKvrocks(ExitStack):
    def __init__(self, folder):
        super().__init__()
        server = self.enter_context(KvrocksServer(folder / "kvrocks")).wait_until_ready()
        self.url, self.primaries, self.nodes = server.url, [server], [server]


class Sentinel(RedisServer):
    def __init__(self, folder, primary):
        super().__init__(folder)
        self._primary = primary

    def command(self):
        config = self.folder / "sentinel.conf"
        config.write_text(
            f"bind {LOOPBACK}\nport {self.port}\n"
            f"sentinel monitor photos {LOOPBACK} {self._primary.port} 1\n"
            "sentinel down-after-milliseconds photos 1000\n"
        )
        return [super().command()[0], config, "--sentinel"]

    def is_ready(self):
        with suppress(redis.ConnectionError), self.client() as client:
            return client.ping()
