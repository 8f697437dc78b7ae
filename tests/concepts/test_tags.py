import json
from pathlib import Path

import pytest

from placegraph.concepts.tags import normalize_tag, normalize_tags

VECTORS = json.loads((Path(__file__).parents[2] / "docs/tag-vectors.json").read_text())


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["text"])
def test_the_published_vectors(vector):
    assert (normalize_tag(vector["text"]) or None) == vector["tag"]


def test_repeats_and_empties_are_dropped():
    assert normalize_tags(["b", "Golden Gate", "#GoldenGate", "?", "B"]) == ("b", "goldengate")


def test_it_is_applied_only_once():
    assert normalize_tag("e \u0301") == "e\u0301"
