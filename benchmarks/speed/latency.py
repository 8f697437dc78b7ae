"""From a line written to `placegraph send -` until a reader sees a version that covers it."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition

from placegraph.state.graph.high_water import shortfall
from placegraph.state.graph.public import Version
from placegraph.state.graph.published import read_version
from placegraph.streams.kafka.brokers import partition_name

from .generator import Upload
from .rig import Rig

RATE = 500

_TICKS_A_SECOND = 50
_UPLOADS_A_BURST, _USERS_A_BURST = 6000, 12
_SECONDS_FOR_THE_LAST, _SECONDS_FOR_A_BURST = 300, 30

Times = dict[str, tuple[float, float]]
"""For each upload's id, when it was due and when it was visible."""


class Seen(NamedTuple):
    at: float
    version: Version
    bursts: bytes
    """What the change feed says of bursts, since the version that was seen before."""


class Watcher:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.seen = [Seen(time.monotonic(), read_version(rig.store), b"")]

    def tick(self) -> None:
        rig, last = self._rig, self.seen[-1].version
        if (version := read_version(rig.store)) != last:
            at, numbers = time.monotonic(), (last.number + 1, version.number)
            feed = rig.connection.call("xrange", rig.store.keys.changes, *numbers)
            self.seen.append(Seen(at, version, b"".join(entry[b"bursts"] for _, entry in feed)))
        rig.require_workers()
        time.sleep(1 / _TICKS_A_SECOND)

    def until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not (is_met := condition()) and time.monotonic() < deadline:
            self.tick()
        return bool(is_met)


def time_uploads(
    rig: Rig, uploads: list[Upload], rate: int = RATE, mishap: Callable[[], None] | None = None
) -> tuple[Times, Watcher]:
    """The mishap comes once a fifth of them are sent, and must return at once."""
    starts = {partition: extent.end for partition, extent in rig.kafka.extents(rig.name).items()}
    due, watcher = _stream(rig, uploads, rate, mishap)
    seen = watcher.seen
    covered = {name: [one.version.offsets[name] for one in seen] for name in seen[0][1].offsets}
    times = {
        photo_id: (due[photo_id], seen[bisect_right(covered[partition], offset)].at)
        for photo_id, partition, offset in _read_back(rig, starts, set(due))
    }
    return times, watcher


def delays(times: Times, start: float = 0, end: float = float("inf")) -> str:
    """The median, p99 and worst, of the uploads that were due in that span."""
    waits = [visible - due for due, visible in times.values() if start <= due <= end]
    return "; ".join(f"{wait:.2f} s" for wait in np.percentile(waits, [50, 99, 100]))


def measure_latency(rig: Rig, uploads: list[Upload]) -> Iterator[tuple[str, str]]:
    uploads, planted = _with_bursts(uploads)
    times, watcher = time_uploads(rig, uploads)
    span = f"at {RATE} a second, for {len(uploads) / RATE:.0f} s"
    yield f"from `send` to visible {span}: median, p99, worst", delays(times)
    sent, visible = np.array(list(times.values())).T
    during = [
        (visible - sent)[(sent <= new.at) & (visible >= old.at)].max()
        for old, new in pairwise(watcher.seen)
        if old.version.cuts != new.version.cuts and sent.min() <= new.at <= sent.max()
    ]
    worst = f"{max(during):.1f} s" if during else ""
    yield f"the worst during a re-cut, of which there were {len(during)}", worst

    def waits() -> list[float]:
        return [
            at - times[last][0]
            for tag, last in planted.items()
            for at in [one.at for one in watcher.seen if tag.encode() in one.bursts][:1]
        ]

    watcher.until(lambda: len(waits()) == len(planted), _SECONDS_FOR_A_BURST)
    found = waits()
    name = f"from its last upload to a burst, for {len(found)} of {len(planted)}: median, worst"
    yield name, f"{np.median(found):.1f} s; {max(found):.1f} s" if found else ""


def _with_bursts(uploads: list[Upload]) -> tuple[list[Upload], dict[str, str]]:
    """Now and then, new users write a new tag where another just uploaded. Each tag's last id."""
    mixed, planted = [], {}
    for number, upload in enumerate(uploads):
        mixed.append(upload)
        if number % _UPLOADS_A_BURST == _UPLOADS_A_BURST // 2:
            tag = f"planted{upload['id']}x"
            names = [f"{tag}{user}" for user in range(_USERS_A_BURST)]
            mixed += (upload | {"id": name, "user": name, "tags": [tag]} for name in names)
            planted[tag] = names[-1]
    return mixed, planted


def _stream(
    rig: Rig, uploads: list[Upload], rate: int, mishap: Callable[[], None] | None
) -> tuple[dict[str, float], Watcher]:
    """An upload's clock starts when it is due, so a producer that is held up hides nothing."""
    send = rig.start(rig.command("send", "-"))
    time.sleep(3)  # for it to start
    due: dict[str, float] = {}
    watcher, began = Watcher(rig), time.monotonic()
    with send.process.stdin as pipe:
        while len(due) < len(uploads):
            for upload in uploads[len(due) : int((time.monotonic() - began) * rate)]:
                due[upload["id"]] = began + len(due) / rate
                pipe.write(msgspec.json.encode(upload) + b"\n")
            pipe.flush()
            if mishap and len(due) >= len(uploads) // 5:
                mishap = mishap()
            watcher.tick()
    watcher.until(lambda: not send.is_alive, _SECONDS_FOR_THE_LAST)
    send.finish(0)
    ends = {partition_name(rig.name, p): e.end for p, e in rig.kafka.extents(rig.name).items()}
    if not watcher.until(
        lambda: not shortfall(ends, watcher.seen[-1].version.offsets), _SECONDS_FOR_THE_LAST
    ):
        raise TimeoutError(f"the last uploads were not visible after {_SECONDS_FOR_THE_LAST} s")
    return due, watcher


def _read_back(rig: Rig, starts: dict[int, int], ids: set[str]) -> Iterator[tuple[str, str, int]]:
    """Where in the topic each upload went."""
    consumer = Consumer({"bootstrap.servers": rig.brokers, "group.id": "latency"})
    consumer.assign([TopicPartition(rig.name, *start) for start in starts.items()])
    while ids and (records := consumer.consume(1000, 1) or consumer.consume(1, 30)):
        for record in records:
            for event in msgspec.json.Decoder().decode_lines(record.value()):
                if event.get("id") in ids:
                    ids.remove(event["id"])
                    yield event["id"], partition_name(rig.name, record.partition()), record.offset()
    consumer.close()
    if ids:
        raise RuntimeError(f"{len(ids):,} uploads are not in the topic")
