"""One chaos run: send a slice of the events, do some harm, send the next; then check everything."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.triton import TritonServer
from placegraph.concepts import history
from placegraph.inference.networks.classifier import SMALL_MODEL
from placegraph.state.keys import shard_number, user_key
from placegraph.streams.kafka.transport import SESSION_SECONDS
from support import faults
from support.events import assert_export_equals_batch, from_file, parse_rows
from support.stores import live_records
from support.stream import Stream
from support.topologies import Cluster, OneAddress
from support.waiting import until

from .reader import Reader
from .workload import FORGOTTEN

MORTAL = (sys.executable, "-P", Path(__file__).with_name("mortal_worker.py"))
KILL_POINTS = ("mid-batch", "mid-publish", "mid-image", "mid-results")


@dataclass(frozen=True)
class Setup:
    cluster: bool = False
    """Otherwise a primary and its replica, behind one address."""
    keyed: bool = True
    codecs: tuple[str, ...] = ("none",)
    """Used in turn, one for each slice."""
    transactional: bool = False


HARSH = Setup(cluster=True, keyed=False, codecs=("lz4", "snappy", "zstd"), transactional=True)


class Run(ExitStack):
    def __init__(self, folder, workload, image_root, seed, setup):
        super().__init__()
        self.folder, self.workload, self.image_root = folder, workload, image_root
        self.random, self.setup = Random(seed), setup
        self.workers, self.slices_sent = [], 0
        self._synced = {}

    def go(self):
        """Returns some figures. Any broken promise is an AssertionError."""
        self._start()
        harms = [
            *(lambda point=point: self._kill_at(point) for point in KILL_POINTS),
            *(self._freeze_a_worker, self._add_a_worker),
            *(self._restart_kafka, self._restart_redis, self._restart_triton),
            *(self._fail_over, self._empty_a_shard, self._ingest_again),
            *([self._move_slots] if self.setup.cluster else []),
        ]
        self.random.shuffle(harms)
        # Early enough that the cuts still have far to move.
        harms.insert(self.random.randrange(4), lambda: self._kill_at("mid-re-cut"))
        events, parts = self.workload.sent, 2 * len(harms) + 1
        self._slices = (
            events[len(events) * n // parts : len(events) * (n + 1) // parts] for n in range(parts)
        )
        self._send_next()
        self._ingest()
        until(lambda: self.stream.store.counts(FORGOTTEN).photos == 2)
        self.stream.without_kafka().run("erase", FORGOTTEN)
        reader = Reader(self.stream.store, self.workload.sentinels)
        reader.start()
        self.callback(reader.stop.set)
        for harm in harms:
            self._send_next()
            time.sleep(self.random.uniform(0.2, 2))
            harm()  # each sends a slice too
        assert next(self._slices, None) is None
        return self._check(reader)

    def _start(self):
        self.redis = self.enter_context(
            (Cluster if self.setup.cluster else OneAddress)(self.folder)
        )
        self.triton = self.enter_context(TritonServer(self.folder / "triton", SMALL_MODEL))
        self.kafka = self.enter_context(KafkaServer(self.folder / "kafka")).wait_until_ready()
        self.stream = self.enter_context(
            Stream(self.kafka.address, self.redis.url, "chaos", self.folder, 6)
        )
        for role in ("all", "all", "stream", "images"):
            self._start_worker(role)
        until(lambda: all(worker.port.get("/readyz")[0] == 200 for worker in self.workers))

    def _start_worker(self, role="all"):
        arguments = ["--triton-url", self.triton.address, "--image-root", self.image_root]
        arguments += ["--shards", 16 if self.setup.cluster else 2, "--role", role]
        arguments += ["--edges", "paper" if self.setup.cluster else "things"]
        self.workers.append(self.stream.cli.start_worker(*arguments, program=MORTAL, wait=False))
        self.workers[-1].role = role

    def _send_next(self):
        events, setup = next(self._slices), self.setup
        config = {"compression.type": setup.codecs[self.slices_sent % len(setup.codecs)]}
        config |= {"transactional.id": "chaos"} if setup.transactional else {}
        producer = self.stream.producer(**config, **{"sticky.partitioning.linger.ms": 0})
        self.slices_sent += 1
        if not setup.transactional:
            self.stream.send(events, producer, setup.keyed)
            return
        producer.init_transactions()
        for start in range(0, len(events), 500):
            some = events[start : start + 500]
            never = [{"op": "erase", "user": e["user"]} for e in some[:20] if isinstance(e, dict)]
            for values, end in [
                (some, producer.commit_transaction),
                (never, producer.abort_transaction),
            ]:
                producer.begin_transaction()
                self.stream.send(values, producer, setup.keyed)
                end()

    def _kill_at(self, point):
        trigger = self.folder / f"kill-{point}"
        trigger.touch()
        self._send_next()
        until(lambda: not trigger.exists(), 300)
        (dead,) = until(lambda: [worker for worker in self.workers if worker.poll() is not None])
        assert dead.returncode == -9, dead.log.read_text()
        self.workers.remove(dead)
        self._start_worker(dead.role)

    def _freeze_a_worker(self):
        """The refresher if there is one, for longer than its session and its lease last."""
        worker = max(self.workers, key=lambda worker: worker.port.metric("refreshing"))
        with faults.frozen(worker.pid):
            self._send_next()
            time.sleep(SESSION_SECONDS + 3)

    def _add_a_worker(self):
        self._start_worker()
        self._send_next()

    def _restart_kafka(self):
        self._send_next()
        faults.kill(self.kafka)
        faults.revive(self.kafka)

    def _restart_redis(self):
        """It also loses up to a fifth of its writes."""
        self._send_next()
        node = self.random.choice(self.redis.primaries)
        size = faults.log_size(node)
        kept = max(int(size * self.random.uniform(0.8, 1)), min(size, self._synced.get(node, 0)))
        faults.restart_with_log_cut_at(node, kept)

    def _fail_over(self):
        """Behind one address, the old primary takes two more seconds of writes, which are lost."""
        if self.setup.cluster:
            self._send_next()
            self.redis.fail_over()
        else:
            self.redis.fail_over(meanwhile=lambda: (self._send_next(), time.sleep(2)))

    def _move_slots(self):
        """Redis itself loses keys if it loses its log in mid-move, so that part is never cut."""
        self._send_next()
        store = self.stream.store
        for key in (self.random.choice(store.shards).keys.meta, store.keys.graph):
            self.redis.move_slot(key, seconds=2)
        self._keep_the_logs_so_far()

    def _keep_the_logs_so_far(self):
        nodes = (*self.redis.primaries, self.redis.replica)
        self._synced = {node: faults.log_size(node) for node in nodes}

    def _empty_a_shard(self):
        self._send_next()
        shard = shard_number(user_key(FORGOTTEN), len(self.stream.store.shards))
        faults.empty_shard(self.stream.connection, "chaos", shard)
        self._keep_the_logs_so_far()  # or a later cut could undo this

    def _ingest_again(self):
        self._send_next()
        self._ingest()

    def _ingest(self):
        """It fails for its undated removals of streamed photos, or while Redis lacks records."""
        cli = self.stream.without_kafka()
        return cli.run("ingest", cli.file(self.workload.dump, "dump.jsonl"), code=None)

    def _restart_triton(self):
        faults.kill(self.triton)
        self._send_next()
        faults.revive(self.triton)

    def _check(self, reader):
        stream, rows = self.stream, self.workload.classified
        assert "ingested" in stream.cli.run("status", "--wait", "--timeout", 500, code=1).stderr
        assert "could not apply" in self._ingest().stderr
        stream.without_kafka().run("skip-missing", "--yes")
        status = stream.settle(timeout=500)
        dump = [e for e in from_file(1, *parse_rows(self.workload.dump)) if e.user != FORGOTTEN]
        assert [
            worker.log.read_text() for worker in self.workers if worker.poll() is not None
        ] == []
        assert (reader.torn, status["unclassified"], status["queued_images"]) == ([], 0, 0)
        assert len(reader.cuts) > 1, "the reader never saw the areas move"

        def comparable(user, photo):
            return user, photo.lat, photo.lon, photo.tags, sorted(photo.categories)

        stored = [comparable(user, r.photo) for (user, _), r in live_records(stream.store).items()]
        expected = [comparable(u, p) for u, p in history.live_photos(parse_rows(rows) + dump)]
        assert sorted(stored) == sorted(expected)
        assert {letter.value for letter in stream.dead_letters()} == self.workload.invalid
        assert_export_equals_batch(stream.cli.export(), rows, dump)
        assert stream.cli.json("verify")["ok"]
        return {
            "events": len(self.workload.sent),
            "with a wrong clock": sum(
                "clock" in e for e in self.workload.sent if isinstance(e, dict)
            ),
            "undated rows": len(self.workload.dump),
            "images": sum("image" in row for row in rows),
            "erasures": sum(row.get("op") == "erase" for row in rows),
            **{name: status[name] for name in ("photos", "concepts", "edges")},
            "versions read": len(reader.versions),
        }
