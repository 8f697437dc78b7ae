"""What a tag's own letters say, in the languages that are written around it."""

import re
from collections.abc import Iterator
from sys import intern
from typing import NamedTuple

from ..tags import normalize_tag
from ..words.apparatus import apparatus
from ..words.lexicon import (
    ENGLISH,
    FAMOUS,
    Languages,
    fold,
    frequency,
    is_a_name_abroad,
    is_ordinary,
    languages_of,
    may_be_proper,
    singular,
)
from ..words.splitting import Words, split
from ..words.terms import ARTICLES, COMPOUNDING, LINKING_WORDS, SHORT_FORMS, Kind, terms_in
from .usage import LEAST_SPELLERS, Usage

_LEAST_STEM = 4


class Wording(NamedTuple):
    words: Words
    languages: Languages
    plain: Words
    """The words folded, spelt out and singular, with no linking words."""
    kind: Kind | None
    """That of its generic term."""
    term: str
    core: Words
    """The plain words without that term."""
    is_ordinary: bool
    """Every word is an ordinary one, and not only a proper noun."""
    is_proper: bool
    """Some word is in a dictionary with a capital."""
    fame: float
    """The frequency of its rarest word."""
    apparatus: str | None
    basis: int
    """A digest of what it was worked out from."""

    @property
    def is_famous(self) -> bool:
        return self.is_proper and self.fame >= FAMOUS


def wording_of(tag: str, usage: Usage, earlier: Wording | None = None) -> Wording:
    """Splitting is slow, so the tag's `earlier` wording is kept if it rests on the same."""
    languages = languages_of(tag, usage.companions)
    typed = re.split(r"[\s/-]+", usage.spelling[0]) if usage.spelling else []
    words = tuple(filter(None, map(normalize_tag, typed)))
    inside = {o for o, users in usage.companions.items() if o in tag and users >= LEAST_SPELLERS}
    basis = hash((languages, words, frozenset(inside)))
    if earlier and earlier.basis == basis:
        return earlier
    if len(words) < 2:
        words = split(tag, languages, frozenset(other for other in inside if len(other) > 3))
        name, code = tag[:-2], tag[-2:]
        if name in inside and code in inside:
            words = (*split(name, languages), code)
    return _wording(tag, tuple(map(intern, words)), languages, basis)


def _wording(tag: str, words: Words, languages: Languages, basis: int) -> Wording:
    full = words if len(words) == 1 else spelt_out(words)
    term, rest = next(_generic_terms(full, languages), ("", full))
    content = [word for word in full if word not in LINKING_WORDS] or list(full)
    plain, core = (
        tuple(intern(singular(word, languages)) for word in some)
        for some in (content, [word for word in rest if word not in LINKING_WORDS])
    )
    plain = words if plain == words else plain  # most are the same, and can share their memory
    return Wording(
        words=words,
        languages=languages,
        plain=plain,
        kind=terms_in(languages)[term].kind if term else None,
        term=term,
        core=plain if core == plain else core,
        is_ordinary=all(is_ordinary(word, languages) for word in content),
        is_proper=any(may_be_proper(word, languages) for word in content) or is_a_name_abroad(tag),
        fame=min(frequency(word, languages) for word in content),
        apparatus=apparatus(tag),
        basis=basis,
    )


def spelt_out(words: Words) -> Words:
    return tuple(" ".join(SHORT_FORMS.get(word, word) for word in words).split())


def _generic_terms(words: Words, languages: Languages) -> Iterator[tuple[str, Words]]:
    """Each term that it may have, with the other words. The likeliest comes first."""
    first = int(len(words) > 1 and words[0] in ARTICLES)
    ways = [_ending_terms(words, languages), _beginning_terms(words[first:], languages)]
    if fold(words[first]) not in terms_in((ENGLISH,)):
        ways.reverse()
    for way in ways:
        yield from way
    last = fold(words[-1])
    for language in COMPOUNDING:
        for start in (
            range(_LEAST_STEM, len(last) - _LEAST_STEM + 1) if language in languages else ()
        ):
            if last[start:] in terms_in((language,)) and last[start:] not in terms_in((ENGLISH,)):
                yield last[start:], (*words[:-1], last[:start])


def _ending_terms(words: Words, languages: Languages) -> Iterator[tuple[str, Words]]:
    """As in Brooks Falls, Temple of the Sun, and a national park and preserve."""
    terms = terms_in(languages)
    breaks = [at for at, word in enumerate(words) if at and word in ("of", "and")]
    for end in (*breaks[:1], len(words)):
        after = words[end:] if words[end : end + 1] == ("of",) else ()
        for start in range(max(0, end - 2), end):
            text = fold("".join(words[start:end]))
            text = text if text in terms else text.removesuffix("s")
            if text in terms and terms[text].may_end:
                yield text, words[:start] + after


def _beginning_terms(words: Words, languages: Languages) -> Iterator[tuple[str, Words]]:
    """As in Pont Lafayette and Lake Helen."""
    terms = terms_in(languages)
    for end in range(min(len(words), 3), 0, -1):
        if (text := fold("".join(words[:end]))) in terms and terms[text].may_begin:
            yield text, words[end:]
