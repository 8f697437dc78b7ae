import pytest

from placegraph.concepts.steps.cells import cell_centre


@pytest.mark.parametrize(
    ("position", "centre"),
    [
        ((48_137_000, 11_576_999), (48_137_500, 11_576_500)),
        ((-1, -1000), (-500, -500)),
        ((90_000_000, 180_000_000), (89_999_500, 179_999_500)),
        ((-90_000_000, -180_000_000), (-89_999_500, -179_999_500)),
    ],
)
def test_a_cell_holds_its_south_and_west_edges_and_lies_on_the_map(position, centre):
    assert cell_centre(*position) == cell_centre(*centre) == centre
