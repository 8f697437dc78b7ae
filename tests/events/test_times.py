import json
from datetime import UTC, date, datetime

import pytest

from placegraph.concepts.events import Basis, Stamp
from placegraph.concepts.time.days import date_of
from placegraph.events.parsing import parse_event
from support.events import row

ARRIVED = datetime(2024, 5, 20, 12, tzinfo=UTC)


def parsed(basis=Basis.UNDATED, as_of=None, **fields):
    arrival = Stamp(int(ARRIVED.timestamp()) * 10**6, 0, 0, 0, basis=basis)
    return parse_event(json.dumps(row("ana", **fields)).encode(), arrival, 10, as_of)


def day(**fields):
    number = parsed(**fields).photo.day
    return date_of(number) if number else None


@pytest.mark.parametrize(
    "taken",
    [
        "2024-05-01",
        "2024-05-01T23:30:00-07:00",
        "2024-05-01t00:30:00+13:00",
        " 2024-05-01 14:30:00.0 ",
        "2024-05-01 14:30:00 UTC",
        "2024:05:01 14:30:00",
        "2024/5/1 14:30",
        "2024/5/1 9:30",
        "01.05.2024 14:30",
        "1-May-2024",
        "May 1, 2024, 14:30",
        "1714573800",
        1714573800,
        1714573800000,
    ],
)
def test_the_day_is_the_date_as_it_was_written(taken):
    assert day(taken=taken) == date(2024, 5, 1)


@pytest.mark.parametrize(
    "taken",
    [
        *("0000:00:00 00:00:00", "1970-01-01T00:00:05Z", "1980-01-06", "2000-01-01 00:12:09"),
        *("2008-01-01 00:00:00", "2024-05-23", "9999-12-31T23:59:59-23:00", "05/01/2024", "soon"),
        *(0, -1, 1e300, 10**30, True, [], {}, None, "9" * 5000),
    ],
)
def test_nonsense_is_no_time_and_costs_nothing_else(taken):
    assert day(taken=taken) is None
    assert day(taken=taken, uploaded="2024-05-10T08:00:00Z") == date(2024, 5, 10)
    assert day(taken=taken, basis=Basis.STREAM) == ARRIVED.date()


def test_a_photo_is_not_taken_after_its_upload():
    assert day(taken="2024-05-15", uploaded="2024-05-10") == date(2024, 5, 10)


def test_when_a_file_was_read_or_made_is_no_time():
    assert day(basis=Basis.SENT) is day(as_of=1714573800 * 10**6) is None
    assert day(basis=Basis.SENT, updated=1714573800, uploaded=0) is None
    assert day(updated=1714573800) == date(2024, 5, 1)


def test_a_time_with_no_zone_is_the_suns_there():
    in_california = parsed(taken="2024-05-01T12:00:00-08:00").time
    assert abs(parsed(taken="2024-05-01 12:00:00").time - in_california) < 3600


@pytest.mark.parametrize("field", [b"taken", b"uploaded", b"text"])
@pytest.mark.parametrize("value", [b"1e999", b'"caf\xe9"', b'{"a": [1]}', b"true"])
def test_no_value_of_these_makes_an_event_invalid(field, value):
    line = json.dumps(row("ana")).encode()[:-1] + b', "%s": %s}' % (field, value)
    event = parse_event(line, Stamp(1714573800 * 10**6, 0, 0, 0, basis=Basis.STREAM), 10)
    assert (event.time, event.text) == (1714573800, "")


@pytest.mark.parametrize("command", [["ingest"], ["send", "--check"]])
def test_a_file_is_told_of_dates_that_are_ambiguous(cli, command):
    rows = [
        row("ana", n, taken="05/01/2024", uploaded=one)
        for n, one in enumerate(["2024-05-02", None])
    ]
    printed = cli.run(*command, cli.file(rows)).stdout
    assert "cannot be read or believed: 2." in printed
    assert "in no burst or season: 1." in printed
