from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from placegraph.concepts import batch
from placegraph.concepts.arrays.columns import Column, in_memory
from placegraph.concepts.events import Photo
from placegraph.concepts.grouping import finished
from placegraph.concepts.rows import PhotoRows
from placegraph.concepts.steps.areas import area_of, areas_of
from placegraph.concepts.steps.recutting import Recount, find_cuts
from placegraph.concepts.tables import Tables

coordinates = st.integers(-4, 4) | st.sampled_from([-180_000_000, 1023, 1024, 1 << 20, 180_000_000])
positions = st.lists(st.tuples(coordinates, coordinates), max_size=60)


def add(tables, points, sign=1, first=0):
    users = [f"u{number % 3}" for number in range(first, first + len(points))]
    photos = [Photo(*point, ("a",)) for point in points]
    tables.add(PhotoRows.of(users, photos, [sign] * len(points)))
    return tables.sightings


def cuts_of(points, splits):
    return finished(find_cuts(add(Tables(), points), len(points), splits))


def test_the_cut_is_the_upper_median_and_a_photo_on_it_goes_high():
    cuts = cuts_of([(10, 1), (20, 2), (30, 3), (40, 4)], splits=2)
    assert cuts == (30, 2, 4)
    assert [area_of(cuts, 10 * n, n) for n in (1, 2, 3, 4)] == [0, 1, 2, 3]


def test_ties_leave_areas_empty_and_an_empty_part_is_cut_at_zero():
    cuts = cuts_of([(7, 9)] * 5, splits=2)
    assert cuts == (7, 0, 9)
    assert area_of(cuts, 7, 9) == 3


@given(positions)
def test_arrays_agree_with_the_batch_computation(points):
    expected, areas = batch.split([("u", Photo(*point, ("a",))) for point in points], 4)
    assert cuts_of(points, 4) == expected
    for area, photos in enumerate(areas):
        for _, photo in photos:
            assert area_of(expected, photo.lat, photo.lon) == area
            assert areas_of(expected, np.array([photo.lat]), np.array([photo.lon])) == [area]


@given(positions, positions)
def test_sightings_that_were_taken_back_do_not_count(kept, removed):
    tables, groups, group = Tables(), Column(np.int16, in_memory), [0, 1, 0]
    groups.extend(group)
    old, new = [cuts_of(removed, 2), (0, 0, 0)], cuts_of(kept, 2)
    recount = Recount(add(tables, kept + removed), groups, old, new)
    list(recount.catch_up())
    sightings = add(tables, removed, -1, len(kept))
    list(recount.catch_up())
    rows = {(number % 3, *point) for number, point in enumerate(kept)}
    assert set(map(tuple, sightings.rows("a").tolist())) == rows
    assert finished(find_cuts(sightings, len(sightings), 2)) == new

    expected = Counter((group[u], a) for u, a in {(u, area_of(new, *p)) for u, *p in rows})
    expected.subtract((group[u], a) for u, a in {(u, area_of(old[group[u]], *p)) for u, *p in rows})
    rows = zip(*recount.changes(), strict=True)
    changes = {(g, area): by for g, _, area, by in rows}
    assert changes == {key: by for key, by in expected.items() if by}
