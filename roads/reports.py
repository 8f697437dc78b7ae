"""The reports that are current, as GeoJSON. Reading them needs no network, nor the extra."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..concepts.globe import Position
from ..state.connection import Connection
from ..state.keys import PhotoKey
from ..state.store import Store
from .findings import Finding, Findings
from .scope import shown_position
from .verdict import Verdict

NOTICE = "Guessed by a machine from single uploads. This is no safety advice."


class Report(NamedTuple):
    """Nothing in it leads to a user or a photo."""

    time: int
    position: Position
    expires: int
    verdict: Verdict


class Reports:
    def __init__(self, connection: Connection, prefix: str) -> None:
        self._connection, self._prefix = connection, prefix
        self._known: tuple[object, dict[PhotoKey, Finding]] = None, {}

    def current(self, now: float) -> list[Report]:
        """The latest first. Their positions and times are those of their photos as they are now."""
        findings = Findings(Store.open(self._connection, self._prefix))
        read_at, known = self._known
        if (state := findings.kept.state()) != read_at:
            known = {key: one for key, one in findings.all().items() if one.verdict}
            self._known = state, known
        reports = []
        for key, record, _ in findings.photos(known):
            verdict, seconds, time = known[key].verdict, known[key].seconds, record.time // 60 * 60
            if verdict and now < time + seconds:
                position = shown_position(record.lat, record.lon)
                reports.append(Report(time, position, time + seconds, verdict))
        return sorted(reports, key=lambda one: (-one.time, one.position, one.verdict.probability))


def as_geojson(reports: list[Report]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "notice": NOTICE, "features": [*map(_feature, reports)]}


def _feature(report: Report) -> dict[str, Any]:
    (lat, lon), verdict = report.position, report.verdict
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": [lon, lat]},
        "properties": {
            "status": verdict.status,
            "passable": verdict.passable,
            "probability": round(verdict.probability, 2),
            "reason": verdict.reason,
            "time": datetime.fromtimestamp(report.time, UTC),
            "expires": datetime.fromtimestamp(report.expires, UTC),
        },
    }
