"""A cell of tags into a list. Whether `golden gate` is one tag or two depends on the whole file."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from ..parsing import InvalidEvent
from .literals import from_literal

SPACE, WHOLE, ANY_MARK = " ", "none", "any mark"
"""Separators. Any other is the text itself."""

_MARKS = ",;|\t\n\uff0c\uff1b\uff5c\u3001\u060c\u2022"
_HASH = re.compile("[#\uff03]")
_BETWEEN = {SPACE: rf"\s#\uff03{_MARKS}", ANY_MARK: _MARKS}
_ITEMS = {
    name: re.compile(rf""" *"[^"]*"| *'[^']*'(?!\w)|[^{marks}]+""")
    for name, marks in _BETWEEN.items()
}
_QUOTED = r"""u?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_LIST = re.compile(
    r"(?:(?:c|list|set|frozenset|\w*array)?\(\[?|(?:array)?\[|\{)"
    r"(.*?)(?:\](?:, dtype=.*)?\)|[\])}])|character\(0\)",
    re.DOTALL | re.IGNORECASE,
)
_ODD_MARK = re.compile(
    r"\w ?([/\\>~^*])<? ?\w| ([-+&_·]) |\w(  )\w|^[^ =]*?([-_+:.])[^ =]+\4[^ =]+$"
)
_ENTITY = re.compile(r"&(#\d+|amp|quot|apos|lt|gt|[a-zA-Z](acute|grave|uml|circ|tilde|cedil));")
_PHRASE = re.compile(r"[^\W\da-z][^\sA-Z]*( [^\s#\uff03\"]+){1,3}")
_NAMES_OF_A_TAG = ("raw", "_content", "name", "title", "tag", "text")


def guess_separator(cells: Iterable[str]) -> str | None:
    """None if no cell has more than a word. Raises InvalidEvent if they are in doubt."""
    texts = [text for cell in cells if isinstance(text := _unlisted(cell[:1000]), str) and text]
    marks = Counter(mark for text in texts for mark in _MARKS if mark in text)
    unmarked = [text for text in texts if not any(mark in text for mark in marks)]
    spaced = [text for text in unmarked if len(text.split()) > 1]
    # Where commas separate, a few cells hold one tag of two words. Of Flickr's, few hold a comma.
    for mark, count in marks.most_common(1):
        if 3 * count >= len(spaced):
            return ANY_MARK if mark in ",\uff0c\u3001" else mark
    if 2 * len(odd := [found for text in texts if (found := _ODD_MARK.search(text))]) > len(texts):
        raise _ambiguous(odd[0].string, next(filter(None, odd[0].groups())))
    phrases = [text for text in spaced if _PHRASE.fullmatch(text) and text[0].isupper()]
    if 2 * len(phrases) > len(spaced):
        raise _ambiguous(phrases[0], SPACE)
    return SPACE if spaced else None


def tags_of(value: Any, separator: str | None) -> Any:
    """With no separator, words with only spaces between them are refused."""
    if isinstance(value, str) and isinstance(value := _unlisted(value), str):
        return _split(value, separator)
    if isinstance(value, dict):  # as Flickr's {"tag": [...]}
        value = next(iter(value.values())) if len(value) == 1 else value
    if isinstance(value, list | tuple | set):
        return [tag if type(tag) is str else _tag(tag) for tag in value if tag is not None]
    return [str(value)] if isinstance(value, int | float) else value


def _unlisted(cell: str) -> Any:
    """A list as JSON, Python, numpy, PHP, R or SQL write one. If it has no quotes, its text."""
    cell = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell.strip())
    if re.match(r"a:\d+:\{", cell):  # PHP's serialize
        return re.findall(r's:\d+:"(.*?)";', cell)
    if not (listed := _LIST.fullmatch(cell)):
        return "" if cell in ("nan", "None") else cell  # from Python's str()
    if not re.search(r"""(^|[,:] ?)\s*u?['"]""", inside := (listed[1] or "").lstrip("{")):
        return inside.replace("][", ",")
    if not isinstance(value := from_literal(cell), str):
        return value
    items = re.findall(rf"{_QUOTED}|([^,\s][^,]*)", inside)
    return [bare or _unquoted(quoted) for quoted, bare in items if bare not in ("NA", "NULL")]


def _unquoted(text: str) -> Any:
    return found[0] if isinstance(found := from_literal(f"[{text}]"), list) else text[1:-1]


def _split(cell: str, separator: str | None) -> list[str]:
    if not separator and SPACE in cell and not re.search(f"^[#\uff03]|[{_MARKS}]", cell):
        raise _ambiguous(cell, SPACE)
    if items := _ITEMS.get(separator or ANY_MARK):
        tags = items.findall(cell)
    else:
        tags = [cell] if separator == WHOLE else cell.split(separator)
    tags = [tag.strip(" \"'") for tag in tags]
    if _HASH.search(cell):
        tags = [one.strip() for t in tags for one in (_HASH.split(t) if _HASH.match(t) else [t])]
    # YFCC100M, and the tables made from it, encode each tag as in a URL.
    return [unquote_plus(t) if "%" in t and re.search("%[0-9A-F]{2}", t) else t for t in tags if t]


def _tag(tag: Any) -> Any:
    if not isinstance(tag, dict):
        return tag
    for name in _NAMES_OF_A_TAG:
        if name in tag:
            return tag[name]
    raise InvalidEvent(
        "field", f"a tag is {tag!r:.60}: give its path, as --column tags=tags[].NAME"
    )


def _ambiguous(cell: str, mark: str) -> InvalidEvent:
    return InvalidEvent(
        "field",
        f"{cell!r:.60} may be one tag or several: give --tag-separator {mark!r}, "
        f"or --tag-separator {WHOLE}",
    )
