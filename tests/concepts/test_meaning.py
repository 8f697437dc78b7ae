"""Generated crowds at made-up places, so nothing here can come from knowing the place."""

import pytest

from placegraph import build
from placegraph.concepts.descriptions import describe
from placegraph.concepts.search import Search
from support.events import graph_of, parse_rows, read_rows
from support.meanings import assert_meanings_agree, concepts_of, crowd

PARK = [("vorlandnationalpark", 0.6), ("vorland", 0.7), ("vorlandnp", 0.15)]


@pytest.fixture(scope="module")
def park():
    return concepts_of(
        crowd(range(80), PARK, km=8),
        crowd(range(30), ["greyotterfalls", ("waterfall", 0.6), *PARK], lat=45.02),
        crowd(range(80, 89), ["greyoterfalls", *PARK], lat=45.02),
        crowd(range(90, 100), ["grey", "otter", "falls", "nikond90", "2011"], lat=45.02),
        crowd(range(20), ["uppergreyotterfalls", *PARK], lat=45.023),
        crowd(range(20, 40), ["mountkessara", ("mtkessara", 0.3), *PARK], lat=44.97),
        crowd(range(40, 50), ["kessára", *PARK], lat=44.97),
        crowd(range(100, 110), ["mtkessarra"], lat=-20),
        crowd(range(110, 125), ["otterfalls"], lat=-30),
    )


def test_a_name_says_what_it_is_and_where_it_lies(park):
    assert_meanings_agree(park)
    assert describe("greyotterfalls", park) == (
        "Grey Otter Falls, a waterfall in Vorland National Park"
    )
    assert park["vorland"].within == ()
    assert {"label", "role", "kind", "within"} <= park["greyotterfalls"].evidence.keys()


def test_roles(park):
    roles = {tag: park[tag].role for tag in ("vorland", "waterfall", "otter", "nikond90", "2011")}
    assert list(roles.values()) == ["name", "thing", "noise", "noise", "noise"]


def test_spellings_of_one_thing_have_one_leader(park):
    assert park["vorland"].aliases == ("vorlandnationalpark", "vorlandnp")
    assert park["mountkessara"].aliases == ("kessára", "mtkessara")
    assert (park["greyoterfalls"].same_as, park["kessára"].kind) == ("greyotterfalls", "mountain")


def test_a_neighbour_or_a_namesake_is_no_alias(park):
    assert park["uppergreyotterfalls"].same_as is None
    assert park["mtkessarra"].same_as is None


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Grey Oter Fals", "greyotterfalls"),
        ("KESSARA", "mountkessara"),
        ("vorland np", "vorland"),
        ("Mount Kessara, Vorland", "mountkessara"),
        ("photos of grey otter falls", "greyotterfalls"),
        ("vorl", "vorland"),
    ],
)
def test_search_forgives(park, text, first):
    found = Search(park).find(text)
    assert found[0] == first
    assert all(park[tag].is_listed for tag in found)


def test_search_prefers_what_is_near(park):
    assert Search(park).find("kessa")[0] == "mountkessara"
    assert Search(park).find("kessa", (-20, 7))[0] == "mtkessarra"
    assert Search(park).find("nikond90") == Search(park).find("?") == []


def test_the_usual_spelling_needs_three_users_and_more_on_a_famous_tag():
    def label(squashed, *typed):
        users = iter(range(1000))
        spellings = [("stmarys", squashed), *typed]
        crowds = (crowd([next(users) for _ in range(n)], [text]) for text, n in spellings)
        return concepts_of(*crowds)["stmarys"].label

    assert label(5, ("St. Mary's", 2)) == "St Marys"
    assert label(5, ("St. Mary's", 3)) == "St. Mary's"
    assert label(0, ("ST MARYS", 3), ("St. Mary's", 4)) == "St. Mary's"
    assert label(100, ("sT mArYs!", 5)) == "St Marys"


def test_a_kind_comes_from_a_thing_only_if_the_photos_agree():
    def kind(categories):
        return concepts_of(
            crowd(range(20), ["orvanek", ("lighthouse", 0.6)], categories=categories)
        )

    assert kind([437, 460, 976])["orvanek"].kind == "lighthouse"
    assert kind([963, 762, 532])["orvanek"].kind is None


def test_in_a_language_without_a_lexicon_it_says_less():
    concept = concepts_of(crowd(range(20), ["þórufossgljúfur"]))["þórufossgljúfur"]
    assert (concept.label, concept.role, concept.kind) == ("Þórufossgljúfur", "name", None)


def things(*looks):
    return [
        row
        for number, (tag, categories) in enumerate(looks)
        for row in crowd(
            range(200 + 40 * number, 240 + 40 * number),
            [tag],
            km=3000,
            lat=0,
            categories=categories,
        )
        if abs(row["lat"]) < 90 and abs(row["lon"]) < 180
    ]


def test_a_representative_is_a_thing_that_it_is_tagged_with_and_looks_like():
    bridge, beach = list(range(10)), list(range(20, 30))
    concepts = concepts_of(
        things(("bridge", bridge), ("viaduct", bridge), ("beach", beach)),
        crowd(
            range(20), ["orvanek", ("bridge", 0.5), ("beach", 0.5), "telmark"], categories=bridge
        ),
        crowd(range(20, 60), ["telmark"], km=20, categories=bridge),
    )
    assert concepts["orvanek"].representatives == ("bridge",)
    assert "orvanek" in concepts["bridge"].represents


def test_one_busy_user_does_not_decide_what_a_concept_looks_like():
    bridge, beach = list(range(10)), list(range(20, 30))
    tags = ["orvanek", "bridge", "beach"]
    concepts = concepts_of(
        things(("bridge", bridge), ("beach", beach)),
        crowd(range(10), tags, categories=bridge),
        crowd([10] * 100, tags, categories=beach),
    )
    assert concepts["orvanek"].representatives == ("bridge",)


@pytest.mark.filterwarnings("ignore::placegraph.RowsWarning")
def test_what_is_large_is_not_in_its_neighbour_or_namesake(shared):
    concepts = build(shared / "parks.jsonl.gz")
    for tag, neighbour in [
        ("pacificnorthwest", "california"),
        ("texas", "mexico"),
        ("newmexico", "mexico"),
        ("dakota", "northdakota"),
        ("lakesuperior", "isleroyale"),
        ("mississippiriver", "stlouis"),
        ("mtmazama", "wizardisland"),
    ]:
        assert neighbour not in concepts[tag].within
    assert concepts["darkhollowfalls"].description == (
        "Dark Hollow Falls, a waterfall in Shenandoah National Park, Virginia"
    )


def test_world(shared):
    graph = graph_of(parse_rows(read_rows(shared / "world" / "classified.jsonl")))
    assert_meanings_agree(graph.concepts)
    assert describe("sanfrancisco", graph.concepts) == "San Francisco, a city in California, USA"
    leaders = [
        graph.concepts[tag].same_as for tag in ("deutschland", "schweiz", "italie", "brasil")
    ]
    assert leaders == ["germany", "switzerland", "italy", "brazil"]
    assert {("arizona", "desert"), ("switzerland", "mountain")} <= set(graph.edges)
