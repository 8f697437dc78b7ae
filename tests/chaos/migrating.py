"""A store of format 1 is migrated on a shared Redis, while `migrate` and Redis are being killed."""

import itertools
import signal
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager
from pathlib import Path
from random import Random

import psutil

from placegraph.cli.local.redis import RedisServer
from placegraph.state.connection import Connection
from placegraph.state.keys import DEFAULT_PREFIX, GraphKeys
from placegraph.state.reader import GraphReader
from placegraph.state.store import Store
from placegraph.suggest.examples import read_examples
from support import faults, format_1
from support.commands import Commands
from support.waiting import until

HALTING = (sys.executable, "-P", Path(__file__).with_name("halting_command.py"))
_ATTEMPTS, _HALTS_AN_ATTEMPT, _MOST_CALLS_BETWEEN = 8, 3, 20


class Reader(threading.Thread):
    """While Redis is up, it must get the whole graph: the old version, or one made from it."""

    def __init__(self, url, before):
        super().__init__(daemon=True)
        self.stop, self.served, self.faults = threading.Event(), 0, []
        self.redis_is_up = threading.Lock()
        self._url, self._before = url, before

    def run(self):
        while not self.stop.wait(0.1):
            try:
                with self.redis_is_up:
                    snapshot = GraphReader.connect(self._url).snapshot()
                assert snapshot.concepts.keys() == self._before["concepts"].keys()
                assert snapshot.graph.photos == self._before["photos"]
                self.served += 1
            except Exception as error:
                self.faults.append(error)


def migrate_under_fire(folder, data, seed):
    """Returns some figures. The store must end as one that was migrated in peace."""
    before = format_1.export(data)
    with _shared_store(folder / "in-peace", data) as (server, cli):
        cli.run("migrate")
        expected = _contents(server)
    with _shared_store(folder / "under-fire", data) as (server, cli):
        reader = Reader(server.url, before)
        reader.start()
        kills = _keep_killing(server, cli, reader, Random(seed))
        cli.run("migrate")
        reader.stop.set()
        reader.join()
        assert reader.faults == []
        assert min(kills["migrate"], kills["Redis"]) >= 2, kills
        assert reader.served > kills.total()
        assert _contents(server) == expected
        format_1.assert_whole(cli, before)
    return {f"kills of {name}": count for name, count in kills.items()} | {
        "photos": before["photos"],
        "graphs read": reader.served,
    }


@contextmanager
def _shared_store(folder, data):
    with (
        RedisServer(format_1.unpack(data, folder / "server")) as server,
        Commands(folder, redis_url=server.wait_until_ready().url) as cli,
    ):
        yield server, cli


def _keep_killing(server, cli, reader, random):
    """In each attempt Redis loses some of its log twice, unnoticed, and then `migrate` dies."""
    kills, keys = Counter(), GraphKeys(DEFAULT_PREFIX)
    for attempt in range(1, _ATTEMPTS + 1):
        most = attempt * _MOST_CALLS_BETWEEN  # so that the later ones get as far as publishing
        gaps = (random.randint(3, most) for _ in range(_HALTS_AN_ATTEMPT))
        halts = " ".join(map(str, itertools.accumulate(gaps)))
        kept, process = faults.log_size(server), cli.start("migrate", program=(*HALTING, halts))
        for _ in range(_HALTS_AN_ATTEMPT - 1):
            if _halts(process):
                with reader.redis_is_up:
                    kept = random.randint(kept, faults.log_size(server))
                    faults.restart_with_log_cut_at(server, kept)
                kept = faults.log_size(server)
                kills["Redis"] += 1
                process.send_signal(signal.SIGCONT)
        kills["migrate"] += _halts(process)
        process.kill()
        if process.wait() == 0:
            break
        assert "Traceback" not in process.log.read_text()
        server.client().delete(keys.settings_lock, keys.lease)  # as ten seconds of waiting would
    return kills


def _halts(process):
    watched = psutil.Process(process.pid)
    until(lambda: process.poll() is not None or watched.status() == psutil.STATUS_STOPPED, 300)
    return process.returncode is None


def _contents(server):
    with closing(Connection(server.url)) as connection:
        store = Store.open(connection)
        users = {
            user: (stored.marker, dict(stored.records()))
            for shard in store.shards
            for _, user, stored in shard.scan_users()
        }
        counts = [(status.photos, status.queued, status.offsets) for status in store.statuses()]
        ingested = [connection.call("hgetall", shard.keys.ingested) for shard in store.shards]
        return users, counts, ingested, len(read_examples(store))
