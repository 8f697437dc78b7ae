"""Recompute the counters and the graph from the stored photos, and name what differs.

Writes are held back while the store is read, so photos, counters and graph are of one moment.
The refresher goes on meanwhile, and the published version is taken once it has caught up.
"""

import math
import time
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..concepts import batch
from ..concepts.errors import PlacegraphError
from ..concepts.graph import Concept, Graph
from ..concepts.recognition import model
from ..concepts.recognition.learning import learn
from ..concepts.recognition.model import Model
from ..monitor.outages import COMMAND_OUTAGE_SECONDS
from ..state.graph.high_water import require_whole
from ..state.graph.published import Published, place_index, read_published, read_version
from ..state.graph.standing import Differs, Standing, compare, is_current
from ..state.photos.ingested import require_all_rows
from ..state.store import Store
from .audit import Audit, Difference
from .changes import find_burst_changes
from .loop import RefreshLoop, settle
from .refresher import Pace


class Report(Struct, frozen=True):
    photos: int
    concepts: int
    version: int
    differences: list[Difference]


def verify(store: Store, repair: bool = False) -> Report:
    """With `repair`, the differences are mended as well as named, and the graph republished."""
    require_all_rows(store)
    if not store.has_refresher() and not is_current(read_version(store), store, store.statuses()):
        settle(store)  # first, since the areas cannot be re-cut once writes are held back
    while (report := _try_to_verify(store, repair)) is None:
        settle(store)
    if repair and report.differences:
        settle(store)
    return report


def _try_to_verify(store: Store, repair: bool) -> Report | None:
    """None if no whole moment could be had: a re-cut was left half done, or the hold ran out."""
    with store.hold() as hold:
        require_whole(store)
        audits = [Audit(store, shard) for shard in store.shards]
        published = _published_for(store, audits)
        if published is None:
            return None
        if not repair:
            hold.release()
        report = _compare(store, audits, published)
        if repair and report.differences and not all(audit.repair(hold.token) for audit in audits):
            return None
        return report


def _published_for(store: Store, audits: list[Audit]) -> Published | None:
    """The version of the audited moment. If no worker is there to publish it, this process does."""
    audited = Standing.of_store(store, [audit.status for audit in audits])
    if len({audit.status.cuts for audit in audits}) > 1:
        return None
    with RefreshLoop(store, Pace(), COMMAND_OUTAGE_SECONDS) as loop:
        while [status.head for status in store.statuses()] == audited.heads:
            published = read_published(store)
            differs = compare(published.version, replace(audited, rules=store.settings.rules))
            if not differs & (Differs.WRITES | Differs.RULES | Differs.CONCEPTS):
                return published
            require_whole(store)
            loop.turn()
            time.sleep(0.1)
    return None


def _compare(store: Store, audits: list[Audit], published: Published) -> Report:
    version = published.version
    assert version is not None
    photos = [photo for audit in audits for photo in audit.photos]
    cuts = None if version.exact_cuts else audits[0].status.cuts
    graph = batch.compute_graph(photos, store.method, cuts, store.settings.blocked)
    differences = [difference for audit in audits for difference in audit.differences()]
    for what in ("photos", "cuts"):
        if (found := getattr(version, what)) != getattr(graph, what):
            differences.append(Difference(store.keys.graph, what, found, getattr(graph, what)))
    differences += _concept_differences(published.concepts, graph)
    differences += _model_differences(store, published, learn(photos, graph.concepts, store.method))
    bursts = {b.id: b for b in batch.compute_bursts(photos, store.settings.blocked)}
    for change, burst in find_burst_changes(published.bursts, bursts):
        differences.append(
            Difference(store.keys.bursts, change.id, published.bursts.get(change.id), burst)
        )
    for member in sorted(
        published.places ^ place_index(graph.concepts, list(graph.concepts)).keys()
    ):
        is_there = member in published.places
        differences.append(Difference(store.keys.places, member, is_there, not is_there))
    return Report(len(photos), len(graph.concepts), version.number, differences)


def _model_differences(store: Store, published: Published, right: Model) -> list[Difference]:
    try:
        fields = list(model.differences(right, model.decode(published.model or b"")))
    except PlacegraphError:
        fields = ["model"]
    return [
        Difference(store.keys.recognition, one, "something else", "as learnt") for one in fields
    ]


def _concept_differences(
    published: dict[str, Concept | None], graph: Graph
) -> Iterator[Difference]:
    for tag in sorted(published.keys() | graph.concepts.keys()):
        where = f"concept {tag}"
        if tag not in published or tag not in graph.concepts:
            yield Difference(where, "published", tag in published, tag in graph.concepts)
            continue
        found = msgspec.to_builtins(published[tag]) or {}
        for field, expected in msgspec.to_builtins(graph.concepts[tag]).items():
            if not _agrees(found.get(field), expected):
                yield Difference(where, field, found.get(field), expected)


def _agrees(found: Any, expected: Any) -> bool:
    """Equal, but for the last digits of a float, which another machine may round otherwise."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            _agrees(found[k], expected[k]) for k in found
        )
    if isinstance(found, tuple) and isinstance(expected, tuple):
        return len(found) == len(expected) and all(map(_agrees, found, expected))
    if isinstance(found, float) and isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-9, abs_tol=2e-6)
    return bool(found == expected)
