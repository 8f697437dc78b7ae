"""Where to read each partition from: the offset that Redis has reached.

Kafka's committed offsets are never trusted for this. They only show what Redis once had.
"""

import logging

from ...concepts.errors import Outage, PlacegraphError
from ...state.graph.high_water import jump_to, raise_high_water, read_high_water, shortfall
from ...state.store import Store, common_offsets
from .brokers import Brokers, Extent, partition_name
from .ledger import Ledger

_TOPIC = "topic "  # begins the name of the fact that holds a topic's digest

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
    return f"{partition} ends at {extent.end} but once reached {needed}"


class TopicRemade(PlacegraphError):
    def __init__(self, topic: str) -> None:
        super().__init__(
            f"The topic {topic!r} was deleted and made anew, so whatever was not yet read from the "
            "old one is gone. To read the new one from its start, run `placegraph skip-missing`."
        )


def topic_digest(store: Store, kafka: Brokers) -> int:
    """Of the topic's id, which must be the one that the store's offsets belong to."""
    topic = kafka.settings.topic
    described, known = kafka.describe(topic), store.facts.chosen().get(_TOPIC + topic)
    if described is None and known:
        raise Outage("Kafka", f"the topic {topic!r} is gone")
    if described and known not in (None, described.digest):
        raise TopicRemade(topic)
    return described.digest if described else 0


def adopt_topic(store: Store, kafka: Brokers) -> None:
    """Forget the offsets of the topic that had this name before."""
    topic = kafka.settings.topic
    described, extents = kafka.describe(topic), kafka.extents(topic)
    assert described is not None
    kafka.forget_commits(partition_name(topic, partition) for partition in extents)
    names = {
        *read_high_water(store),
        *(name for status in store.statuses() for name in status.offsets),
    }
    jump_to(store, {name: None for name in names if name.startswith(f"{topic}:")})
    store.facts.choose({_TOPIC + topic: described.digest})


def resume_offsets(store: Store, kafka: Brokers) -> dict[int, int]:
    """Make the store ready for every partition of the topic, and return where each one resumes."""
    topic = kafka.settings.topic
    raise_high_water(store.connection, store.prefix, kafka.committed())
    # Before any offset, so that no version can show what a block or an erasure had removed.
    Ledger(kafka).restore(store)
    digest, extents = topic_digest(store, kafka), kafka.extents(topic)
    if not extents:
        raise Outage("Kafka", f"it does not describe the topic {topic!r} yet")
    store.facts.claim({_TOPIC + topic: digest})
    _begin(store, digest, {partition_name(topic, p): e.first for p, e in extents.items()})

    high_water = read_high_water(store)
    resume, gaps = find_gaps(store, kafka, high_water)
    if gaps:
        raise EventsMissing(gaps)
    if len(resume) < len(extents):
        raise Outage("Redis", "it lost its offsets again")
    if behind := shortfall(high_water, {partition_name(topic, p): at for p, at in resume.items()}):
        log.warning("Redis lacks %d records that it once had: reading them again", behind)
        # The last version may have been ahead of what was committed, and lost with the rest.
        ends = {partition_name(topic, p): extent.end for p, extent in extents.items()}
        raise_high_water(store.connection, store.prefix, ends)
    return resume


def _begin(store: Store, digest: int, firsts: dict[str, int]) -> None:
    """A partition that was never read begins wherever Kafka's retention has left it.

    That offset is a fact, so that a shard which has lost everything goes back to it.
    """
    high_water = read_high_water(store)
    names = {name: f"start {digest} {name}" for name in firsts}
    starts = store.facts.claim({names[n]: 0 if n in high_water else firsts[n] for n in firsts})
    for shard in store.shards:
        shard.begin_at({name: starts[names[name]] for name in firsts})


def find_gaps(
    store: Store, kafka: Brokers, high_water: dict[str, int]
) -> tuple[dict[int, int], Gaps]:
    """Where Redis is in each partition that it knows, and those in which Kafka cannot go on."""
    topic = kafka.settings.topic
    # Redis is asked before and after Kafka, since other workers and retention move meanwhile.
    before = common_offsets(store.statuses())
    extents = kafka.extents(topic)
    reached = common_offsets(store.statuses())
    resume, gaps = {}, {}
    for partition, extent in extents.items():
        name = partition_name(topic, partition)
        once = max(before.get(name, 0), high_water.get(name, 0))
        if name in reached:
            resume[partition] = reached[name]
        if (name in reached or once) and reached.get(name, 0) < extent.first:
            gaps[name] = (reached.get(name, 0), extent)
        elif once > extent.end:
            gaps[name] = (once, extent)
    return resume, gaps


def lag(store: Store, kafka: Brokers) -> dict[int, int]:
    """For each partition, the offsets between what Redis has and what Kafka has."""
    topic = kafka.settings.topic
    extents = kafka.extents(topic)
    topic_digest(store, kafka)
    reached = common_offsets(store.statuses())
    return {
        partition: max(0, extent.end - reached.get(partition_name(topic, partition), extent.first))
        for partition, extent in extents.items()
    }
