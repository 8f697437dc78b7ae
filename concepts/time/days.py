"""A day is a number: the days since 1970. 0 stands for a photo that has no time."""

from datetime import date

DAY_SECONDS = 86_400

_FIRST_ORDINAL = date(1970, 1, 1).toordinal()


def day_of(when: date) -> int:
    return when.toordinal() - _FIRST_ORDINAL


def date_of(day: int) -> date:
    return date.fromordinal(day + _FIRST_ORDINAL)


def utc_day(seconds: float) -> int:
    return int(seconds // DAY_SECONDS)


def month_of(day: int) -> int | None:
    """1 to 12."""
    return date_of(day).month if day else None
