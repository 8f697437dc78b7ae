"""Tag normalisation: `Golden Gate`, `#GoldenGate` and `golden-gate` are one tag."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from .contacts import holds_contact

_MACHINE_TAG = re.compile(r"[A-Za-z]\w*:[A-Za-z]\w*=", re.ASCII)
_STANDS_FOR_A_SPACE = re.compile(r"_|(?<=[^\W\d])\+(?=\w)|(?<=\d)\+(?=[^\W\d])")
_JOINERS = "\u200c\u200d"  # invisible, yet part of Persian and Indic spelling

SPELLING_GAP = "\t"


@lru_cache(maxsize=1 << 16)
def normalize_tag(text: str) -> str:
    """Return the tag that `text` stands for, or "" if there is none.

    Apply it once only: dropping a space can bring together a letter and an accent, which a
    second pass would compose.
    """
    if text.isascii() and text.isalpha():
        return text.lower()
    if _MACHINE_TAG.match(text):
        return ""
    folded = unicodedata.normalize("NFKC", text).casefold()
    if holds_contact(folded):
        return ""
    if folded.isascii() and folded.isalnum():
        return folded
    tag = "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")
    return tag if any(unicodedata.category(char)[0] != "M" for char in tag) else ""


def normalize_tags(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct tags, sorted. None holds a space, so they can be joined with one."""
    return tuple(sorted(set(map(normalize_tag, texts)) - {""}))


def spellings_of(tags: Sequence[str], texts: Iterable[str]) -> str:
    """For each tag, how it was first typed, joined with tabs. Empty if all were typed as tags."""
    typed: dict[str, str] = {}
    for text in texts:
        if text != (tag := normalize_tag(text)) and not typed.get(tag):
            typed[tag] = _spelling(text, tag)
    if not typed:
        return ""
    return SPELLING_GAP.join([typed.get(tag, "") for tag in tags]).rstrip(SPELLING_GAP)


@lru_cache(maxsize=1 << 16)
def _spelling(text: str, tag: str) -> str:
    """It begins with a letter or number, so no spreadsheet runs it. "" if it adds nothing."""
    words = _STANDS_FOR_A_SPACE.sub(" ", unicodedata.normalize("NFC", text)).split()
    shown = "".join(char for char in " ".join(words) if char.isprintable() or char in _JOINERS)
    spelling = re.sub(r"^\W+", "", shown).strip()
    return "" if spelling == tag or len(spelling.encode()) > 2 * len(tag.encode()) + 4 else spelling
