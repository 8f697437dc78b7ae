"""On generated descriptions. `make bench` measures the methods on real photos."""

import math
from collections import Counter
from random import Random

import numpy as np
import pytest

from placegraph.concepts.graph import Concept
from placegraph.concepts.method import Method
from placegraph.suggest import choice, neighbours
from placegraph.suggest.choice import Candidate
from placegraph.suggest.landmarks import Landmarks
from placegraph.suggest.learnt_landmarks import learn_landmarks
from placegraph.suggest.neighbours import Neighbours, Space
from placegraph.suggest.region_tags import Profile
from placegraph.suggest.visualness import Visualness
from support.scenes import generated


def stored(subject, count=12):
    return [generated(subject, seed) for seed in range(count)]


def test_the_score_is_weighted_tf_idf_over_the_nearest_of_each_class(monkeypatch):
    class Fixed:
        def distances(self, _):
            return np.array([[1.0, 2.0, 3.0, 4.0]])

    monkeypatch.setattr(neighbours, "NEIGHBOURS_A_CLASS", 1)
    tags = [("sea", "blue"), ("sea", "crowdedout"), ("sky", "blue"), ("classless",)]
    ranked = Neighbours(Fixed(), tags, {"sea": [0, 1], "sky": [2]}).rank(None)
    first, third, fourth = (math.exp(-n / 1.25**0.5 / 3) / (40 + n) for n in (0, 2, 3))
    weights = {"blue": first + third, "sea": first, "sky": third, "classless": fourth}
    idf = {tag: math.log(1 + 3 / (2 if tag == "blue" else 1)) for tag in weights}
    total = first + third + fourth
    assert dict(ranked) == pytest.approx({t: w / total * idf[t] for t, w in weights.items()})
    assert [score for _, score in ranked] == sorted(dict(ranked).values(), reverse=True)


@pytest.mark.parametrize("features", ["embedding", "paper"])
def test_a_photo_gets_the_tag_of_those_it_resembles(features):
    space = Space([*stored(0), *stored(1), *stored(2)], features)
    classes = {f"t{n}": range(12 * n, 12 * n + 12) for n in range(3)}
    ours = Neighbours(space, [(f"t{n // 12}",) for n in range(36)], classes)
    assert [ours.rank(generated(n, 99))[0][0] for n in range(3)] == ["t0", "t1", "t2"]


def test_highlights_secondaries_and_the_cooccurrence_distance():
    bags = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]], float)
    profile = Profile(bags)
    assert (profile.highlights.tolist(), profile.secondaries.tolist()) == (
        [1, 0, 0, 0],
        [0, 1, 0, 0],
    )
    assert profile.distance(bags[1]) == pytest.approx(1 - (0.25 + 1 + 1) / 4)
    assert profile.distance(bags[3]) == 1
    assert Profile(bags[:1]).distance(bags[0]) == 0


def test_a_new_landmark_is_noticed_and_added_without_touching_the_rest():
    landmarks = Landmarks({f"l{n}": stored(n) for n in range(8)})
    assert [landmarks.judge(generated(n, 99)).landmark for n in range(8)] == [
        f"l{n}" for n in range(8)
    ]
    strangers = [landmarks.judge(generated(n, 0)) for n in range(20, 50)]
    assert sum(verdict.is_new for verdict in strangers) >= 15
    assert all(verdict.landmark is None for verdict in strangers if verdict.is_new)
    before = dict(landmarks._known)
    landmarks.add("newcomer", stored(20, 5))
    assert landmarks.judge(generated(20, 99)).landmark == "newcomer"
    assert all(landmarks._known[name] is old for name, old in before.items())


@pytest.mark.parametrize(
    ("photos", "margin", "new_if_agreed", "new_if_disputed"),
    [
        (12, 0.1, False, False),
        (12, -0.1, False, True),
        (12, -0.3, True, True),
        (3, -0.3, False, True),
    ],
)
def test_what_makes_a_landmark_new(photos, margin, new_if_agreed, new_if_disputed):
    def is_new(svms_choice):
        landmarks = Landmarks({f"l{n}": stored(n, photos) for n in range(3)})
        for name, one in landmarks._known.items():
            bias = margin if name == svms_choice else -1
            landmarks._known[name] = one._replace(weights=0 * one.weights, bias=bias)
        return landmarks.judge(generated(0, 99)).is_new

    assert (is_new("l0"), is_new("l1")) == (new_if_agreed, new_if_disputed)


@pytest.mark.parametrize("photos", [1, 2, 3])
def test_a_few_photos_of_each_landmark_are_enough(photos):
    names = [f"l{n}" for n in range(20)]
    landmarks = Landmarks({name: stored(n, photos) for n, name in enumerate(names)})
    assert [landmarks.judge(generated(n, 99)).landmark for n in range(20)] == names


def test_landmarks_that_look_alike_give_low_scores():
    distinct = Landmarks({f"l{n}": stored(n) for n in range(6)})
    alike = Landmarks({f"l{n}": stored(0, 72)[n::6] for n in range(6)})
    assert alike.judge(generated(0, 3)).score < 0.35 < 0.8 < distinct.judge(generated(0, 3)).score


def test_an_atlas_adds_new_landmarks_and_relearns_when_a_photo_goes():
    sources = {f"l{n}": [photo.pack() for photo in stored(n)] for n in range(3)}
    first = learn_landmarks({name: sources[name] for name in ("l0", "l1")})
    grown = learn_landmarks(sources, first)
    assert (grown.landmarks._tags, list(first.landmarks._known)) == (
        first.landmarks._tags,
        ["l0", "l1"],
    )
    assert grown.landmarks.judge(generated(2, 99)).landmark == "l2"
    assert (
        learn_landmarks(sources | {"l0": sources["l0"][1:]}, grown).landmarks._tags
        is not first.landmarks._tags
    )
    assert learn_landmarks({"l0": sources["l0"]}) is None


def test_entropy_is_low_for_a_shared_object_and_its_regions_are_selected():
    backgrounds = [generated(n % 40, n).regions[:3] for n in range(400)]
    with_object = [np.vstack([generated(77, n).regions[:1], backgrounds[n]]) for n in range(12)]
    base = Visualness(backgrounds + with_object * 3)
    assert (
        base.entropy(with_object)
        < base.entropy([generated(n, 5).regions[:4] for n in range(12)]) - 0.5
    )
    memberships = base._base.predict_proba(base._reduced(np.concatenate(with_object)))
    selected = base.select(memberships, np.arange(12).repeat(4)).reshape(12, 4)
    assert selected[:, 0].mean() > selected[:, 1:].mean() + 0.2


def test_examples_are_bounded_for_each_concept_and_user_in_any_order():
    tags = [f"t{n}" for n in range(30)]

    def chosen(seed):
        photos = []
        for user in range(100):
            theirs = [
                Candidate((f"u{user}", str(n)), (tags[n % 30],), ())
                for n in range(3000 if user == 0 else 60)
            ]
            Random(seed).shuffle(theirs)
            photos += choice.own_choice(theirs, tags)
        Random(seed).shuffle(photos)
        return choice.samples(photos, tags)

    first = chosen(0)
    everything = [photo for photos in first.values() for photo in photos]
    assert first == chosen(1) == choice.samples(everything, tags)
    assert max(map(len, first.values())) == choice.EXAMPLES_A_CONCEPT
    assert max(Counter(photo.key[0] for photo in everything).values()) <= choice.EXAMPLES_A_USER
    assert max(Counter((photo.key[0], photo.tags) for photo in everything).values()) == 2


def test_only_relevant_photos_of_visual_concepts_are_in_classes():
    photos = [Candidate(("u", str(n)), ("sea", "trip"), tuple(range(n, n + 10))) for n in (8, 9)]
    concepts = {
        tag: Concept(5, 5, (5,), 0, True, 5, 1, tag == "sea", tuple(range(10)))
        for tag in ("sea", "trip")
    }
    assert choice.classes(choice.samples(photos, concepts), concepts, Method()) == (
        photos,
        {"sea": [0]},
    )
