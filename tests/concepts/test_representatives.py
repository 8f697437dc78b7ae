from placegraph.concepts.graph import Concept, Graph
from placegraph.concepts.method import Method
from placegraph.concepts.steps.representatives import with_representatives
from support.events import graph_of, upload


def concept(users, first_feature=0, photos=1, geospatial=False, visual=True):
    features = tuple(range(first_feature, first_feature + 10))
    return Concept(users, photos, (users,), 0, geospatial, 5, 1, visual, features)


PAPER = Method(edges="paper")


def edges(pairs, **concepts):
    linked = with_representatives(concepts, [tuple(pair) for pair in pairs.split()], Method())
    return ["".join(edge) for edge in Graph(0, (), linked).edges]


def local(users=5, **fields):
    return concept(users, geospatial=True, **fields)


def test_the_topmost_similar_ancestor_represents():
    assert edges("pq qr", p=local(), q=concept(6), r=concept(7)) == ["pr"]


def test_five_shared_features_are_similar_and_four_are_not():
    assert edges("pq pr", p=local(), q=concept(6, 5), r=concept(6, 6)) == ["pq"]


def test_an_ancestor_that_is_not_similar_stops_the_climb_below_it():
    assert edges("pq qr", p=local(), q=concept(6, 4), r=concept(7, 8)) == ["pq"]


def test_a_path_may_lead_through_a_concept_that_is_not_similar():
    concepts = {"p": local(), "q": concept(6, 4), "r": concept(7, 8), "s": concept(8, 3)}
    assert edges("pq qr rs", **concepts) == ["pq", "ps"]


def test_rank_ties_go_to_more_photos_and_then_to_the_greater_tag():
    assert edges("ab", a=local(photos=2), b=local(photos=1)) == ["ba"]
    assert edges("ab", a=local(), b=local()) == ["ab"]


def test_both_ends_are_visual_and_the_start_is_geospatial():
    assert edges("pq", p=local(), q=local(6, visual=False)) == []
    assert edges("pq", p=concept(5), q=concept(6)) == []


def test_a_pair_needs_two_users_who_each_put_both_tags_on_one_photo():
    looks = {"categories": range(10)}
    apart = [upload(user, tag, tag, **looks) for user in range(5) for tag in ("pier", "sea")]
    one_user = [upload(0, n, "pier sea", **looks) for n in range(3)]
    assert graph_of(apart + one_user, PAPER).edges == []
    second = upload(1, "both", "pier sea", **looks)
    assert graph_of([*apart, *one_user, second], PAPER).edges == [("pier", "sea")]
