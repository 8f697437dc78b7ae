from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placegraph.concepts.grouping import pieces, ranges, sum_by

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


def test_pieces_hold_every_item_once():
    found = pieces(np.array([2, 2, 9, 1, 0, 1, 3]), most=4)
    assert [(piece.start, piece.stop) for piece in found] == [(0, 2), (2, 3), (3, 7)]
