"""Generic terms: the words by which a name says what it is, as `falls` and `pont` do.

No particular place is listed here.
"""

from functools import cache
from typing import NamedTuple

from ..words.lexicon import ENGLISH, LANGUAGES, Languages
from .term_table import TABLE

_TERRITORIES = {"town", "township", "city", "county", "region", "province", "state", "country"}
_TERRITORIES |= {"continent"}


class Kind(NamedTuple):
    noun: str
    km: float
    """How far across one usually is."""
    is_area: bool
    """Others can lie within it."""
    categories: frozenset[int]
    """ImageNet's, that show one."""

    @property
    def is_territory(self) -> bool:
        return self.noun in _TERRITORIES

    @property
    def is_reserve(self) -> bool:
        return self.noun.startswith(("national ", "state "))


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


COMPOUNDING = ("de", "nl")
"""Here a term ends a name, mostly in the same word. In the other languages it begins one."""

SHORT_FORMS = {
    **{"mt": "mount", "mtn": "mountain", "mtns": "mountains", "st": "saint", "ste": "sainte"},
    **{"ft": "fort", "pt": "point", "pk": "park", "rd": "road", "hwy": "highway", "rt": "route"},
    **{"natl": "national", "np": "national park", "nm": "national monument", "sp": "state park"},
}
ARTICLES = _words("the le la les l el los las il")
_LINKING = {
    "en": "the of to and upon de el la los las",
    "fr": "le les du des et sur au aux en",
    "de": "der am im von",
    "es": "y del",
    "it": "il di del della dei delle",
    "pt": "da do dos das",
    "nl": "van het",
}
LINKING_WORDS = frozenset(" ".join(_LINKING.values()).split()) | {"in", "on", "at", "d", "l"}
NEVER_ALONE = _words("st ste saint mt ft san santa notre the of de du des le les el los las del")
LIVING_THINGS = _words("animal bird butterfly cactus fish flower insect plant wildflower wildlife")
QUARTERS = _words(
    "north south east west northern southern eastern western central northeast northwest "
    "southeast southwest middle upper lower"
)


class Term(NamedTuple):
    kind: Kind
    may_begin: bool
    may_end: bool
    is_exact: bool
    """It is the language's word for the noun, and not for one sort of it."""
    is_one_word: bool


def _read_table() -> tuple[dict[str, Kind], dict[str, dict[str, Term]]]:
    kinds: dict[str, Kind] = {}
    terms: dict[str, dict[str, Term]] = {language: {} for language in LANGUAGES}
    for line in TABLE.replace("\n  ", "").strip().splitlines():
        noun, km, categories, english, *others = [*line.split("|"), "", ""]
        shows = frozenset(map(int, categories.split()))
        kind = kinds[noun] = Kind(noun, float(km.rstrip("+")), km.endswith("+"), shows)
        for language, words in zip(
            LANGUAGES, [f"{noun.replace(' ', '_')} {english}", *others], strict=False
        ):
            for number, word in enumerate(words.split()):
                text, is_english = word.lstrip("^").replace("_", ""), language == ENGLISH
                terms[language][text] = Term(
                    kind,
                    may_begin=word.startswith("^") or not is_english,
                    may_end=is_english or language in COMPOUNDING,
                    is_exact=number == 0 or text == noun,
                    is_one_word="_" not in word,
                )
    return kinds, terms


KINDS, _TERMS = _read_table()


@cache
def terms_in(languages: Languages) -> dict[str, Term]:
    """By their folded and squashed spelling."""
    merged: dict[str, Term] = {}
    for language in languages:
        for word, term in _TERMS[language].items():
            known = merged.get(word, term)
            merged[word] = known._replace(may_begin=known.may_begin or term.may_begin)
    return merged


@cache
def linking_words(languages: Languages) -> frozenset[str]:
    return frozenset(word for language in languages for word in _LINKING[language].split())
