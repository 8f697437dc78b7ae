"""The default scorer, on generated crowds."""

import numpy as np
import pytest
from msgspec.structs import replace

from placegraph.concepts import batch, history
from placegraph.concepts.method import Method
from placegraph.concepts.recognition import model
from placegraph.concepts.recognition.learning import learn
from placegraph.concepts.recognition.recognizer import Question, Recognizer
from placegraph.concepts.search import Search
from placegraph.concepts.signatures import condense
from support.events import parse_rows, read_rows
from support.meanings import crowd, elsewhere

PARK = [("vorlandnationalpark", 0.5), ("vorland", 0.4), ("2011", 0.9)]
FALLS, TOWER = (45.02, 7.0), (44.95, 7.0)
WATER, STONE = list(range(10)), list(range(20, 30))


def photos_of(*crowds):
    return history.live_photos(parse_rows([row for rows in (*crowds, elsewhere()) for row in rows]))


def trained(photos):
    concepts = batch.compute_graph(photos, Method()).concepts
    return Recognizer(
        concepts, Method(), model.decode(model.encode(learn(photos, concepts, Method())))
    )


def chances(recognizer, *arguments, **named):
    found = recognizer.recognize(Question(*arguments, **named), limit=50)
    return {answer.tag: answer.probability for answer in found.concepts}


@pytest.fixture(scope="module")
def park():
    at_the_falls = {"lat": FALLS[0], "categories": WATER}
    return trained(
        photos_of(
            crowd(range(200), PARK, km=8, categories=STONE),
            crowd(range(200, 300), [("greyotterfalls", 0.8), "waterfall", *PARK], **at_the_falls),
            crowd(
                range(300, 400), ["kessarabridge", *PARK], lat=FALLS[0] + 0.0004, categories=STONE
            ),
            crowd(range(400, 500), [("orvanektower", 0.8), *PARK], lat=TOWER[0], categories=STONE),
            crowd(range(900, 905), ["buycheappills"], lat=TOWER[0] + 0.001, km=0),
        )
    )


def test_here_is_the_sight_and_then_what_contains_it(park):
    assert park.recognize(Question(TOWER)).here == ["orvanektower", "vorlandnationalpark"]
    assert park.recognize(Question((45.06, 7.05))).here == ["vorlandnationalpark"]


def test_far_from_everything_it_does_not_know(park):
    found = park.recognize(Question((-40, -20), tuple(WATER)))
    assert (found.here, found.concepts) == ([], [])
    assert park.recognize(Question()).concepts == []


def test_a_bare_position_gets_only_what_is_used_around_it(park):
    assert "waterfall" in chances(park, FALLS)
    assert "waterfall" not in chances(park, (48, 7))
    assert chances(park, (60, 7)) == {}
    found = park.recognize(Question((48, 7), tuple(WATER))).concepts
    assert [one.place for one in found if one.tag == "waterfall"] == [None]


def test_aliases_pool_their_users_and_noise_is_no_answer(park):
    found = chances(park, TOWER)
    assert found["vorlandnationalpark"] == pytest.approx(1 - 0.5 * 0.6, abs=0.1)
    assert found["orvanektower"] == pytest.approx(0.8, abs=0.1)
    assert found.keys().isdisjoint({"vorland", "2011"})


def test_the_photo_and_typed_tags_each_tell_neighbours_apart(park):
    alone = chances(park, FALLS)
    assert alone["greyotterfalls"] == pytest.approx(0.4, abs=0.15)
    for clue in ({"categories": tuple(WATER)}, {"tags": ("waterfall",)}):
        told = chances(park, FALLS, **clue)
        assert told["greyotterfalls"] > 0.6 > 0.2 > told.get("kessarabridge", 0), clue
    assert chances(park, FALLS, tags=("waterfall",))["waterfall"] == 1
    assert chances(park, FALLS, tags=("unheardof",), signature=bytes(258)) == alone


def test_five_accounts_do_not_outrank_a_crowd_even_on_their_own_spot(park):
    spot = (TOWER[0] + 0.001, 7.0)
    found = park.recognize(Question(spot))
    assert [answer.tag for answer in found.concepts].index("buycheappills") >= 2
    assert found.here[0] == "orvanektower"
    assert [tag for tag, _, _ in park.near(spot, 1000)][2:] == ["buycheappills"]


@pytest.mark.parametrize("users", [60, 600])
def test_a_probability_holds_at_any_density(users):
    spots = [(10 + 5 * n, share) for n, share in enumerate([0.2, 0.5, 0.9] * 2)]
    recognizer = trained(
        photos_of(
            *(
                crowd(range(n * users, (n + 1) * users), [(f"spot{n}", share), "x"], lat=lat)
                for n, (lat, share) in enumerate(spots)
            )
        )
    )
    for n, (lat, share) in enumerate(spots):
        assert chances(recognizer, (lat, 7))[f"spot{n}"] == pytest.approx(share, abs=0.15)


def signature(subject, seed, mark=b"ab"):
    typical, own = np.random.default_rng(subject), np.random.default_rng([subject, seed])
    return mark + condense(typical.random((1, 512)) + 2 * own.random((1, 512)))[0]


def test_signatures_tell_apart_what_has_the_same_categories_and_position():
    names = ["kessaratower", "orvanektower", "telmarktower"]
    photos = photos_of(
        *(crowd(range(30 * n, 30 * n + 30), [x], categories=STONE) for n, x in enumerate(names))
    )
    recognizer = trained(
        [
            (
                user,
                replace(p, signature=signature(names.index(p.tags[0]), n)) if p.categories else p,
            )
            for n, (user, p) in enumerate(photos)
        ]
    )
    for subject, name in enumerate(names):
        assert chances(recognizer, (45, 7), tuple(STONE), signature(subject, 10**6))[name] > 0.9
        of_another_model = chances(recognizer, (45, 7), tuple(STONE), signature(subject, 0, b"cd"))
        assert of_another_model == chances(recognizer, (45, 7), tuple(STONE))


def test_the_model_is_the_same_wherever_in_their_cells_the_photos_are():
    photos = photos_of(crowd(range(60), PARK, km=2), crowd(range(40), ["orvanektower"]))
    moved = [
        (u, replace(p, lat=p.lat // 1000 * 1000 + 7, lon=p.lon // 1000 * 1000)) for u, p in photos
    ]
    concepts = batch.compute_graph(photos, Method()).concepts
    ours, theirs = (learn(some, concepts, Method()) for some in (photos, moved))
    assert model.encode(ours) == model.encode(theirs)
    assert min(ours.square_users.min(), ours.by_square.values.min()) >= 3


def test_after_the_likeliest_a_sight_goes_before_a_region_that_is_a_little_likelier():
    recognizer = trained(
        photos_of(
            crowd(range(600), [("vorland", 0.9), ("telmark", 0.4)], km=20),
            crowd(range(100), [("vorland", 0.9), ("telmark", 0.4), ("orvanektower", 0.3)]),
        )
    )
    first, sight, region = recognizer.recognize(Question((45, 7))).concepts
    assert (first.tag, sight.tag, region.tag) == ("vorland", "orvanektower", "telmark")
    assert first.score > sight.score > region.score
    assert sight.probability < region.probability


def test_search_and_far_away_answers_on_real_photos(shared):
    photos = history.live_photos(parse_rows(read_rows(shared / "world" / "classified.jsonl")))
    concepts = batch.compute_graph(photos, Method()).concepts
    for text, tag in {"New Yrok": "newyork", "México": "mexico", "Paris, France": "paris"}.items():
        assert Search(concepts).find(text)[0] == tag
    world = Recognizer(concepts, Method(), learn(photos, concepts, Method()))
    assert chances(world, (-40, -30)) == chances(world, (-45, -50)) == {}
    assert world.recognize(Question((48.858, 2.294))).here[:2] == ["paris", "france"]
    london = world.recognize(Question((51.507, -0.128), (497,)), limit=50).concepts
    assert london[0].tag == "london"
    assert [one.distance_m for one in london if one.tag == "buildings"] == [None]
