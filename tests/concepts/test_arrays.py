from collections import defaultdict

import numpy as np

from placegraph.concepts.arrays import index
from placegraph.concepts.arrays.columns import in_memory
from placegraph.concepts.arrays.numbering import Names, Numbering
from placegraph.concepts.events import Photo
from placegraph.concepts.joining import joined
from placegraph.concepts.rows import PhotoRows
from placegraph.concepts.tables import Tables


def test_an_index_of_many_runs_finds_what_a_dict_does(monkeypatch):
    monkeypatch.setattr(index, "_LONGEST_RUN", 100)
    random, table, expected = np.random.default_rng(0), index.Index(in_memory), defaultdict(list)
    keys = np.array([-(2**31), *range(-3, 40), 2**31 - 1])
    for size in random.integers(30, size=80):
        some, values = random.choice(keys, size), random.integers(2**32 - 1, size=size)
        table.add(some, values)
        for key, value in zip(some, values, strict=True):
            expected[key].append(value)
        asked = np.sort(random.choice(keys, 5, replace=False))
        found = sorted(zip(*table.items(asked), strict=True))
        assert found == sorted((key, value) for key in asked for value in expected[key])


def test_keys_that_share_a_bucket_keep_numbers_of_their_own(monkeypatch):
    monkeypatch.setattr("placegraph.concepts.arrays.numbering._buckets", lambda keys: keys % 2)
    numbering = Numbering(in_memory)
    assert numbering.add(np.array([9, -4, 7]))[0].tolist() == [0, 1, 2]
    assert numbering.add(np.array([7, 2**62, 2**62, 9]))[0].tolist() == [2, 3, 3, 0]
    assert numbering.find(np.array([5, -4, 2**62 + 2])).tolist() == [-1, 1, -1]


def test_names_come_back_as_they_went_in():
    names, texts = Names(in_memory), ["", "fête", "東京", "fête"]
    assert names.of(names.add(texts)) == texts
    assert (len(names), names.find(["tokyo"]).tolist()) == (3, [-1])


def test_joined_batches_keep_each_photo_with_its_user_tags_and_categories():
    typed = Photo(1, 2, ("bay", "fog"), (3, 4), "\tFog")
    parts = [
        PhotoRows.of(["ana", "bo"], [typed, Photo(5, 6, ("fog",), (4,))]),
        PhotoRows.of(["cy", "bo"], [Photo(7, 8, ("fog", "gate"), (9,)), typed]),
        PhotoRows.of(["ana"], [typed], [-1]),
    ]
    tables = Tables()
    tables.add(joined(parts))
    assert sorted(tables.sightings.rows("fog").tolist()) == [[1, 1, 2], [1, 5, 6], [2, 7, 8]]
    assert tables.spellers("fog") == {"Fog": 1}
    categories, _, users = tables.looks.categories(np.arange(5))
    assert (categories.tolist(), users) == ([3, 4, 9], 2)
