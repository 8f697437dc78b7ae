import pytest

from placegraph.concepts.atlas import Atlas
from placegraph.concepts.graph import Concept, Place
from placegraph.concepts.window import Window


def concept(*places, metres=100, **fields):
    spread = ((metres**2, 0), (0, metres**2))
    users = sum(place[2] for place in places)
    fields["places"] = tuple(Place(lat, lon, spread, many) for lat, lon, many in places)
    return Concept(users, users, (users,), 50, True, 0, 0, False, (), **fields)


def window(lat, lon, zoom, pixels=800):
    half = 360 / 256 / 2**zoom * pixels / 2
    return Window(lat - half, lon - half, lat + half, lon + half, zoom)


def tags(marks):
    return [mark.tag for mark in marks]


ATLAS = Atlas(
    {
        "state": concept((0, 0, 200), kind="state"),
        "park": concept((0, 0, 60), (0, 0.1, 40), kind="national park", within=("state",)),
        "falls": concept((0, 0, 50), (5, 5, 1), kind="waterfall", within=("park", "state")),
        "fall": concept((0, 0, 9), same_as="falls"),
        "peak": concept((0, 0.1, 30), kind="mountain", within=("park", "state")),
        "rumour": concept((0.02, 0.05, 6), metres=3000),
        "snow": concept((0.03, 0, 20), role="thing", months=(12, 1)),
        "deer": concept((0.05, 0, 30), role="thing"),
        "canon": concept((0, 0.03, 500), role="noise"),
        "fiji": concept((-17, 179.9, 6)),
    }
)


@pytest.mark.parametrize(
    ("zoom", "labels", "around"),
    [
        (4, ["state", "park"], None),
        (6, ["park", "state"], None),
        (12, ["falls", "peak", "deer", "snow"], "park"),
    ],
)
def test_regions_far_out_and_sights_close(zoom, labels, around):
    view = window(0, 0.05, zoom)
    assert tags(ATLAS.labels(view, (), 9)) == labels
    assert ATLAS.around(view) == around


def test_a_vague_name_is_listed_but_not_labelled_and_a_stray_place_is_neither():
    assert tags(ATLAS.names(window(0, 0.05, 12), 9)) == ["falls", "peak", "rumour"]
    assert ATLAS.names(window(5, 5, 12), 9) == []


def test_a_park_is_labelled_amid_its_places():
    assert ATLAS.labels(window(0, 0, 6), (), 1)[0][:4] == ("park", 0, 0.04, 100)


def test_a_country_is_labelled_amid_places_that_are_wide_and_in_view():
    coasts = Atlas({"usa": concept((37, -118, 28), (40, -76, 28), metres=350_000, kind="country")})
    assert coasts.labels(window(30, -100, 2), (), 1)[0][1:3] == (38.5, -97)
    assert coasts.labels(window(37, -118, 5), (), 1)[0][1:3] == (37, -118)


@pytest.mark.parametrize("zoom", [9, 12, 14])
def test_names_go_by_users_and_the_first_is_the_first_label(zoom):
    atlas = Atlas(
        {
            "lodge": concept((0, 0, 30), kind="hotel"),
            "island": concept((0, 0, 130), kind="island"),
            "ship": concept((0, 0.01, 34)),
            "fair": concept((0.01, 0, 200), kind="festival", months=(12,)),
            "ocean": concept((0, 0, 300), kind="ocean"),
        }
    )
    view = window(0, 0, zoom, pixels=390)
    assert tags(atlas.names(view, 9)) == ["island", "ship", "lodge"]
    assert tags(atlas.labels(view, (), 1)) == ["island"]
    assert [tags(atlas.happenings(view, months, 9)) for months in ((), {6})] == [["fair"], []]


def test_a_state_is_a_backdrop_to_its_parks():
    view = window(0, 0.05, 6)
    assert tags(ATLAS.names(view, 1)) == ["park"]
    assert tags(ATLAS.names(view, 9, backdrops=True)) == ["state"]


def test_a_pole_is_at_the_edge_of_the_map():
    atlas = Atlas({"pole": concept((-90, 0, 9))})
    assert tags(atlas.labels(window(-85, 0, 9), (), 9)) == ["pole"]


def test_things_go_by_the_season():
    view = window(0, 0.05, 12)
    found = [ATLAS.things(view, months, 9) for months in ((), {6}, {6, 12})]
    assert found == [["deer", "snow"], ["deer"], ["snow", "deer"]]


def test_a_window_may_cross_the_antimeridian():
    assert [mark[:3] for mark in ATLAS.labels(window(-17, -179.9, 8), (), 9)] == [
        ("fiji", -17, -180.1)
    ]


def test_the_extent_leaves_out_the_far_few_and_an_empty_graph_has_none():
    assert ATLAS.extent() == (0, 0, 0.05, 0.1)
    empty, view = Atlas({}), window(0, 0, 3)
    assert empty.extent() is None
    assert [empty.labels(view, {1}, 9), empty.things(view, {1}, 9)] == [[], []]
    assert [empty.crowds(view, 9), empty.around(view)] == [[], None]


@pytest.mark.parametrize(
    ("users_by_lon", "span"),
    [({-157: 1, -120: 50, 10: 50, 150: 50, 175: 1}, (-157, 175)), ({178: 9, -179: 9}, (178, 181))],
)
def test_the_extent_keeps_the_near_few_and_may_cross_the_antimeridian(users_by_lon, span):
    atlas = Atlas({str(lon): concept((0, lon, users)) for lon, users in users_by_lon.items()})
    assert atlas.extent()[1::2] == span
