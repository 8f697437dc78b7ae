"""From a line written to `placegraph send -` until a reader sees a version that covers it."""

import time
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np
from confluent_kafka import Consumer, TopicPartition

from placegraph.state.graph.public import Version
from placegraph.state.graph.published import read_version
from placegraph.streams.kafka.brokers import partition_name

from .generator import Upload
from .rig import Rig

_TICKS_A_SECOND = 50
_UPLOADS_A_BURST, _USERS_A_BURST = 6000, 6

Times = dict[str, tuple[float, float]]
"""For each upload's id, when it was due and when it was visible."""
Seen = list[tuple[float, Version]]


def time_uploads(rig: Rig, uploads: list[Upload], rate: int) -> tuple[Times, Seen]:
    starts = {partition: extent.end for partition, extent in rig.kafka.extents(rig.name).items()}
    due, seen = _stream(rig, uploads, rate)
    covered = {name: [version.offsets[name] for _, version in seen] for name in seen[0][1].offsets}
    times = {
        photo_id: (due[photo_id], seen[bisect_right(covered[partition], offset)][0])
        for photo_id, partition, offset in _read_back(rig, starts, len(uploads))
    }
    return times, seen


def measure_latency(rig: Rig, uploads: list[Upload], rate: int) -> Iterator[tuple[str, str]]:
    uploads, planted = _with_bursts(uploads)
    times, seen = time_uploads(rig, uploads, rate)
    sent, visible = np.array(list(times.values())).T
    median, p99, worst = np.percentile(visible - sent, [50, 99, 100])
    name = f"from `send` to visible at {rate} a second: median, p99, worst"
    yield name, f"{median:.1f} s; {p99:.1f} s; {worst:.1f} s"
    during = [
        (visible - sent)[(sent <= after) & (visible >= before)].max()
        for (before, old), (after, new) in pairwise(seen)
        if old.cuts != new.cuts and after <= sent.max()
    ]
    yield f"the worst during a re-cut, of which there were {len(during)}", f"{max(during):.1f} s"
    waits = list(_waits_for_bursts(rig, planted, times, seen))
    name = f"from its last upload to a burst, for {len(waits)} of {len(planted)}: median, worst"
    yield name, f"{np.median(waits):.1f} s; {max(waits):.1f} s"


def _with_bursts(uploads: list[Upload]) -> tuple[list[Upload], dict[str, str]]:
    """Now and then, new users write a new tag where another just uploaded. Each tag's last id."""
    mixed, planted = [], {}
    for number, upload in enumerate(uploads, 1):
        mixed.append(upload)
        if number % _UPLOADS_A_BURST == 0:
            tag = f"planted{number}x"
            names = [f"{tag}{user}" for user in range(_USERS_A_BURST)]
            mixed += (upload | {"id": name, "user": name, "tags": [tag]} for name in names)
            planted[tag] = names[-1]
    return mixed, planted


def _waits_for_bursts(
    rig: Rig, planted: dict[str, str], times: Times, seen: Seen
) -> Iterator[float]:
    feed = rig.connection.call("xrange", rig.store.keys.changes)
    numbers = [version.number for _, version in seen]
    for tag, last in planted.items():
        for entry, _ in [one for one in feed if tag.encode() in one[1][b"bursts"]][:1]:
            at = bisect_left(numbers, int(entry.split(b"-")[0]))
            yield seen[at][0] - times[last][0]


def _stream(rig: Rig, uploads: list[Upload], rate: int) -> tuple[dict[str, float], Seen]:
    """An upload's clock starts when it is due, so a producer that is held up hides nothing."""
    send, wanted = rig.start(rig.command("send", "-")), rig.photos() + len(uploads)
    time.sleep(3)  # for it to start
    due: dict[str, float] = {}
    seen: Seen = []
    began, pipe = time.monotonic(), send.process.stdin
    while not seen or seen[-1][1].photos < wanted:
        for upload in uploads[len(due) : int((time.monotonic() - began) * rate)]:
            due[upload["id"]] = began + len(due) / rate
            pipe.write(msgspec.json.encode(upload) + b"\n")
        pipe.flush()
        version = read_version(rig.store)
        if not seen or version != seen[-1][1]:
            seen.append((time.monotonic(), version))
        time.sleep(1 / _TICKS_A_SECOND)
    pipe.close()
    send.finish()
    rig.wait_until_settled()
    return due, [*seen, (time.monotonic(), read_version(rig.store))]


def _read_back(rig: Rig, starts: dict[int, int], count: int) -> Iterator[tuple[str, str, int]]:
    """Where in the topic each upload went."""
    consumer = Consumer({"bootstrap.servers": rig.brokers, "group.id": "latency"})
    consumer.assign([TopicPartition(rig.name, *start) for start in starts.items()])
    while count:
        for record in consumer.consume(1000, 1):
            for event in msgspec.json.Decoder().decode_lines(record.value()):
                count -= 1
                yield event["id"], partition_name(rig.name, record.partition()), record.offset()
    consumer.close()
