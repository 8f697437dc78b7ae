"""What is known of words: how common they are, from wordfreq, and their forms, from simplemma.

Each list is loaded when it is first needed. In any other language a word is unknown, so it is not
split, and only its use can say whether it is a name.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from functools import cache, lru_cache
from math import ceil

from anyascii import anyascii

ENGLISH = "en"
LANGUAGES = (ENGLISH, "fr", "de", "es", "it", "pt", "nl")

FAMOUS = 3.8
"""A proper noun of this frequency is known far and wide."""
KNOWN = 3.0
"""A word of this frequency would be in the dictionary if it were an ordinary one."""

_COMMON, _RAREST = 3.0, 1.3
_FOREIGN_BY = 0.8
_LOSE_CAPITALS = ("it", "pt")
"""Their dictionaries hold many proper nouns as ordinary words."""
_LOCAL_SHARE = 0.07
_CACHED_WORDS = 1 << 14
_OWN_LETTERS = {"fr": "èêîûœ", "de": "ß", "es": "ñ", "pt": "ã"}
_LATIN = re.compile(r"[a-z]{12,}(?:us|is|ii|um|ens|eri|[aeilt]a)|.*(?:aceae|idae)")

Languages = tuple[str, ...]
"""English, then any others that people write in some place."""


@lru_cache(maxsize=_CACHED_WORDS)
def fold(text: str) -> str:
    """Without accents, and in Latin letters."""
    return text if text.isascii() else "".join(filter(str.isalnum, anyascii(text).lower())) or text


@cache
def frequencies(language: str, least: float = _RAREST) -> Mapping[str, float]:
    """On the Zipf scale: 3 is once in a million words. A word is also found without its accents."""
    import wordfreq

    lists = wordfreq.available_languages("small" if least >= _COMMON else "best")
    bands = wordfreq.read_cBpack(lists[language])[: round(100 * (9 - least))]
    zipf: dict[str, float] = {}
    for rarity, words in reversed(list(enumerate(bands))):
        zipf.update(dict.fromkeys(words, 9 - rarity / 100))
    for word in [word for word in zipf if not word.isascii()]:
        bare = anyascii(word)
        zipf[bare] = max(zipf.get(bare, 0), zipf[word] - 0.3)
    return zipf


def frequency(word: str, languages: Languages) -> float:
    return max(frequencies(language).get(word, 0) for language in languages)


@lru_cache(maxsize=_CACHED_WORDS)
def foreign_language(word: str) -> str | None:
    """The language in which the word is commonest, if it is far commoner there than in English."""
    zipf = {language: frequencies(language, _COMMON).get(word, 0) for language in LANGUAGES}
    best = max(zipf, key=zipf.__getitem__)
    return best if zipf[best] >= max(zipf[ENGLISH], _COMMON - 0.5) + _FOREIGN_BY else None


def languages_of(tag: str, companions: Collection[str]) -> Languages:
    """Those of its own letters, or of some of these tags. One word proves nothing."""
    votes = Counter(foreign_language(one) for one in (tag, *companions) if len(one) > 3)
    least = max(2, _LOCAL_SHARE * (1 + len(companions)))
    own = [one for one, letters in _OWN_LETTERS.items() if not set(letters).isdisjoint(tag)]
    return (ENGLISH, *(one for one in LANGUAGES if votes[one] >= least or one in own))


def is_garbled(text: str) -> bool:
    """Has a program put a mark in place of a letter that it could not write?"""
    return bool(re.search(r"\w\?+[a-z]|\ufffd", text))


def is_latin(tag: str) -> bool:
    """Is it formed like the name of a species?"""
    return bool(_LATIN.fullmatch(tag))


@cache
def _dictionary(language: str) -> Mapping[str, str]:
    from simplemma.strategies.dictionaries import StreamDictionaryFactory

    return StreamDictionaryFactory().get_dictionary(language)


@cache
def _accented(language: str) -> Mapping[str, str]:
    return {anyascii(word): word for word in frequencies(language, _COMMON) if not word.isascii()}


def load(language: str) -> None:
    """Ahead of need."""
    frequencies(language)
    _dictionary(language)
    _accented(language)


@lru_cache(maxsize=_CACHED_WORDS)
def lemma(word: str, language: str) -> str | None:
    """The dictionary form of an ordinary word. None for a proper noun, or an unknown word."""
    forms = _dictionary(language)
    for form in dict.fromkeys([word, _accented(language).get(word, word)]):
        if (found := forms.get(form)) and found.islower():
            return found
        # All German nouns have capitals, but only the common ones have plurals.
        if language == "de" and (found := forms.get(form.title())):
            plurals = (forms.get(found + ending) for ending in ("n", "e", "en"))
            if found in plurals and not is_proper(word, ENGLISH):
                return found.lower()
    return None


def dictionary_form(word: str, language: str = ENGLISH) -> str | None:
    """With its capitals, for a proper noun or initials."""
    forms = _dictionary(language)
    found = forms.get(word.title()) or (None if lemma(word, language) else forms.get(word.upper()))
    return found if found and fold(found.lower()) == fold(word) and not found.islower() else None


@lru_cache(maxsize=_CACHED_WORDS)
def is_proper(word: str, language: str) -> bool:
    """Is it in the dictionary with a capital? It may be an ordinary word as well."""
    return dictionary_form(word, language) is not None


def is_demonym(word: str) -> bool:
    """As `Italian` and `Welsh`, which have capitals and yet name no one thing."""
    if word.endswith("an") and not word.endswith("ian"):
        return any(is_proper(name, ENGLISH) for name in (word[:-1], word[:-2] + "o", word + "y"))
    return word.endswith(("ian", "ish", "ese", "ench", "olic")) and is_proper(word, ENGLISH)


@cache
def _demonyms() -> list[str]:
    return [word for word in frequencies(ENGLISH, _COMMON) if is_demonym(word)]


@lru_cache(maxsize=_CACHED_WORDS)
def common_demonym(name: str) -> str | None:
    """The word for a place's people, if it is about as common as the name. Nations have one."""
    zipf, stem = frequencies(ENGLISH), name.removesuffix("land")
    found = [word for word in _demonyms() if word.startswith(stem[: ceil(0.6 * len(stem))])]
    found += [w for w in (stem, name + "i") if w.endswith("i") and is_proper(w, ENGLISH)]
    best = max(found, key=lambda word: zipf.get(word, 0), default=name)
    return best if best != name and abs(zipf.get(best, 0) - zipf.get(name, 9)) <= 0.6 else None


@lru_cache(maxsize=_CACHED_WORDS)
def is_ordinary(word: str, languages: Languages) -> bool:
    if lemma(word, ENGLISH):
        return True
    is_known_abroad = frequencies(ENGLISH).get(word, 0) >= FAMOUS and is_proper(word, ENGLISH)
    if not is_known_abroad and len(languages) > 1 and _is_only_proper(word, "es"):
        languages = tuple(one for one in languages if one not in _LOSE_CAPITALS)
    return not is_known_abroad and any(lemma(word, language) for language in languages)


def _is_only_proper(word: str, language: str) -> bool:
    return is_proper(word, language) and not lemma(word, language)


def is_a_name_abroad(word: str) -> bool:
    """As `italie`, among English tags. These two dictionaries keep their capitals for names."""
    is_foreign = foreign_language(word) and not lemma(word, ENGLISH)
    return bool(is_foreign) and any(_is_only_proper(word, one) for one in ("es", "nl"))


@lru_cache(maxsize=_CACHED_WORDS)
def may_be_proper(word: str, languages: Languages) -> bool:
    """The Italian dictionary has no capitals, so the Spanish one stands in. German has too many."""
    asked = ("es" if language == "it" else language for language in languages if language != "de")
    return any(is_proper(word, language) for language in asked)


@lru_cache(maxsize=_CACHED_WORDS)
def singular(word: str, languages: Languages) -> str:
    """Folded. Any other inflection stays: `hiking` is not `hike`."""
    for language in languages:
        found = lemma(word, language)
        if found and word[-1] in "sx" and len(found) < len(word):
            return fold(found)
    return fold(word)
