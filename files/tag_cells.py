"""A cell of tags into a list. Whether `golden gate` is one tag or two depends on the whole file."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote_plus

SPACE = " "

_MARKS = ",;|\t\n"
_QUOTED = r""""((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'"""
_LIST = re.compile(r"(?:\[|c?\(|\{)(.*)[\])}]", re.DOTALL)


def guess_separator(cells: Iterable[str]) -> str | None:
    """The mark between tags, or SPACE. None if no cell gives it away."""
    texts = [cell.strip() for cell in cells if not _LIST.fullmatch(cell.strip())]
    counts = {mark: sum(mark in text for text in texts) for mark in _MARKS}
    mark = max(counts, key=counts.__getitem__)
    # Where commas separate, a few cells hold one tag of two words. Of Flickr's, few hold a comma.
    spaced = sum(SPACE in text and mark not in text for text in texts)
    if counts[mark] and 3 * counts[mark] >= spaced:
        return mark
    return SPACE if spaced else None


def split_tags(cell: str, separator: str | None) -> list[str]:
    cell = cell.strip()
    if listed := _LIST.fullmatch(cell):
        return _split_list(cell, listed[1])
    if separator in (None, SPACE):
        separator = next((mark for mark in _MARKS.strip() if mark in cell), SPACE)
    if separator == SPACE:
        tags = [quoted or word for quoted, word in re.findall(r'"([^"]*)"|([^\s#]+)', cell)]
    else:
        tags = [tag.strip(" \"'") for tag in cell.split(separator)]
    # YFCC100M, and the tables made from it, encode each tag as in a URL.
    return [unquote_plus(t) if re.search("%[0-9A-F]{2}", t) else t for t in tags if t]


def _split_list(cell: str, inside: str) -> list[str]:
    """As JSON, Python, numpy, R or PostgreSQL write one."""
    with suppress(ValueError, RecursionError):
        if isinstance(tags := json.loads(cell), list):
            return tags
    items = re.findall(rf"""{_QUOTED}|([^,\s][^,]*)""", inside)
    return ["".join(item) for item in items]
