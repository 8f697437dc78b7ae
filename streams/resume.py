"""Where to read each partition from: the offset that Redis has reached.

Kafka's committed offsets are never trusted for this. They only show what Redis once had.
"""

import logging

from ..concepts.errors import Outage, PlacegraphError
from ..state.floor import raise_floor, read_floor, shortfall
from ..state.store import Store, common_offsets
from .cluster import Cluster, Extent, partition_name

Gaps = dict[str, tuple[int, Extent]]
"""For a partition: the offset that is needed, and what Kafka has."""

log = logging.getLogger(__name__)


class EventsMissing(PlacegraphError):
    def __init__(self, gaps: Gaps) -> None:
        super().__init__(
            "Redis lacks events that Kafka no longer has: "
            + "; ".join(describe_gap(name, *gap) for name, gap in gaps.items())
            + ". Restore a newer backup of Redis, or give them up with `placegraph skip-missing`."
        )
        self.gaps = gaps


def describe_gap(partition: str, needed: int, extent: Extent) -> str:
    if needed < extent.first:
        return f"{partition} offsets {needed} to {extent.first - 1}"
    return f"{partition} ends at {extent.end} but once reached {needed} (was the topic made anew?)"


def resume_offsets(store: Store, cluster: Cluster) -> dict[int, int]:
    """Make the store ready for every partition of the topic, and return where each one resumes."""
    topic = cluster.settings.topic
    raise_floor(store.connection, store.prefix, cluster.committed())
    store.restore_settings()
    floor = read_floor(store)

    # A partition that was never read begins wherever Kafka's retention has left it.
    starts = {
        name: 0 if name in floor else extent.first
        for partition, extent in cluster.extents(topic).items()
        for name in [partition_name(topic, partition)]
    }
    for shard in store.shards:
        shard.begin_at(starts)

    resume, gaps = find_gaps(store, cluster, floor)
    if gaps:
        raise EventsMissing(gaps)
    if len(resume) < len(starts):
        raise Outage("Redis", "it lost its offsets again")
    if behind := shortfall(floor, {partition_name(topic, p): at for p, at in resume.items()}):
        log.warning("Redis lacks %d records that it once had: reading them again", behind)
    return resume


def find_gaps(store: Store, cluster: Cluster, floor: dict[str, int]) -> tuple[dict[int, int], Gaps]:
    """Where Redis is in each partition that it knows, and those in which Kafka cannot go on."""
    topic = cluster.settings.topic
    # Redis is asked before and after Kafka, since other workers and retention move meanwhile.
    before = common_offsets(store.statuses())
    extents = cluster.extents(topic)
    reached = common_offsets(store.statuses())
    resume, gaps = {}, {}
    for partition, extent in extents.items():
        name = partition_name(topic, partition)
        once = max(before.get(name, 0), floor.get(name, 0))
        if name in reached:
            resume[partition] = reached[name]
        if (name in reached or once) and reached.get(name, 0) < extent.first:
            gaps[name] = (reached.get(name, 0), extent)
        elif once > extent.end:
            gaps[name] = (once, extent)
    return resume, gaps


def lag(store: Store, cluster: Cluster) -> dict[int, int]:
    """For each partition, the offsets between what Redis has and what Kafka has."""
    topic = cluster.settings.topic
    extents = cluster.extents(topic)
    reached = common_offsets(store.statuses())
    return {
        partition: max(0, extent.end - reached.get(partition_name(topic, partition), extent.first))
        for partition, extent in extents.items()
    }
