"""The words of a squashed tag, and how to show them.

The likeliest split wins. A cost is about the negative log10 of a word's probability.
"""

import re
from functools import lru_cache
from math import inf

from ..words.lexicon import (
    ENGLISH,
    Languages,
    dictionary_form,
    frequencies,
    frequency,
    is_latin,
    is_ordinary,
    is_proper,
    lemma,
)
from .terms import ARTICLES, LINKING_WORDS, SHORT_FORMS, linking_words, terms_in

Words = tuple[str, ...]

_LONGEST = 60
"""A longer tag is left whole."""
_SURE_WORD = 3.1
_LINKING_WORD = _TERM = 2.6
_SAINT = 3.1
_AFTER_DE, _NUMBER, _COMMONEST_WORD, _RAREST_WORD = 1.0, 3.0, 3.5, 7.2
_SHORT_WORD, _UNKNOWN_WORD, _UNKNOWN_LETTER = 6.0, 4.6, 0.9
_LOCAL_TAG, _LOCAL_TAG_SAVES = 6.0, 1.0
_LEAST_ZIPF_BY_LENGTH = {1: 9.0, 2: 9.0, 3: 4.1}  # the lists are full of short scraps
_ENDINGS = ("s", "ville", "berg", "burg")
"""In English they are part of the word before."""
_BEGIN_NO_WORD = ("mt", "ft")
_SAINTS = ("san", "santa", "são")
_RUDE = re.compile(
    "anal|anus|arse|ass|bum|cum|cunt|fag|pee|penis|piss|poo|rape|rapist|shit|slut|tit"
)
"""A wrong split that shows one of these is worse than none."""
_OF_SENTENCES = ("are", "but", "can", "had", "has", "her", "his", "how", "was", "who")
_ELIDED = {"fr": ("d", "l"), "it": ("d", "l", "dell", "sant")}
_VOWELS = frozenset("aeiouyhàâéèêëîïôû")
_NUMERAL = re.compile("x{0,2}(?:ix|iv|v?i{0,3})")
_CUT_SHORT = re.compile("[cdfgkpt][bvw]")
"""No word ends so. It has taken the next one's first letter, as to make a ranch of a branch."""
_DIGITS = re.compile(r"\d+(st|nd|rd|th|e|er|ème)?")


@lru_cache(maxsize=1 << 12)
def split(tag: str, languages: Languages, local_tags: frozenset[str] = frozenset()) -> Words:
    """`local_tags` are written with it and found inside it. They teach words that no list has."""
    is_a_word = (
        frequency(tag, languages) >= _SURE_WORD and "".join(sorted(local_tags, key=tag.find)) != tag
    )
    if is_a_word or len(tag) > _LONGEST:
        return (tag,)
    best: list[tuple[float, Words]] = [(0.0, ())]
    for end in range(1, len(tag) + 1):
        ways = []
        for start, (before, words) in enumerate(best):
            word = tag[start:end]
            cost = _cost(word, languages, words[-1] if words else "", tag[end : end + 1])
            if word in local_tags:
                inside = frozenset(other for other in local_tags - {word} if other in word)
                cost = min(cost, _LOCAL_TAG) - _LOCAL_TAG_SAVES
                ways.append((before + cost, words + split(word, languages, inside)))
            else:
                ways.append((before + cost, (*words, word)))
        best.append(min(ways))
    return _mended(best[-1][1], languages, local_tags)


def _mended(words: Words, languages: Languages, local_tags: frozenset[str]) -> Words:
    """A species is left whole unless its words are known, since Latin is full of English ones."""
    tag = "".join(words)
    if is_latin(tag) and not all(w in local_tags or frequency(w, languages) for w in words):
        return (tag,)
    if words[1:] and words[-1] in (_ENDINGS if languages == (ENGLISH,) else ("s",)):
        return (*words[:-2], words[-2] + words[-1])
    return words


def _cost(word: str, languages: Languages, previous: str, next_letter: str) -> float:
    """A name is no sentence: its little words are few, and never come last."""
    is_elided = next_letter in _VOWELS and _elides(word, languages)
    if previous == "de" and next_letter and (is_elided or word == "la"):
        return _AFTER_DE
    if is_elided:
        return _LINKING_WORD + 1
    if word in linking_words(languages):
        if next_letter and (previous or word in ARTICLES):
            return _LINKING_WORD + (word in ARTICLES and word != "the")
    elif word[0].isdigit() and _DIGITS.fullmatch(word):
        return _NUMBER
    elif word in _SAINTS and not previous:
        return _SAINT
    elif word in SHORT_FORMS:
        return _TERM - 1 if not previous and word in _BEGIN_NO_WORD else _TERM + 1
    elif (term := terms_in(languages).get(word)) and term.is_one_word:
        is_in_its_place = not next_letter or (not previous and term.may_begin)
        return _TERM if is_in_its_place else _TERM + 1
    elif len(word) == 2 and _elides(previous, languages) and is_ordinary(word, languages):
        return _COMMONEST_WORD
    if (previous or next_letter) and (word in _OF_SENTENCES or _RUDE.fullmatch(word)):
        return _RAREST_WORD + _UNKNOWN_WORD
    cost = _UNKNOWN_WORD + _UNKNOWN_LETTER * len(word) + 2 * (len(word) < 4)
    cost += 0.6 * max(0, len(word) - 10) + 3 * bool(_CUT_SHORT.search(word[-2:]))
    for language in languages:
        zipf = frequencies(language).get(word, 0)
        if zipf >= _LEAST_ZIPF_BY_LENGTH.get(len(word), 1) or not (previous or next_letter):
            cost = min(cost, _listed_cost(word, language, zipf))
        elif len(word) == 3 and zipf >= _SURE_WORD and _is_whole(word, language):
            cost = min(cost, _SHORT_WORD)
    return cost


def _is_whole(word: str, language: str) -> bool:
    return lemma(word, language) == word or bool(_NUMERAL.fullmatch(word))


def _listed_cost(word: str, language: str, zipf: float) -> float:
    """A long word that is in no dictionary is often a hashtag, which was squashed too."""
    if zipf > 3.5 or lemma(word, language) or is_proper(word, language):
        return min(_RAREST_WORD, max(_COMMONEST_WORD, 9 - zipf)) - 0.8 * (len(word) >= 7)
    if not zipf:
        return inf
    return 9.8 - zipf + 2 * max(0, 2.3 - zipf) + 0.2 * max(0, len(word) - 6)


def _elides(word: str, languages: Languages) -> bool:
    return any(word in _ELIDED.get(language, ()) for language in languages)


@lru_cache(maxsize=1 << 12)
def shown(words: Words, languages: Languages, is_name: bool) -> str:
    """A name gets capitals, and so does a proper noun in anything else."""
    text = ""
    for word, following in zip(words, (*words[1:], ""), strict=True):
        is_elided = following[:1] in _VOWELS and _elides(word, languages)
        if not is_elided and _is_initials(word, languages):
            word = word.upper()
        elif is_name:
            word = word if text and (word in LINKING_WORDS or is_elided) else _capitalized(word)
        elif is_proper(word, ENGLISH) and not is_ordinary(word, languages):
            word = _capitalized(word)
        text += word + ("'" if is_elided else " ")
    are_initials = text.isupper() and "".join(words).isalpha()
    return text.replace(" ", "") if are_initials else text.rstrip()


def _capitalized(word: str) -> str:
    return "Mc" + word[2:].capitalize() if word.startswith("mc") else word.capitalize()


def _is_initials(word: str, languages: Languages) -> bool:
    if word in SHORT_FORMS:
        return " " in SHORT_FORMS[word]
    if not (word.isascii() and word.isalpha()) or word in linking_words(languages):
        return False
    if _NUMERAL.fullmatch(word):
        return True
    if len(word) == 2:
        return not any(lemma(word, language) for language in languages[1:])
    is_unspoken = len(word) <= 5 and set(word).isdisjoint("aeiouy")
    return is_unspoken or (len(word) <= 4 and dictionary_form(word) == word.upper())
