import math

import numpy as np
import pytest
from msgspec.structs import replace

from placegraph.concepts.events import Photo
from placegraph.concepts.globe import positions_at
from placegraph.concepts.graph import Concept, Place
from placegraph.concepts.method import Method
from placegraph.concepts.recognition import learning
from placegraph.concepts.recognition.evaluation import Folds, TaggedPhoto, evaluate
from placegraph.concepts.recognition.evidence import FIRST_NON_WITNESS
from placegraph.concepts.recognition.learning import learn
from placegraph.concepts.recognition.recognizer import Question, Recognizer
from placegraph.concepts.recognition.scorecard import Trial, score
from placegraph.concepts.steps.areas import area_bounds, area_of
from placegraph.concepts.tables import Tables, user_rank

TEN = tuple(range(10))


def place(lat=0.0, lon=0.0, metres=1000, users=5):
    return Place(lat, lon, ((metres**2, 0), (0, metres**2)), users)


def concept(*places, features=TEN, users=5, **links):
    return Concept(
        users, 5, (5,), 9, bool(places), 5, 1, bool(features), features, places=places, **links
    )


def unlearnt(concepts):
    return Recognizer(concepts, Method(), learn([], {}, Method()))


def ask(concepts, categories=(), position=None, scorer="paper"):
    found = unlearnt(concepts).recognize(Question(position, categories), scorer)
    return {answer.tag: answer for answer in found.concepts}


@pytest.mark.parametrize("centre", [(0, 0), (60, 10), (-17, 180), (89.999, 30)])
def test_the_papers_formula_anywhere_on_the_globe(centre):
    covariance, offset = ((4e6, 1e6), (1e6, 1e6)), np.array([1500.0, -500.0])
    squared = offset @ np.linalg.inv(covariance) @ offset
    (position,) = positions_at(centre, offset[None])
    concepts = {
        "pier": concept(
            place(5, 5), Place(*centre, covariance, 8), representatives=("dock", "sea")
        ),
        "dock": concept(features=tuple(range(7, 17))),
        "sea": concept(features=tuple(range(4, 14))),
    }
    paper = ask(concepts, TEN, tuple(position), "paper")["pier"]
    assert (paper.visual, paper.representative, paper.place.users) == (0.6, "sea", 8)
    assert paper.score == pytest.approx(0.6 * math.exp(-squared / 2), rel=1e-4)
    assert paper.distance_m == pytest.approx(math.hypot(*offset), abs=0.1)


def test_the_paper_drops_scores_below_a_thousandth():
    concepts = {"pier": concept(place())}
    assert list(ask(concepts, TEN, (0.033, 0), "paper")) == ["pier"]
    assert ask(concepts, TEN, (0.034, 0), "paper") == {}


def test_the_papers_candidates_depend_on_what_is_given():
    scorer = "paper"
    concepts = {
        "both": concept(place()),
        "local": concept(place(), features=()),
        "visual": concept(),
    }
    assert list(ask(concepts, (), (0, 0), scorer)) == ["both", "local"]
    assert list(ask(concepts, TEN, (0, 0), scorer)) == ["both"]
    assert list(ask(concepts, TEN, None, scorer)) == ["both"]
    assert ask(concepts, (), None, scorer) == ask({}, TEN, (0, 0), scorer) == {}


def test_the_far_side_of_the_globe_is_far():
    concepts = {"here": concept(place(10, 20)), "antipode": concept(place(-10, -160, users=999))}
    for position in [(10, 20), (10.01, 20)]:
        assert next(iter(ask(concepts, (), position))) == "here"


def test_near_ranks_listed_concepts_by_use_and_distance():
    concepts = {
        "a": concept(place(0, 0.05), place(0, 0.02)),
        "b": concept(place(0, -0.01)),
        "c": concept(place(1, 1)),
        "famous": concept(place(0, 0.03, users=100)),
        "alias": concept(place(0, 0), same_as="famous"),
        "2012": concept(place(0, 0), role="noise"),
    }
    found = unlearnt(concepts).near((0, 0), 10_000)
    assert [(tag, metres) for tag, _, metres in found] == [
        ("famous", 3336),
        ("b", 1112),
        ("a", 2224),
    ]


def test_an_areas_bounds_hold_its_positions():
    cuts = tuple(degrees * 10**6 for degrees in (10, -20, 30, -5, 0, 40, 50))
    for area, (south, west, north, east) in enumerate(area_bounds(cuts)):
        assert area_of(cuts, (south + north) * 500_000, (west + east) * 500_000) == area


def towns(count, tags):
    return [
        TaggedPhoto(f"user{user}", Photo(town * 10**6 + user, 10**6, tags(town), day=town))
        for town in range(count)
        for user in range(40)
    ]


def test_evaluation_on_towns_that_cannot_be_mistaken():
    examples = towns(4, lambda town: (f"town{town}",))
    later = [TaggedPhoto(e.user, Photo(1, 1, ("unseen",), day=e.photo.day)) for e in examples[:3]]
    result = evaluate(Folds.of(examples + later), Method(), [0.1])
    assert (result.with_photos, result.tests_a_fold) == (False, 160 / 5)
    top1 = {name: figures.top1 for name, figures in result.figures.items()}
    assert top1 == {"density": 1, "paper": 1, "position only": 1, "most popular tag": 0.25}
    assert result.figures["paper"].concepts_recalled == 1


def test_a_photo_that_nothing_could_get_right_counts_too():
    examples = towns(4, lambda town: (f"town{town}",))
    unnamed = [
        TaggedPhoto(e.user, replace(e.photo, tags=(e.user,), day=e.photo.day + 10))
        for e in examples
    ]
    result = evaluate(Folds.of(examples + unnamed), Method(), [0.1])
    assert (result.photos, result.all_photos["density"].top1) == (320, 0.5)
    assert result.figures["density"].top1 == 1


def test_the_scorecard():
    sure = [Trial(["a", "b"], [0.95, 0.5], {"a"})] * 8 + [Trial(["a"], [0.95], {"c"})] * 2
    card = score([[*sure, *[Trial([], [], {"c"})] * 3, Trial(["c"], [0.15], {"c"})]])
    assert card.top1 == 9 / 14
    assert card.concept_recall_at_5 == pytest.approx((1 + 1 / 6) / 2)
    assert card.calibration_error == pytest.approx((1.5 + 0.85) / 11)


@pytest.mark.parametrize(("tied", "recall"), [(10, 1), (11, 0)])
def test_a_tie_counts_against_recall(tied, recall):
    result = evaluate(
        Folds.of(towns(4, lambda town: tuple(f"t{town}x{n}" for n in range(tied)))), Method(), [1]
    )
    assert result.figures["paper"].recall_at_10 == recall


def test_a_witness_with_very_many_photos_is_not_read(monkeypatch):
    monkeypatch.setattr(learning, "_MOST_PHOTOS_A_WITNESS", 2)
    witnesses = (user for user in map(str, range(99)) if user_rank(user) < FIRST_NON_WITNESS)
    busy, usual = next(witnesses), next(witnesses)
    photos = [(user, Photo(1, 1, ("bridge",))) for user in (busy, busy, busy, usual, usual)]
    asked = []
    learner = learning.Learner(Tables.of(photos), lambda users: asked.extend(users) or [], Method())
    list(learner.learn({}, set()))
    assert asked == [usual]
