"""Refusing a file whose first rows show that it is being misread."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

import msgspec

from ..events.mapping.literals import is_safe_to_decode
from ..events.parsing import InvalidEvent, check_event
from .row import Reading, Row, Unreadable, take_sample

_ROWS_TO_CONDEMN = 10
_ROUNDED = re.compile(r"[1-9]\d{14}00+")


def vetted(rows: Iterator[Row], sample_size: int, reading: Reading) -> Iterator[Row]:
    sample = take_sample(rows, lambda row: len(row.line), sample_size)
    problems, rounded = [], 0
    for row in sample:
        try:
            rounded += bool(_ROUNDED.fullmatch(getattr(check_event(row.event()), "id", "")))
        except InvalidEvent as error:
            problems.append(f"{row.file.name}:{row.place}: {error}")
    _refuse_if_swapped(sample)
    if len(problems) == len(sample) >= _ROWS_TO_CONDEMN and not reading.are_queries:
        raise Unreadable(f"has no valid row among its first {len(sample):,}. {problems[0]}.")
    if rounded == len(sample) >= _ROWS_TO_CONDEMN and reading.repeats != "replace":
        raise Unreadable(
            "has ids that all end in zeros, as when a spreadsheet has rounded them to 15 digits. "
            "Export it again with that column as text, or give --repeats replace if they are right."
        )
    yield from chain(sample, rows)


def _refuse_if_swapped(sample: Sequence[Row]) -> None:
    """Rows within 90 degrees of Greenwich would otherwise go in, at the wrong place."""
    beyond_90: Counter[str] = Counter()
    for line in filter(is_safe_to_decode, (row.line for row in sample)):
        with suppress(ValueError, TypeError, KeyError, RecursionError, OverflowError):
            event = msgspec.json.decode(line)
            beyond_90.update(axis for axis in ("lat", "lon") if 90 < abs(float(event[axis])) <= 180)
    if beyond_90["lat"] >= max(3, len(sample) / 20) and not beyond_90["lon"]:  # not just typos
        raise Unreadable(
            f"seems to have latitude and longitude swapped: {beyond_90['lat']:,} of its first "
            f"{len(sample):,} rows have a latitude beyond 90, and none a longitude. "
            "Name the right columns with --column lat=NAME --column lon=NAME."
        )
