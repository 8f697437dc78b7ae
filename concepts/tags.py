"""Tag normalisation: `Golden Gate`, `#GoldenGate` and `golden-gate` are one tag."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from .contacts import holds_contact

_MACHINE_TAG = re.compile(r"[A-Za-z]\w*:[A-Za-z]\w*=", re.ASCII)


@lru_cache(maxsize=1 << 16)
def normalize_tag(text: str) -> str:
    """Return the tag that `text` stands for, or "" if there is none.

    Apply it once only: dropping a space can bring together a letter and an accent, which a
    second pass would compose.
    """
    if _MACHINE_TAG.match(text):
        return ""
    folded = unicodedata.normalize("NFKC", text).casefold()
    if holds_contact(folded):
        return ""
    tag = "".join(char for char in folded if unicodedata.category(char)[0] in "LMN")
    return tag if any(unicodedata.category(char)[0] != "M" for char in tag) else ""


def normalize_tags(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct tags, sorted. None holds a space, so they can be joined with one."""
    return tuple(sorted(set(map(normalize_tag, texts)) - {""}))
