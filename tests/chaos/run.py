"""One chaos run: send a slice of the events, do some harm, send the next; then check everything."""

import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random

from placegraph.cli.local.kafka import KafkaServer
from placegraph.cli.local.redis import RedisServer
from placegraph.cli.local.triton import TritonServer
from placegraph.concepts import batch
from placegraph.inference.classifier import SMALL_MODEL
from placegraph.state.keys import user_key
from placegraph.streams.transport import SESSION_SECONDS
from support import faults
from support.events import assert_export_equals_batch, parse_rows
from support.stores import live_records
from support.stream import Stream
from support.waiting import until

from .reader import Reader

MORTAL = (sys.executable, "-P", Path(__file__).with_name("mortal_worker.py"))


@dataclass(frozen=True)
class Setup:
    cluster: bool = False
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

    def go(self):
        """Returns some figures. Any broken promise is an AssertionError."""
        self._start()
        harms = [
            *(lambda point=point: self._kill_at(point) for point in ("mid-batch", "mid-publish")),
            *(self._freeze_a_worker, self._add_a_worker),
            *(self._restart_kafka, self._restart_redis, self._restart_triton),
        ]
        self.random.shuffle(harms)
        # Early enough that the cuts still have far to move.
        harms.insert(self.random.randrange(4), lambda: self._kill_at("mid-re-cut"))
        events, parts = self.workload.sent, 2 * len(harms) + 1
        self._slices = (
            events[len(events) * n // parts : len(events) * (n + 1) // parts] for n in range(parts)
        )
        self._send_next()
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
        if self.setup.cluster:
            self.redis = self.enter_context(faults.redis_cluster(self.folder / "redis"))
        else:
            self.redis = [self.enter_context(RedisServer(self.folder / "redis")).wait_until_ready()]
        self.triton = self.enter_context(TritonServer(self.folder / "triton", SMALL_MODEL))
        self.kafka = self.enter_context(KafkaServer(self.folder / "kafka")).wait_until_ready()
        self.stream = self.enter_context(
            Stream(self.kafka.address, self.redis[0].url, "chaos", self.folder, 6)
        )
        for _ in range(3):
            self._start_worker()
        until(lambda: all(worker.port.get("/readyz")[0] == 200 for worker in self.workers))

    def _start_worker(self):
        arguments = ["--triton-url", self.triton.address, "--image-root", self.image_root]
        arguments += ["--shards", 16 if self.setup.cluster else 2]
        self.workers.append(self.stream.cli.start_worker(*arguments, program=MORTAL, wait=False))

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
        self._start_worker()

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
        node = self.random.choice(self.redis)
        size = faults.log_size(node)
        faults.restart_with_log_cut_at(node, int(size * self.random.uniform(0.8, 1)))

    def _restart_triton(self):
        faults.kill(self.triton)
        self._send_next()
        faults.revive(self.triton)

    def _check(self, reader):
        stream, rows = self.stream, self.workload.classified
        status = stream.settle(timeout=500)
        assert [
            worker.log.read_text() for worker in self.workers if worker.poll() is not None
        ] == []
        assert (reader.torn, status["unclassified"]) == ([], 0)
        assert len(reader.cuts) > 1, "the reader never saw the areas move"

        def comparable(user, photo):
            return user, photo.lat, photo.lon, photo.tags, sorted(photo.categories)

        stored = [comparable(user, r.photo) for (user, _), r in live_records(stream.store).items()]
        expected = [comparable(user_key(u), p) for u, p in batch.live_photos(parse_rows(rows))]
        assert sorted(stored) == sorted(expected)
        assert {letter.value for letter in stream.dead_letters()} == self.workload.invalid
        assert_export_equals_batch(stream.cli.export(), rows)
        assert stream.cli.json("verify")["ok"]
        return {
            "events": len(self.workload.sent),
            "images": sum("image" in row for row in rows),
            "erasures": sum(row.get("op") == "erase" for row in rows),
            **{name: status[name] for name in ("photos", "concepts", "edges")},
            "versions read": len(reader.versions),
        }
