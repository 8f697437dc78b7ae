import pytest

from placegraph.concepts.blocklist import Blocklist, normalize_pattern
from placegraph.concepts.tags import normalize_tags, spellings_of
from placegraph.concepts.words.apparatus import apparatus
from placegraph.concepts.words.splitting import shown, split


@pytest.mark.parametrize(
    ("label", "languages"),
    [
        ("Dark Hollow Falls", ("en",)),
        ("Temple of the Sun", ("en",)),
        ("Mt Kosciuszko", ("en",)),
        ("Road to Hana", ("en",)),
        ("Bumpass Hell", ("en",)),
        ("Route 66", ("en",)),
        ("Yellowstone", ("en",)),
        ("Whakapapa", ("en",)),
        ("Red Hog Branch", ("en",)),
        ("Old Jug", ("en",)),
        ("San Pedro", ("en",)),
        ("Hopeville", ("en",)),
        ("Howgate Hill", ("en",)),
        ("McAllister Peak", ("en",)),
        ("Edward VII", ("en",)),
        ("Troglodyteshiemalis", ("en",)),
        ("Place de l'Étoile", ("en", "fr")),
        ("Rue de la Paix", ("en", "fr")),
        ("Piazza del Popolo", ("en", "it")),
        ("Parque del Retiro", ("en", "es")),
        ("東京タワー", ("en",)),
    ],
)
def test_a_squashed_name_gets_its_words_back(label, languages):
    (tag,) = normalize_tags([label])
    assert shown(split(tag, languages), languages, is_name=True) == label


def test_the_datas_own_tags_teach_words_that_no_list_has():
    assert split("oruakxwezitu", ("en",)) == ("oruakxwezitu",)
    assert split("oruakxwezitu", ("en",), frozenset({"oruakx", "wezitu"})) == ("oruakx", "wezitu")


def test_cameras_apps_and_dates_are_told_from_places_that_begin_alike():
    for tag in ("2012", "june2009", "nikond90", "canon", "50mmf18", "iphone5", "instagramapp"):
        assert apparatus(tag), tag
    for tag in ("canoncity", "mountolympus", "fuji", "route66", "applevalley", "mayfair", "765"):
        assert apparatus(tag) is None, tag


@pytest.mark.parametrize(
    ("text", "spelling"),
    [
        ("St. Louis", "St. Louis"),
        ("  Golden \t Gate ", "Golden Gate"),
        ("#GoldenGate", "GoldenGate"),
        ("Golden+Gate", "Golden Gate"),
        ("#goldengate", ""),
        ("goldengate", ""),
        ("=SUM(A1)", "SUM(A1)"),
        ("Abc\u202eDef\x1b", "AbcDef"),
        ("a" + "!" * 40, ""),
    ],
)
def test_a_spelling_is_safe_to_show(text, spelling):
    assert spellings_of(normalize_tags([text]), [text]) == spelling


def test_a_pattern_is_normalised_like_a_tag_and_matches_whole_tags():
    blocklist = Blocklist([normalize_pattern("Buy *Pills"), "nsfw"])
    assert [tag in blocklist for tag in ("buycheappills", "buypills", "nsfw")] == [True] * 3
    assert [tag in blocklist for tag in ("dontbuypills", "buypillsnow", "nsfw2")] == [False] * 3
    assert normalize_pattern("**") == normalize_pattern("*?*") == ""
