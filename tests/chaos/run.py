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
from support.events import assert_export_equals_batch, from_file, parse_rows
from support.stores import live_records
from support.stream import Stream
from support.topologies import Cluster, LoneKvrocks, OneAddress
from support.waiting import until

from . import harms
from .reader import Reader
from .workload import FORGOTTEN

MORTAL = (sys.executable, "-P", Path(__file__).with_name("mortal_worker.py"))
STORES = {"pair": OneAddress, "cluster": Cluster, "kvrocks": LoneKvrocks}


@dataclass(frozen=True)
class Setup:
    store: str
    edges: str
    standby: bool = False
    """Two workers do nothing but publish, or stand by to."""
    keyed: bool = True
    codecs: tuple[str, ...] = ("none",)
    """Used in turn, one for each slice."""
    transactional: bool = False


HARSH = Setup("cluster", "paper", keyed=False, codecs=("lz4", "snappy", "zstd"), transactional=True)


class Run(ExitStack):
    def __init__(self, folder, workload, image_root, seed, setup):
        super().__init__()
        self.folder, self.workload, self.image_root = folder, workload, image_root
        self.random, self.setup = Random(seed), setup
        self.workers, self.slices_sent = [], 0
        self.synced = {}
        """For each node, how much of its log is never to be lost."""

    def go(self):
        """Returns some figures. Any broken promise is an AssertionError."""
        self._start()
        chosen = harms.in_some_order(self.setup, self.random)
        events, parts = self.workload.sent, 2 * len(chosen) + 1
        self._slices = (
            events[len(events) * n // parts : len(events) * (n + 1) // parts] for n in range(parts)
        )
        self.send_next()
        self.ingest()
        self.until(lambda: self.stream.store.counts(FORGOTTEN).photos == 2)
        self.stream.without_kafka().run("erase", FORGOTTEN)
        reader = Reader(self.stream.store, self.workload.sentinels)
        reader.start()
        self.callback(reader.stop.set)
        for harm in chosen:
            self.send_next()
            time.sleep(self.random.uniform(0, 1))
            harm(self)
        assert next(self._slices, None) is None
        return self._check(reader)

    def _start(self):
        self.redis = self.enter_context(STORES[self.setup.store](self.folder))
        self.triton = self.enter_context(TritonServer(self.folder / "triton", SMALL_MODEL))
        self.kafka = self.enter_context(KafkaServer(self.folder / "kafka")).wait_until_ready()
        self.stream = self.enter_context(
            Stream(self.kafka.address, self.redis.url, "chaos", self.folder, 6)
        )
        apart = [["refresher"], ["refresher"], ["stream", "images"], ["stream", "images"]]
        for roles in apart if self.setup.standby else [["all"], ["all"], ["stream"], ["images"]]:
            self.start_worker(*roles)
        self.until(lambda: all(worker.port.get("/readyz")[0] == 200 for worker in self.workers))

    def until(self, condition):
        """It gives up at once if a worker ends by itself."""

        def is_met():
            for worker in self.workers:
                assert worker.poll() in (None, -9), worker.log.read_text()[-4000:]
            return condition()

        return until(is_met, 300)

    def start_worker(self, *roles):
        arguments = ["--triton-url", self.triton.address, "--image-root", self.image_root]
        arguments += ["--shards", 16 if self.setup.store == "cluster" else 2]
        arguments += ["--edges", self.setup.edges, *(f"--role={role}" for role in roles)]
        self.workers.append(self.stream.cli.start_worker(*arguments, program=MORTAL, wait=False))
        self.workers[-1].roles = roles

    def replace(self, killed):
        assert killed.wait() == -9, killed.log.read_text()
        self.workers.remove(killed)
        self.start_worker(*killed.roles)

    def send_next(self):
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

    def ingest(self):
        """It fails for its undated removals of streamed photos, or while Redis lacks records."""
        cli = self.stream.without_kafka()
        return cli.run("ingest", cli.file(self.workload.dump, "dump.jsonl"), code=None)

    def _check(self, reader):
        stream, rows = self.stream, self.workload.classified
        assert "ingested" in stream.cli.run("status", "--wait", "--timeout", 500, code=1).stderr
        assert "could not apply" in self.ingest().stderr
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
