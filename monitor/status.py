"""Lag, freshness and sizes, and whether the graph is settled."""

from msgspec import Struct
from msgspec.structs import asdict

from ..state.graph.high_water import lost_records
from ..state.graph.public import Totals, Version
from ..state.graph.published import read_snapshot, read_version
from ..state.graph.standby import has_standby
from ..state.graph.standing import is_current
from ..state.photos.image_queue import queued_images
from ..state.photos.ingested import describe_lost_rows, lost_rows
from ..state.photos.lanes import Lane
from ..state.store import Store


class Status(Struct, frozen=True, kw_only=True):
    settled: bool
    """Every event is applied, every image tried, and all published with exact cuts and places."""
    lag: int | None
    """Records in Kafka that are not in Redis yet. None if no Kafka was given."""
    lost: int
    """Records that Redis once had and must get again. Nothing is published until it has."""
    lost_rows: int
    """Ingested rows that Redis once had. They stay lost until the operator accepts that."""
    problem: str | None
    """What keeps it from settling until the operator acts."""
    refresher: bool
    standby: bool
    """A warm one, which would take over within seconds."""
    version: int | None
    published_at: float | None
    photos: int
    published_photos: int
    concepts: int
    geospatial: int
    visual: int
    both: int
    edges: int
    queued_images: int
    """Those that await their first attempt."""
    unclassified: int
    """Photos whose image could not be had."""
    model: str | None
    shards: int

    @property
    def is_catching_up(self) -> bool:
        is_unpublished = self.photos != self.published_photos
        return bool(self.lag or self.lost or self.queued_images or is_unpublished)


def read_status(store: Store, behind: int | None = None, problem: str | None = None) -> Status:
    """Measure the lag, `behind`, first: an event on its way is then seen at one stage or other."""
    store.reload_settings()
    statuses = store.statuses()
    lost, rows = lost_records(store), lost_rows(store)
    problem = problem or (describe_lost_rows(rows) if rows else None)
    version, queued = read_version(store), queued_images(statuses)
    return Status(
        settled=not (behind or lost or problem or queued) and is_current(version, store, statuses),
        lag=behind,
        lost=lost,
        lost_rows=rows,
        problem=problem,
        refresher=store.has_refresher(),
        standby=has_standby(store),
        version=version.number if version else None,
        published_at=version.published_at if version else None,
        photos=sum(status.photos for status in statuses),
        published_photos=version.photos if version else 0,
        **asdict(_totals(store, version)),
        queued_images=queued,
        unclassified=sum(status.queued[Lane.RETRY] for status in statuses),
        model=store.model(),
        shards=len(statuses),
    )


def _totals(store: Store, version: Version | None) -> Totals:
    if version and version.totals:
        return version.totals
    snapshot = read_snapshot(store)
    return snapshot.totals if snapshot else Totals()
