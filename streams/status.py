"""Lag, freshness and sizes, and whether the graph is settled."""

from msgspec import Struct

from ..state.floor import lost_records
from ..state.published import is_current, read_snapshot
from ..state.store import Store


class Status(Struct, frozen=True, kw_only=True):
    settled: bool
    """Every event is applied and published, with exact cuts and places."""
    lag: int | None
    """Records in Kafka that are not in Redis yet. None if no Kafka was given."""
    lost: int
    """Records that Redis once had and must get again. Nothing is published until it has."""
    refresher: bool
    version: int | None
    published_at: float | None
    photos: int
    published_photos: int
    concepts: int
    geospatial: int
    visual: int
    both: int
    edges: int
    unclassified: int
    """Photos whose image could not be had."""
    model: str | None
    shards: int


def read_status(store: Store, behind: int | None = None) -> Status:
    """Measure the lag, `behind`, first: an event on its way is then seen at one stage or other."""
    store.reload_settings()
    statuses = store.statuses()
    lost = lost_records(store)
    snapshot = read_snapshot(store)
    version = snapshot.version if snapshot else None
    concepts = snapshot.concepts.values() if snapshot else {}.values()
    return Status(
        settled=not (behind or lost) and bool(version and is_current(version, store, statuses)),
        lag=behind,
        lost=lost,
        refresher=store.has_refresher(),
        version=version.number if version else None,
        published_at=version.published_at if version else None,
        photos=sum(status.photos for status in statuses),
        published_photos=version.photos if version else 0,
        concepts=len(concepts),
        geospatial=sum(concept.geospatial for concept in concepts),
        visual=sum(concept.visual for concept in concepts),
        both=sum(concept.geospatial and concept.visual for concept in concepts),
        edges=sum(len(concept.representatives) for concept in concepts),
        unclassified=sum(status.unclassified for status in statuses),
        model=store.model(),
        shards=len(statuses),
    )
