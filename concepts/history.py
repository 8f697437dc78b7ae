"""What is left of a set of events, worked out the plain way: by playing them in order.

It is the yardstick for state/photos/order.py, which gets the events in any order and keeps few of
them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from .batch import Owned
from .events import Basis, Delete, Erase, Event, Stamp, Upload, pseudonym

Uploads = dict[str, Upload]
"""One user's live photos, by id."""

_IN_ORDER_OF_ARRIVAL = attrgetter("stamp.topic", "stamp.partition", "stamp.offset", "stamp.line")


def live_uploads(events: Iterable[Event]) -> list[Upload]:
    by_user = defaultdict(list)
    for event in sorted(events, key=_IN_ORDER_OF_ARRIVAL):
        by_user[event.user].append(event)
    return [upload for theirs in by_user.values() for upload in _play(theirs).values()]


def live_photos(events: Iterable[Event]) -> list[Owned]:
    return [(pseudonym(one.user), one.photo) for one in live_uploads(events) if one.photo]


def _play(events: list[Event]) -> Uploads:
    live = _play_backfills(rows := [one for one in events if one.stamp.basis is Basis.UNDATED])
    if len(rows) == len(events):
        return live
    timed = _timed(event for event in events if event.stamp.basis is not Basis.UNDATED)
    for _, event in sorted(timed, key=lambda pair: pair[0]):
        if isinstance(event, Erase):
            live.clear()
        elif isinstance(event, Upload) and event.photo:
            live[event.id] = event
        else:
            live.pop(event.id, None)
    return live


def _play_backfills(rows: Iterable[Event]) -> Uploads:
    """Only the run that removed something may bring it back."""
    live: Uploads = {}
    removed_by: dict[str, int] = {}
    erased_by = None
    for row in rows:
        run = row.stamp.offset
        if isinstance(row, Erase):
            live, removed_by, erased_by = {}, {}, run
        elif erased_by not in (None, run) or removed_by.get(row.id, run) != run:
            continue
        elif isinstance(row, Upload) and row.photo:
            live[row.id] = row
            removed_by.pop(row.id, None)
        elif live.pop(row.id, None) or isinstance(row, Delete):
            removed_by[row.id] = run
    return live


def _timed(events: Iterable[Event]) -> Iterator[tuple[Stamp, Event]]:
    """An event without a date happened no earlier than those before it that it affects."""
    latest: dict[tuple[int, int], dict[str | None, int]] = defaultdict(dict)
    for event in events:
        stamp, times = event.stamp, latest[event.stamp.source]
        photo = None if isinstance(event, Erase) else event.id
        if stamp.basis is not Basis.DATED:
            affected = times if photo is None else times.keys() & {photo, None}
            stamp = stamp._replace(micros=max([stamp.micros, *(times[key] for key in affected)]))
        times[photo] = max(stamp.micros, times.get(photo, stamp.micros))
        yield stamp, event
