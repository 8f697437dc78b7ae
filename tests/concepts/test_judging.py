import math

import pytest

from placegraph.concepts.graph import Counts, judge
from placegraph.concepts.method import Method


def verdict(area_users=(5,), users=5, classified=0, categories=None, **settings):
    areas = (*area_users, *[0] * (16 - len(area_users)))
    return judge(Counts(users, 99, areas, classified, categories or {}), Method(**settings))


def test_locality_is_the_peak_times_the_log_of_the_rarity():
    assert verdict((7, 1, 2)).locality == pytest.approx(7 * math.log(16 / 3))


@pytest.mark.parametrize(
    ("area_users", "geospatial"),
    [
        ((5, 1, 1, 1, 1), True),  # exactly on the threshold
        ((5, 1, 1, 1, 1, 1), False),
        ((6, 1, 1, 1, 1, 1), True),
        ((4, 1), False),  # local enough, but its peak is too low
        ((1000,) * 16, False),
    ],
)
def test_geospatial(area_users, geospatial):
    assert verdict(area_users).geospatial is geospatial


def test_a_tie_with_the_threshold_passes_however_the_logarithms_round():
    for peak in range(1, 40):  # 3k * ln(16/8) is k * ln(16/2)
        assert verdict((3 * peak, *[1] * 7), peak_users=peak, peak_areas=2).geospatial


@pytest.mark.parametrize(
    ("users", "classified", "top", "visual"),
    [(5, 10, 5, True), (5, 11, 5, False), (5, 5, 5, True), (5, 4, 4, False), (4, 10, 10, False)],
)
def test_visual(users, classified, top, visual):
    concept = verdict(users=users, classified=classified, categories={3: top, 4: 1})
    assert (concept.visual, concept.uniformity) == (visual, top / classified)


def test_features_are_the_most_frequent_and_ties_go_to_the_lower_index():
    categories = {900: 2, 7: 1, 30: 2, 500: 9, 2: 1}
    assert verdict(classified=9, categories=categories, top_categories=4).categories == (
        500,
        30,
        900,
        2,
    )
