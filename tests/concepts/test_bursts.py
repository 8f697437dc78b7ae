from datetime import date, timedelta
from math import comb, log10

import pytest

from placegraph.concepts import batch, history
from support.events import parse_rows, read_rows
from support.towns import JUNE, everyday, on


def bursts_of(*crowds, blocked=()):
    photos = history.live_photos(parse_rows([row for rows in crowds for row in rows]))
    return batch.compute_bursts(photos, blocked)


def test_the_score_is_the_chance_of_so_many_in_the_window():
    again = on(1, range(3), ["flood"])
    (burst,) = bursts_of(
        everyday(), on(0, range(6), ["flood"]), on(1, range(6, 12), ["flood"]), again
    )
    assert (burst.tags, burst.start, burst.end, burst.users) == (
        ("flood",),
        JUNE,
        JUNE + timedelta(1),
        12,
    )
    assert burst.score == round(log10(comb(615, 12) / comb(21, 12)))
    assert burst.covers((45.01, 7.01), (JUNE - date(1970, 1, 1)).days)
    assert not burst.covers((45.2, 7), (JUNE - date(1970, 1, 1)).days)


def test_a_busy_weekend_is_not_a_burst_of_everything():
    assert bursts_of(everyday(), everyday(range(2), users=100)) == []


def test_one_user_is_never_a_burst_and_nor_are_two():
    flood = [row for day in range(5) for row in on(day, [1, 2] * 50, ["flood"])]
    assert bursts_of(everyday(range(-180, 180), users=10), flood) == []


@pytest.mark.parametrize(
    "tag", ["2020", "june", "juin2020", "1stjune", "été", "instagramapp", "nikond90"]
)
def test_dates_and_apps_are_no_happenings(tag):
    assert bursts_of(everyday(), on(0, range(20), [tag])) == []


def test_a_platforms_first_days_are_no_burst():
    assert bursts_of(on(0, range(50), ["orvanek"]), on(1, range(50, 90), ["orvanek"])) == []


def test_one_happening_is_one_entry_across_tags_squares_and_weeks():
    towns = [{"lat": 45.0, "lon": 179.0 + 0.45 * n} for n in range(3)] + [
        {"lat": 45, "lon": -179.7}
    ]
    tags = ["flood", ("hochwasser", 0.7), ("sandbags", 0.5)]
    flood = [
        row
        for n, town in enumerate(towns)
        for day in range(3 * n, 3 * n + 20)
        for row in on(day, range(n * 200 + day * 4, n * 200 + day * 4 + 4), tags, **town)
    ]
    (burst,) = bursts_of(*(everyday(users=8, **town) for town in towns), flood)
    assert burst.tags == ("flood", "hochwasser", "sandbags")
    assert (burst.start, burst.end) == (JUNE, JUNE + timedelta(28))
    assert burst.users == len({row["user"] for row in flood})


def test_other_users_places_or_years_make_other_entries():
    found = bursts_of(
        everyday(range(-100, 400)),
        everyday(lat=50),
        on(0, range(20), ["regatta"]),
        on(0, range(20, 38), ["marathon"]),
        on(0, range(40, 53), ["regatta"], lat=50),
        on(365, range(9), ["regatta"]),
    )
    assert [(one.tags, round(one.lat), one.start.year) for one in found] == [
        (("regatta",), 45, 2020),
        (("marathon",), 45, 2020),
        (("regatta",), 50, 2020),
        (("regatta",), 45, 2021),
    ]


def test_a_blocked_tag_is_in_none():
    rows = everyday(), on(0, range(20), ["flood", "buypills"])
    assert [one.tags for one in bursts_of(*rows, blocked=["buy*"])] == [("flood",)]


def test_a_move_within_a_cell_changes_nothing():
    def at(offset):
        crowd = on(0, range(20), ["flood"], km=1)
        moved = [
            row | {axis: row[axis] // 0.001 * 0.001 + offset for axis in ("lat", "lon")}
            for row in crowd
        ]
        return bursts_of(everyday(), moved)

    assert at(0.0001) == at(0.0008) != []


def test_lyon(shared):
    strongest = bursts_of(read_rows(shared / "lyon.jsonl.gz"))[:20]
    fetes = {one.start.year for one in strongest if "fetedeslumieres" in one.tags}
    assert len(fetes) >= 5
    assert any(
        "snow" in one.tags and one.start <= date(2010, 11, 30) <= one.end for one in strongest
    )
