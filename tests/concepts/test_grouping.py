from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placegraph.concepts.grouping import ranges, sum_by
from placegraph.concepts.steps import sightings

wide = st.sampled_from([-(2**31), -1, 0, 7, 2**31])  # three such columns overflow one key


@given(st.lists(st.tuples(wide, wide, wide, st.integers(-2, 2))))
def test_sums_come_in_order_without_the_zeros(rows):
    expected = Counter()
    for *key, value in rows:
        expected[tuple(key)] += value
    *columns, values = np.array(rows, np.int64).reshape(-1, 4).T
    keys, sums = sum_by(columns, values)
    found = list(zip(zip(*keys, strict=True), sums, strict=True))
    assert found == sorted(item for item in expected.items() if item[1])


def test_ranges():
    assert ranges(np.array([7, 3, 0]), np.array([2, 0, 3])).tolist() == [7, 8, 0, 1, 2]


def test_a_recut_in_many_turns_or_with_a_crowded_filter_changes_the_same(monkeypatch):
    table, random = sightings.Sightings(), np.random.default_rng(0)
    for user, lat, lon, tag in random.integers(20, size=(500, 4)).tolist():
        table.add(user, lat, lon, ["all", f"t{tag}"], 1)
    arguments = [(9, 9, 9), (3, 3, 3)], (10, 9, 8), [0, 1] * 10
    at_once = np.stack(table.area_changes(*arguments))
    monkeypatch.setattr(sightings, "_USES_AT_ONCE", 60)
    monkeypatch.setattr(sightings, "_FILTER_SLOTS", 7)
    assert at_once.size
    assert np.array_equal(np.stack(table.area_changes(*arguments)), at_once)
