"""22 million generated uploads through Kafka, with edits and deletes, and then life on top.

A step that fails is reported, and the others go on. The store is then kept, and `--folder` takes it
up again without the load.
"""

import shutil
import tempfile
import time
import traceback
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import msgspec

from placegraph.cli.rows import ROWS_A_BATCH
from placegraph.streams.kafka.records import FROM_A_FILE
from placegraph.streams.kafka.send import pack

from . import commands, life
from .generator import Upload
from .latency import RATE
from .life import Figures
from .many_years import Decade
from .meters import GB, Running, disk_bytes, peak_memory
from .rig import Rig, kafka, table

_FLOW_SECONDS, _TAKEOVER_SECONDS = 60, 40
_LONGEST_WAIT = 1200


def run(_: Path, uploads: int = 22_000_000, folder: Path | None = None) -> None:
    home = folder or Path(tempfile.mkdtemp(prefix="placegraph-decade-"))
    for part in ("kafka", "redis"):
        (home / part).mkdir(parents=True, exist_ok=True)
    print(f"The store is in {home}", flush=True)
    with kafka(home / "kafka") as brokers, Rig("decade", brokers, folder=home / "redis") as rig:
        steps = _Steps(rig, Decade(uploads))
        table(f"A decade: {uploads:,} uploads", ["minute", "", ""], steps.figures())
    if steps.have_failed:
        raise SystemExit(f"A step failed. To go on with this store, give --folder {home}")
    if folder is None:
        shutil.rmtree(home)


class _Steps:
    def __init__(self, rig: Rig, decade: Decade) -> None:
        self.have_failed = False
        self._rig, self._decade = rig, decade
        self._agent = self._refresher = self._standby = None

    def figures(self) -> Figures:
        began = time.monotonic()
        steps = [] if self._rig.photos() else [self._feed, self._drain]
        steps += [self._settle, self._sizes, self._flow, self._verify, self._take_over]
        for step in (*steps, self._commands, self._sizes):
            for name, figure in self._tried(step):
                yield f"{(time.monotonic() - began) / 60:.1f}", name, figure

    def _tried(self, step: Callable[[], Figures]) -> Figures:
        try:
            for name, figure in step():
                self.have_failed |= str(figure).startswith(commands.FAILED)
                yield name, figure
        except Exception as error:
            traceback.print_exc()
            self.have_failed = True
            yield step.__name__.strip("_"), f"{commands.FAILED}: {error}"

    def _workers(self) -> tuple[Running, Running]:
        """Any that has ended is started again."""
        rig = self._rig
        rig.workers = [worker for worker in rig.workers if worker.is_alive]
        if self._refresher not in rig.workers:
            is_there = self._standby in rig.workers
            self._refresher = self._standby if is_there else rig.start_refresher()
            self._standby = None
            rig.wait_until_ready(self._refresher)
        if self._agent not in rig.workers:
            self._agent = rig.start_worker("--role", "stream")
        return self._agent, self._refresher

    def _more(self, count: int) -> list[Upload]:
        """Numbered past all that are stored, also by an earlier run."""
        stored = self._rig.photos()
        return self._decade.more(count, max(stored + stored // 150, self._decade.uploads) + 1000)

    def _feed(self) -> Figures:
        rig, decade, began = self._rig, self._decade, time.monotonic()
        feed(rig, decade)
        counts = f"{len(decade.users):,} users, {decade.edits:,} edits, {decade.deletes:,} deletes"
        yield "generated and sent", f"{counts}, in {time.monotonic() - began:.0f} s"

    def _drain(self) -> Figures:
        photos = self._decade.uploads - self._decade.deletes
        yield from life.drain(self._rig, *self._workers(), photos)

    def _settle(self) -> Figures:
        yield from life.settle(self._rig, self._workers()[1], _LONGEST_WAIT)

    def _sizes(self) -> Figures:
        rig, (agent, refresher) = self._rig, self._workers()
        yield "Redis", rig.redis_memory()
        peak, disk = peak_memory(rig.server.pid) / GB, disk_bytes(rig.server.folder) / GB
        yield "its peak, and its files", f"{peak:.2f} GB resident; {disk:.2f} GB"
        yield "the agent's peak", agent.peak
        yield "the refresher's peak", refresher.peak

    def _flow(self) -> Figures:
        yield from life.flow(self._rig, *self._workers(), self._more(_FLOW_SECONDS * RATE))
        yield "settling after that", f"{self._rig.wait_until_settled(_LONGEST_WAIT):.1f} s"

    def _verify(self) -> Figures:
        """A standby loads meanwhile. That lengthens both, but not their CPU time or memory."""
        rig, _ = self._rig, self._workers()
        began, standby = time.monotonic(), rig.start_refresher()
        self._standby, verify = standby, rig.start(rig.command("verify"), stdout=None)

        def is_warm() -> bool:
            return standby.port.get("/readyz")[0] == 200

        def warmth() -> Figures:
            rig.wait_until(is_warm, _LONGEST_WAIT)
            cost = f"{time.monotonic() - began:.0f} s, {standby.cpu():.0f} s of CPU, {standby.peak}"
            yield "a standby gets warm, beside `verify`", cost

        def verdict() -> Figures:
            yield f"`verify` passes on {rig.photos():,} photos", verify.finish(3 * _LONGEST_WAIT)

        while verify.is_alive and standby.is_alive and not is_warm():
            time.sleep(0.2)
        for step in (warmth, verdict) if verify.is_alive else (verdict, warmth):
            yield from self._tried(step)

    def _take_over(self) -> Figures:
        rig, (_, refresher) = self._rig, self._workers()
        if self._standby not in rig.workers:
            self._standby = rig.start_refresher()
        rig.wait_until_ready(self._standby)
        yield from life.take_over(rig, refresher, self._more(_TAKEOVER_SECONDS * RATE))
        yield "settling after that", f"{rig.wait_until_settled(_LONGEST_WAIT):.1f} s"

    def _commands(self) -> Figures:
        self._workers()
        yield from commands.timings(self._rig, self._more(2000), is_huge=True)


def feed(rig: Rig, decade: Decade) -> None:
    """The records that `send` would make of these events, but compressed, to spare the disk."""
    config = {"compression.type": "zstd", "linger.ms": 200, "enable.idempotence": True}
    producer, errors = rig.producer(**config), []

    def note(error: object, _: object) -> None:
        if error:
            errors.append(error)

    produce = partial(producer.produce, rig.name, headers=[FROM_A_FILE], on_delivery=note)
    encode = msgspec.json.Encoder().encode
    for events in decade.events():
        for start in range(0, len(events), ROWS_A_BATCH):
            by_user = defaultdict(list)
            for event in events[start : start + ROWS_A_BATCH]:
                by_user[event.user].append(encode(event))
            for user, lines in by_user.items():
                for record in pack(lines):
                    produce(record, user)
        producer.poll(0)
        while len(producer) > 50_000:
            producer.poll(0.05)
    if producer.flush(300) or errors:
        raise RuntimeError(f"Kafka did not take all the records: {errors[:1]}")
