from datetime import date
from itertools import count

import pytest

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from placegraph.concepts.recognition.learning import learn
from placegraph.concepts.recognition.recognizer import Question, Recognizer
from support.events import parse_rows
from support.meanings import concepts_of, elsewhere
from support.towns import on

_users = count()
YEARS = (2018, 2019, 2020)


def monthly(tags, months, years=YEARS, users=8):
    return [
        row
        for year in years
        for month in months
        for row in on(date(year, month, 15), [next(_users) for _ in range(users)], tags)
    ]


@pytest.fixture(scope="module")
def garden():
    rows = [
        *monthly(["orvanek"], range(1, 13)),
        *monthly(["orvanek", "daffodil"], [3], users=20),
        *monthly(["orvanek", "snow"], [12, 1, 2]),
        *monthly(["orvanek", "eclipse"], [8], [2019], users=30),
        *monthly(["orvanek", "dahlia"], [9], users=3),
        *elsewhere(),
    ]
    photos = history.live_photos(parse_rows(rows))
    concepts = batch.compute_graph(photos, Method()).concepts
    return concepts, Recognizer(concepts, Method(), learn(photos, concepts, Method()))


def test_a_season_comes_back_and_has_enough_users(garden):
    months = {tag: concept.months for tag, concept in garden[0].items()}
    assert months == {
        "orvanek": (),
        "daffodil": (3,),
        "snow": (1, 2, 12),
        "eclipse": (),
        "dahlia": (),
    }


def test_a_platform_of_one_summer_knows_no_seasons():
    assert concepts_of(monthly(["orvanek"], [6, 7], [2020], users=50))["orvanek"].months == ()


def test_a_month_favours_what_is_in_season(garden):
    def chance(month):
        answers = garden[1].recognize(Question((45, 7), month=month)).concepts
        return next((one.probability for one in answers if one.tag == "daffodil"), 0)

    def near(month):
        return [tag for tag, *_ in garden[1].near((45, 7), 1000, month)]

    assert chance(3) > chance(None) > chance(10)
    assert near(None)[:3] == ["orvanek", "daffodil", "snow"]
    assert near(3)[0] == "daffodil"
    assert {"orvanek", "snow", "daffodil"} & set(near(10)) == {"orvanek"}
