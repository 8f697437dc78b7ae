"""The times in an event: the strict one that orders it, and its photo's, which may be nonsense."""

import re
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct

from ..concepts.time.days import DAY_SECONDS, day_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_DAY, _LAST_DAY = day_of(date(1990, 1, 1)), day_of(date(2200, 1, 1))
_UNSET_CLOCK = day_of(date(2000, 1, 1))
_MOST_SECONDS = 10**11
_UNIX = re.compile(r"\d{9,}(\.\d+)?")
_NAMES = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC"
_MONTHS = {name: str(number) for number, name in enumerate(_NAMES.split(), 1)}
_Y, _M, _D, _NAME = r"(?P<y>\d{4})", r"(?P<m>\d\d?)", r"(?P<d>\d\d?)", r"(?P<m>[A-Z]{3,9})"
_DATES = [
    re.compile(day + r"(?:,?[ T](?P<h>\d\d?)(?P<rest>:.*?))?(?: UTC)?")
    for day in (
        f"{_Y}[-:/.]{_M}[-:/.]{_D}",
        rf"{_D}\.{_M}\.{_Y}",
        f"{_D}[- ]{_NAME}[- ]{_Y}",
        f"{_NAME} {_D},? {_Y}",
    )
]
"""With slashes and the year last, day and month could be either way round."""
_SECONDS_A_DEGREE = 240


class When(Struct, frozen=True, gc=False):
    time: int
    """Unix seconds."""
    day: int
    """Its date as it was written, which is the local one."""


NEVER = When(0, 0)


def strict_micros(value: str | float) -> int | None:
    """RFC 3339 with a zone, or a Unix time, as microseconds since 1970."""
    try:
        if isinstance(value, str) and not _UNIX.fullmatch(value.strip()):
            moment = datetime.fromisoformat(value.strip().upper())
        else:
            moment = datetime.fromtimestamp(_seconds(float(value)), UTC)
        return (moment - _EPOCH) // timedelta(microseconds=1)  # TypeError if there is no zone
    except (ValueError, TypeError, OverflowError, OSError):
        return None


def photo_time(value: object, latest: int, lon: float = 0) -> When | None:
    """None for nonsense: unreadable, an unset clock's, or over a day after `latest`.

    A time with no zone is taken for the sun's time at that longitude.
    """
    moment = _read(value)
    if moment is None:
        return None
    day = day_of(moment)
    if not _FIRST_DAY <= day < _LAST_DAY or day == _UNSET_CLOCK:
        return None
    seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
    if not seconds and moment.day == moment.month == 1:  # only the year is known, if that
        return None
    zone = moment.utcoffset()
    ahead = lon * _SECONDS_A_DEGREE if zone is None else zone.total_seconds()
    time = day * DAY_SECONDS + seconds - round(ahead)
    return When(min(time, latest), day) if time <= latest + DAY_SECONDS else None


def at_time(seconds: int) -> When:
    day = seconds // DAY_SECONDS
    return When(seconds, day) if _FIRST_DAY <= day < _LAST_DAY else NEVER


def _read(value: object) -> datetime | None:
    if isinstance(value, str):
        text = value[:64].strip().upper()
        if "-" in text or not _UNIX.fullmatch(text):
            return _from_text(text) or _from_loose_text(text)
        value = float(text)
    if isinstance(value, int | float) and 0 < value < _MOST_SECONDS * 10**9:
        return _EPOCH + timedelta(seconds=_seconds(value))
    return None


def _seconds(unix: float) -> float:
    """Milliseconds, microseconds and nanoseconds since 1973 are told apart by their size."""
    for unit in (1, 10**3, 10**6):
        if unix < _MOST_SECONDS * unit:
            return unix / unit
    return unix / 10**9


def _from_loose_text(text: str) -> datetime | None:
    for pattern in _DATES:
        if parts := pattern.fullmatch(text):
            fields = parts.groupdict("")
            fields["m"] = _MONTHS.get(fields["m"][:3], fields["m"])
            return _from_text("{y}-{m:0>2}-{d:0>2}T{h:0>2}{rest}".format_map(fields))
    return None


def _from_text(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
