"""Other names that a name may be a variant of: a slip, an abbreviation or a translation."""

from collections.abc import Iterator

from rapidfuzz.distance import OSA, JaroWinkler, LCSseq

from ..words.lexicon import ENGLISH, fold, foreign_language, frequencies
from ..words.terms import LINKING_WORDS, QUARTERS
from .entry import Entries, Entry
from .wording import spelt_out

_TOGETHER_SHARE, _TRANSLATED_SHARE = 0.15, 0.4
_SMALL_KM, _ONE_SPOT_KM = 0.05, 0.15

Match = tuple[Entry, str]
"""The other name, and why."""


def variants_of(entry: Entry, others: list[Entry], entries: Entries) -> Iterator[Match]:
    """The surest first. Their places have yet to be compared."""
    yield from _followed_by_its_container(entry, entries)
    yield from _misspelt(entry, others)
    yield from _named_for_where_it_is(entry, others, entries)
    yield from _abbreviated(entry, others)
    yield from _translated(entry, others)


def _followed_by_its_container(entry: Entry, entries: Entries) -> Iterator[Match]:
    words = entry.wording.words
    for at in range(1, len(words)) if words[0] not in QUARTERS else ():
        first, last = entries.get("".join(words[:at])), entries.get("".join(words[at:]))
        if not (first and last and first.role == last.role == "name"):
            continue
        is_code = len(last.tag) <= 4 and last.head.usage.users > 2 * entry.usage.users
        is_known = is_code or (last.wording.is_famous and not last.wording.is_ordinary)
        if is_known and first.usage.share(last.head.tag) >= _TOGETHER_SHARE:
            yield first, "it is that name, followed by where it lies"


def _misspelt(entry: Entry, others: list[Entry]) -> Iterator[Match]:
    ours = "".join(entry.wording.plain)
    slips = 0 if len(ours) < 5 else 1 if len(ours) < 12 else 2
    for other in others:
        if other.usage.users < entry.usage.users or abs(len(other.tag) - len(entry.tag)) > 12:
            continue
        theirs = "".join(other.wording.plain)
        if min(OSA.distance(ours, theirs), OSA.distance(entry.tag, other.tag)) <= slips:
            differing = set(entry.wording.plain) ^ set(other.wording.plain)
            if not any(w in QUARTERS or len(w) < 3 or not w.isalpha() for w in differing):
                yield other, "it differs by a slip of spelling"


def _named_for_where_it_is(entry: Entry, others: list[Entry], entries: Entries) -> Iterator[Match]:
    """As "the Arch", or the town's name and "Arch", beside the one much used name of that kind."""
    kind = entry.wording.kind
    if not kind or kind.km > _SMALL_KM:
        return
    where = entries.get("".join(entry.wording.words[:-1]))
    is_its_container = where and where.usage.users >= 3 * entry.usage.users
    if entry.wording.core and not (where and is_its_container and where.role == "name"):
        return
    for other in others:
        is_better_known = other.wording.kind is kind and other.usage.users > entry.usage.users
        if is_better_known and entry.usage.footprint.km_to(other.usage.footprint) <= _ONE_SPOT_KM:
            yield other, "it is of the same kind at the same spot, with no name of its own"


def _abbreviated(entry: Entry, others: list[Entry]) -> Iterator[Match]:
    tag = entry.tag
    if len(tag) > 5 or not tag.isalpha() or (len(tag) > 2 and entry.wording.is_ordinary):
        return
    for other in others:
        wording = other.wording
        if other.tag[0] != tag[0] or len(other.tag) <= len(tag) + 1:
            continue
        words = [word for word in spelt_out(wording.words) if word not in LINKING_WORDS]
        if tag == "".join(word if len(word) == 2 else word[0] for word in words):
            yield other, "it is that name's initials"
        elif (
            len(tag) <= 3
            and wording.is_famous
            and not wording.kind
            and LCSseq.similarity(tag, other.tag) == len(tag)
            and entry.usage.share(other.tag) >= _TOGETHER_SHARE
        ):
            both = entry.of_its_users(entry.usage.companions[other.tag])
            yield other, f"it abbreviates that name, and {both} write both"


def _translated(entry: Entry, others: list[Entry]) -> Iterator[Match]:
    """It is much like a famous name, or is as common in its language as that is in English."""
    if len(entry.wording.words) > 1 or len(entry.tag) < 4:
        return
    english, language = frequencies(ENGLISH), foreign_language(entry.tag)
    for other in others:
        if not other.wording.is_famous or len(other.wording.words) > 1:
            continue
        small, large = sorted(one.usage.footprint.core_km for one in (entry, other))
        fame, share = english.get(other.tag, 0), entry.usage.share(other.tag)
        if large > 2.5 * small + 0.5 or fame <= english.get(entry.tag, 0) + 0.5:
            continue
        if JaroWinkler.similarity(fold(entry.tag), fold(other.tag)) >= 0.8:
            is_translation = language is not None or share >= _TOGETHER_SHARE
        elif language and share >= _TRANSLATED_SHARE:
            ours, theirs = (frequencies(language).get(one.tag, 0) for one in (entry, other))
            is_translation = ours >= max(fame - 0.2, theirs + 1)
        else:
            is_translation = False
        if is_translation:
            yield other, "it is that name in another language"
