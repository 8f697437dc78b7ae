"""A cell of tags into a list. Whether `golden gate` is one tag or two depends on the whole file."""

import html
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote_plus

from ..parsing import InvalidEvent
from .literals import LONGEST_CELL, from_literal

SPACE, WHOLE, ANY_MARK = " ", "none", "any mark"
"""Separators. Any other is the text itself."""

_MARKS = ",;|\t\n\uff0c\uff1b\uff5c\u3001\u060c\u2022"
_HASH = re.compile("[#\uff03]")
_HASHTAG = re.compile(r"^[#\uff03]| [#\uff03]\D")
_ITEMS = {
    name: re.compile(rf""" ?"[^"]*"| ?'[^']*'(?!\w)|[^{marks}]+""")
    for name, marks in ((SPACE, rf"\s#\uff03{_MARKS}"), (ANY_MARK, _MARKS))
}
_ODD_MARK = re.compile(
    r"\w ?([/\\>~^*\u30fb·])<? ?\w| ([-+&_]) |\w(  )\w|^[^ =]*?([-_+:.])[^ =]+\4[^ =]+$"
)
_PHRASE = re.compile(r"[^\W\da-z][^\sA-Z]*( [^\s#\uff03\"]+){1,3}")
_WORDS_OF_NO_PHRASE = 6

_LIST = re.compile(
    r"(?:(?:c|list|set|frozenset|\w{0,9}array\w{0,9})?\(\[?|(?:array|string|any)?\[|\{)"
    r"(.*?)(?:\](?:, dtype=.{1,20})?\)|[\])}])|character\(0\)",
    re.DOTALL | re.IGNORECASE,
)
_QUOTED = r"""(?:[ub]|[\w.]{1,20}\((?:\w{1,20}=)?)?("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')\)?"""
"""An item of a list, also as u'a', np.str_('a') or Row(tag='a')."""
_NO_ITEM = ("NA", "NULL", "None", "nan")
_HAS_QUOTES = re.compile(r"""(?:^|[\s,:=(\[])[ub]?['"]""")
_NOT_WORDS = re.compile(
    r"\[object Object|^System\.\w+[.\[]|^\[Ljava|^#(NAME\?|VALUE!|REF!)$"  # in place of a list
    r"|', \.\.\.|' \.\.\. '"  # pandas and numpy cut a long one short
    r"|:0\.\d+,"  # a classifier's scores
)
_ENTITY = re.compile(r"&(#\d{1,7}|amp|quot|apos|lt|gt|[a-zA-Z](acute|grave|uml|circ|tilde|cedil));")
_NAMES_OF_A_TAG = ("raw", "_content", "name", "title", "tag", "text")


def guess_separator(cells: Iterable[Any]) -> str | None:
    """None if no cell has more than a word. Raises InvalidEvent if they are in doubt."""
    values = [_unlisted(cell[:LONGEST_CELL]) if isinstance(cell, str) else cell for cell in cells]
    texts = [value for value in values if isinstance(value, str) and value]
    marks = Counter(mark for text in texts for mark in _MARKS if mark in text)
    # R and ExifTool write a list of one tag as plain text.
    marks.update("," for value in values if isinstance(value, list) and value)
    unmarked = [text[:500] for text in texts if not any(mark in text for mark in marks)]
    spaced = [text for text in unmarked if len(text.split()) > 1]
    # Where commas separate, a few cells hold one tag of two words. Of Flickr's, few hold a comma.
    for mark, count in marks.most_common(1):
        if 3 * count >= len(spaced):
            return ANY_MARK if mark in ",\uff0c\u3001" else mark
    odd = list(filter(None, map(_ODD_MARK.search, unmarked)))
    if 2 * len(odd) > len(texts):
        raise _ambiguous(odd[0].string, next(filter(None, odd[0].groups())))
    phrases = [text for text in spaced if _PHRASE.fullmatch(text) and text[0].isupper()]
    long = sum(len(text.split()) >= _WORDS_OF_NO_PHRASE for text in spaced)
    if 2 * len(phrases) > len(spaced) > 20 * long:
        raise _ambiguous(phrases[0], SPACE)
    return SPACE if spaced else None


def tags_of(value: Any, separator: str | None) -> Any:
    """With no separator, words with only spaces between them are refused."""
    if isinstance(value, str):
        if _NOT_WORDS.search(value):
            raise InvalidEvent("field", f"`tags` is {value!r:.60}: export the words alone, whole")
        if isinstance(value := _unlisted(value), str):
            return _split(value, separator)
    if isinstance(value, dict) and len(value) == 1:  # as Flickr's {"tag": [...]}
        (value,) = value.values()
    if isinstance(value, list | tuple):
        return [tag if type(tag) is str else _tag(tag) for tag in value if tag is not None]
    return [str(value)] if isinstance(value, int | float) else value


def _unlisted(cell: str) -> Any:
    """A list as JSON, Python, numpy, PHP, R or SQL write one. If it has no quotes, its text."""
    cell = _ENTITY.sub(lambda entity: html.unescape(entity[0]), cell.strip())
    if re.match(r"a:\d+:\{", cell):  # PHP's serialize
        return re.findall(r's:\d+:"([^"]*)";', cell)
    if not (listed := _LIST.fullmatch(cell)):
        return "" if cell in ("nan", "None") else cell  # from Python's str()
    if not _HAS_QUOTES.search(inside := (listed[1] or "").lstrip("{")):
        return inside.replace("][", ",").replace(",NULL", "")
    is_plain = cell.startswith("['") and "{" not in cell  # Python's own parser is slow
    if not is_plain and not isinstance(value := from_literal(cell), str):
        return value
    items = re.findall(rf"{_QUOTED}|([^,\s][^,]*)", inside)
    return [bare or _unquoted(quoted) for quoted, bare in items if bare not in _NO_ITEM]


def _unquoted(text: str) -> Any:
    if "\\" in text and isinstance(found := from_literal(f"[{text}]"), list):
        return found[0]
    return text[1:-1]


def _split(cell: str, separator: str | None) -> list[str]:
    if not separator and SPACE in cell and not re.search(f"^[#\uff03]|[{_MARKS}]", cell):
        raise _ambiguous(cell, SPACE)
    if items := _ITEMS.get(separator or ANY_MARK):
        tags = items.findall(cell)
    else:
        tags = [cell] if separator == WHOLE else cell.split(separator)
    tags = [tag.strip(" \"'") for tag in tags]
    if separator != WHOLE and _HASH.search(cell):
        parts = (_HASH.split(tag) if _HASHTAG.search(tag) else [tag] for tag in tags)
        tags = [tag.strip() for some in parts for tag in some]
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
