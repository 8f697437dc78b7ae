"""From rows to the uploads that are live at their end, with an account of the others."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from ..concepts import history
from ..concepts.events import Basis, Erase, Event, Upload
from ..concepts.method import Method
from ..concepts.time.days import utc_day
from ..events.parsing import InvalidEvent, is_skipped
from ..files.backfill import UNAPPLIED, Backfill
from ..files.repeats import REPLACING
from ..files.row import Reading, Row
from ..state.photos.horizon import Horizon
from .records import IN_MEMORY, files_of
from .report import Rejected, Report

MANY_ROWS = 10_000
_ROWS_AT_ONCE = 1000

_MISDATED = "With a `taken` that cannot be read or believed, unlike 2024-05-01 14:30"

Removals = list[tuple[Row, Event]]


def read_uploads(
    source: Any,
    reading: Reading,
    method: Method,
    as_of: int | None,
    report: Report,
    on_many_rows: Callable[[], None],
) -> list[Upload]:
    """Each user's lie together."""

    def reject(row: Row, error: InvalidEvent) -> None:
        file = None if row.file == IN_MEMORY else str(row.file)
        report.rejected.append(Rejected(file, row.place, str(error)))

    files = files_of(source, reading)
    files.on_layout = lambda row: report.layouts.extend(filter(None, [row.layout]))
    backfill = Backfill(method.top_categories, reject, as_of)
    events, removals = _events(iter(files), backfill, on_many_rows)
    live = history.live_uploads(events)
    for row in _unapplied(removals, live):
        reject(row, UNAPPLIED)
    report.rows, report.timeless = backfill.rows, backfill.lacking["timeless"]
    report.skipped = sum(is_skipped(event) for _, event in removals)
    report.notes += files.seen.notes + Counter({_MISDATED: backfill.lacking["misdated"]})
    may_be_edits = reading.repeats or len(removals) > report.skipped
    if not may_be_edits and all(event.stamp.basis is Basis.UNDATED for event in events):
        report.notes |= Counter({REPLACING: len(events) - report.skipped - len(live)})
    return _retained(live, method.retention_days, report)


def _events(
    rows: Iterator[Row], backfill: Backfill, on_many_rows: Callable[[], None]
) -> tuple[list[Event], Removals]:
    events: list[Event] = []
    removals: Removals = []
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        if backfill.rows == MANY_ROWS:
            on_many_rows()
        for row, event in backfill.parse(some):
            events.append(event)
            if not (isinstance(event, Upload) and event.photo):
                removals.append((row, event))
    return events, removals


def _unapplied(removals: Removals, live: list[Upload]) -> Iterator[Row]:
    """A removal with no date cannot be placed after an upload that has one."""
    dated = {(one.user, one.id) for one in live if one.stamp.basis is Basis.DATED}
    users = {user for user, _ in dated}
    for row, event in removals:
        if event.stamp.basis is Basis.UNDATED and (
            event.user in users if isinstance(event, Erase) else (event.user, event.id) in dated
        ):
            yield row


def _retained(live: list[Upload], days: int, report: Report) -> list[Upload]:
    if not days:
        return live
    horizon = Horizon(utc_day(time.time()), days)
    kept = [one for one in live if one.photo and not horizon.is_past(one.stamp, one.photo.day)]
    report.notes["Left out, as older than retention_days"] += len(live) - len(kept)
    return kept
