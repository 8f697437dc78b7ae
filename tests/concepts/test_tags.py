import pytest

from placegraph.concepts.tags import normalize_tag, normalize_tags


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("Golden Gate", "goldengate"),
        ("#GoldenGate", "goldengate"),
        ("golden-gate", "goldengate"),
        ("Café", "café"),
        ("Cafe\u0301", "café"),
        ("Straße", "strasse"),
        ("\uff21\uff22\uff11", "ab1"),
        ("हिन्दी", "हिन्दी"),
        ("東京", "東京"),
        ("geo:lat=37.8", ""),
        ("geo:lat", "geolat"),
        (" geo:lat=1", "geolat1"),
        ("géo:lat=1", "géolat1"),
        ("1a:b=c", "1abc"),
        ("❤\ufe0f", ""),
        ("!!!", ""),
    ],
)
def test_normalize(text, tag):
    assert normalize_tag(text) == tag


def test_repeats_and_empties_are_dropped():
    assert normalize_tags(["b", "Golden Gate", "#GoldenGate", "?", "B"]) == ("b", "goldengate")


def test_it_is_applied_only_once():
    assert normalize_tag("e \u0301") == "e\u0301"
