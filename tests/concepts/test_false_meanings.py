"""Ways of tagging that invite a false answer, by generated crowds at made-up places."""

import pytest

from support.meanings import concepts_of, crowd


@pytest.mark.parametrize(("writers", "around"), [(0.4, ()), (0.9, ("kessaraisland",))])
def test_an_islet_holds_what_is_on_it_and_not_its_viewpoints(writers, around):
    concepts = concepts_of(
        crowd(range(100), ["kessaraisland"], km=1),
        crowd(range(100, 120), ["vorlandoverlook", ("kessaraisland", writers)]),
    )
    assert concepts["vorlandoverlook"].within == around


def test_of_two_neighbours_the_one_that_is_written_more_holds_it():
    concepts = concepts_of(
        crowd(range(100), ["kessarapark"], km=0.3),
        crowd(range(100, 200), ["orvanekvalley"], km=2),
        crowd(range(200, 220), ["telmarktower", ("kessarapark", 0.45), ("orvanekvalley", 0.7)]),
    )
    assert concepts["telmarktower"].within == ("orvanekvalley",)


@pytest.mark.parametrize(
    ("tag", "small"),
    [
        ("orvaneksea", "kessaraisland"),
        ("orvanekislands", "kessaraisland"),
        ("orvanekvalley", "kessaradunes"),
        ("route12", "kessaranationalpark"),
    ],
)
def test_what_is_visited_in_one_part_does_not_lie_in_that_part(tag, small):
    concepts = concepts_of(crowd(range(100), [small], km=4), crowd(range(20), [tag, small]))
    assert (concepts[tag].role, concepts[tag].within) == ("name", ())


def test_a_wide_name_is_not_in_its_neighbour():
    concepts = concepts_of(
        crowd(range(100), ["richard"], km=50),
        crowd(range(100, 130), ["gordon", ("richard", 0.8)], km=42),
    )
    assert concepts["gordon"].within == ()


@pytest.mark.parametrize(
    ("tags", "kind"),
    [
        (["orvanekcastle", ("sandstone", 0.4)], "rock formation"),
        (["orvanekcastle", ("sandstone", 0.4), ("ruins", 0.6)], "castle"),
        (["rioorvanek"], None),
        (["rioorvanek", ("river", 0.3)], "river"),
        (["orvanekhills"], None),
        (["orvanek", ("volcano", 0.8)], None),
    ],
)
def test_a_kind_is_not_taken_from_a_likeness_or_the_surroundings(tags, kind):
    assert concepts_of(crowd(range(20), tags, km=0.8))[tags[0]].kind == kind


@pytest.mark.parametrize(
    ("tags", "km", "role"),
    [
        (["cityhall"], 0.05, "name"),
        (["cityhall"], 5, "thing"),
        (["balkans"], 500, "name"),
        (["orvanekdesert"], 100, "name"),
        (["institutbougie", ("bougie", 0.5), "musée", "église"], 0.05, "name"),
    ],
)
def test_a_name_is_not_taken_for_a_thing(tags, km, role):
    assert concepts_of(crowd(range(20), tags, km=km))[tags[0]].role == role


def test_a_proper_noun_that_is_used_all_over_the_world_is_no_place():
    rows = [
        crowd([n], ["christmas"], lat=n % 5 * 25 - 50, lon=n * 11 - 165, categories=[1, 2])
        for n in range(30)
    ]
    concept = concepts_of(*rows)["christmas"]
    assert (concept.role, concept.kind) == ("thing", None)


def test_a_fragment_is_known_however_the_rest_is_spelt():
    concepts = concepts_of(
        crowd(range(40), ["saintgordon"]),
        crowd(range(40, 50), ["gordon", "saint"]),
        crowd(range(50, 60), ["gordon", "st"]),
        crowd(range(60, 62), ["gordon"]),
    )
    assert concepts["gordon"].role == "noise"


def test_a_tags_own_letters_can_tell_its_language():
    assert concepts_of(crowd(range(9), ["lachaumière"]))["lachaumière"].label == "La Chaumière"


@pytest.mark.parametrize(("plain", "role"), [(0, "noise"), (30, "name")])
def test_a_lost_letter_is_never_shown_and_a_few_cannot_hide_a_name_by_it(plain, role):
    crowds = crowd(range(10), ["orva?nek"]), crowd(range(10, 10 + plain), ["orvanek"])
    concept = concepts_of(*crowds)["orvanek"]
    assert (concept.label.lower(), concept.role) == ("orvanek", role)
