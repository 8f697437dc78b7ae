"""Recompute the counters and the graph from the stored photos, and name what differs.

One moment is checked, while writes go on. What is large waits in temporary files.
"""

import time
from contextlib import nullcontext, suppress

from msgspec import Struct

from ..concepts.bulk.graph import BulkGraph
from ..concepts.errors import PlacegraphError
from ..state.graph.high_water import require_whole
from ..state.graph.published import read_version
from ..state.graph.standing import is_current
from ..state.lease import Lease
from ..state.log import Diverged
from ..state.photos.ingested import require_all_rows
from ..state.store import Store
from .on_disk import OnDisk
from .settling import settle
from .verifying.findings import Difference, Findings
from .verifying.graph import GraphCheck
from .verifying.lists import ListCheck
from .verifying.moment import Moment
from .verifying.pairs import PairCheck
from .verifying.photos import read_photos
from .verifying.published import Copy, is_exact
from .verifying.repairs import Repairs
from .verifying.tags import TagCheck

SECONDS_FOR_QUIET = 3.0
"""How long to hope that a flowing stream pauses, so that everything can be compared."""
_MOST_STARTS = 20


class Report(Struct, frozen=True):
    photos: int
    concepts: int
    version: int
    differences: list[Difference]
    """The first few hundred."""
    difference_count: int
    not_compared: list[str]
    """Empty, unless events were flowing."""


def verify(store: Store, repair: bool = False) -> Report:
    """With `repair`, the differences are mended as well as named, and the graph republished."""
    require_all_rows(store)
    # Two repairers would each add the same difference.
    with Lease(store.connection, [store.keys.repair_lock]) if repair else nullcontext():
        report, repairs = _check(store, repair)
        latest = report
        while repair and latest.differences and not all(one.apply() for one in repairs):
            latest, repairs = _check(store, repair)
    if repair and report.differences:
        settle(store)
    return report


def _check(store: Store, repair: bool) -> tuple[Report, list[Repairs]]:
    """It starts again if a re-cut was half done, or Redis lost writes meanwhile."""
    for _ in range(_MOST_STARTS):
        _wait_for_an_exact_version(store)
        require_whole(store)
        with suppress(Diverged):
            if checked := _check_one_moment(store, repair):
                return checked
    raise PlacegraphError(
        f"`verify` lost track of the store's writes {_MOST_STARTS} times: Redis keeps losing "
        "some, or a repair is running, or this machine is overloaded. Run it again later."
    )


def _wait_for_an_exact_version(store: Store) -> None:
    """If no worker is there to publish it, this process does."""
    deadline = time.monotonic() + SECONDS_FOR_QUIET
    while True:
        store.reload_settings()
        is_enough = is_exact if store.has_refresher() else is_current
        if is_enough(read_version(store), store, store.statuses()):
            return
        settle(store)
        if time.monotonic() >= deadline:
            return


def _check_one_moment(store: Store, repair: bool) -> tuple[Report, list[Repairs]] | None:
    findings, workspace, before = Findings(), OnDisk(), read_version(store)
    with Moment(store) as moment:
        cuts, *other_cuts = {trail.status.cuts for trail in moment.trails}
        if other_cuts:
            return None
        copy = Copy(store, moment, before)
        shards = read_photos(moment, workspace)
        repairs = [Repairs(photos.trail) for photos in shards]
        for photos, theirs in zip(shards, repairs, strict=True):
            TagCheck(photos, moment, findings, theirs).run()
            PairCheck(photos, moment, findings, theirs).run()
        moment.drain()
    for photos, theirs in zip(shards, repairs, strict=True):
        ListCheck(photos, findings, theirs).run(repair)
    graph = BulkGraph([photos.chunks for photos in shards], copy.settings.method, workspace)
    concepts = GraphCheck(store, copy, graph, findings).run(cuts)
    number = copy.version.number if copy.version else 0
    found = findings.named, findings.count, findings.not_compared
    return Report(graph.photos, concepts, number, *found), repairs
