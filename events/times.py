"""The times in an event: the strict one that orders it, and its photo's, which may be nonsense."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from ..concepts.time.days import DAY_SECONDS, day_of

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_DAY, _LAST_DAY = day_of(date(1990, 1, 1)), day_of(date(2200, 1, 1))
_UNSET_CLOCK = day_of(date(2000, 1, 1))
_LEAST_MILLISECONDS = 10**11
_UNIX = re.compile(r"\d{9,}(\.\d+)?")
_LOOSE = re.compile(r"(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)(?:[ T](\d\d?)(:.*?))?(?: UTC)?")
_SECONDS_A_DEGREE = 240


class When(NamedTuple):
    time: int
    """Unix seconds."""
    day: int
    """Its date as it was written, which is the local one."""


NEVER = When(0, 0)


def strict_micros(value: str | float) -> int | None:
    """RFC 3339 with a zone, or Unix seconds, as microseconds since 1970."""
    try:
        if isinstance(value, str) and not _UNIX.fullmatch(value.strip()):
            moment = datetime.fromisoformat(value.strip().upper())
        else:
            moment = datetime.fromtimestamp(float(value), UTC)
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
        if not _UNIX.fullmatch(text := value[:64].strip().upper()):
            return _from_text(text) or _from_loose_text(text)
        value = float(text)
    if isinstance(value, int | float) and 0 < value < _LEAST_MILLISECONDS * 1000:
        return _EPOCH + timedelta(seconds=value / 1000 if value >= _LEAST_MILLISECONDS else value)
    return None


def _from_loose_text(text: str) -> datetime | None:
    """The year comes first, as in EXIF. Otherwise day and month could be either way round."""
    parts = _LOOSE.fullmatch(text)
    return parts and _from_text("{}-{:0>2}-{:0>2}T{:0>2}{}".format(*parts.groups("")))


def _from_text(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None
