"""The gauges of the refresher and of its standby."""

from ..state.graph.public import Version
from . import metrics


def measure_role(is_leading: bool, is_standing_by: bool) -> None:
    metrics.REFRESHING.set(is_leading)
    metrics.STANDBY_WARM.set(is_standing_by)
    if not is_leading:
        metrics.CONCEPTS.clear()
        for gauge in (metrics.EDGES, metrics.EXAMPLES, metrics.AREA_DRIFT):
            gauge.set(0)


def measure_totals(version: Version) -> None:
    if version.totals:
        for kind in ("geospatial", "visual", "both"):
            metrics.CONCEPTS.labels(kind).set(getattr(version.totals, kind))
        metrics.EDGES.set(version.totals.edges)
