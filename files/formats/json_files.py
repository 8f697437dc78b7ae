"""JSON Lines, and JSON documents: an array, a page from Flickr's API, or several of those."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import ijson
import msgspec

from ...events.mapping.columns import find_columns
from ...events.mapping.literals import is_safe_to_decode
from ...events.mapping.mapper import Mapper
from ...events.parsing import InvalidEvent
from ..row import Item, Reading, Unreadable
from ..source import as_bytes, lines_of
from .json_documents import read_document, walk

_LISTS = r"(photos|photoset)\.photo|photos|features|data|items|results|events|uploads|rows"
_ITEM = re.compile(rf"(item\.)?({_LISTS})\.item|photo")
_FLICKR_ERROR = re.compile(r'"stat"\s*:\s*"fail".*?"message"\s*:\s*"(.*?)"', re.DOTALL)
_HEAD_CHARACTERS = 1 << 16


def read_json(first: str, text: io.TextIOWrapper, reading: Reading) -> Iterator[Item]:
    """`first` is what has been read of `text`: up to the end of a line, or some way into one."""
    if _is_a_row(first, reading):
        return _lines(first, text)
    head = first + text.read(_HEAD_CHARACTERS)
    prefix = _find_items(head, reading)
    return _lines(head, text) if prefix is None else read_document(head, text, prefix)


def _is_a_row(line: str, reading: Reading) -> bool:
    item = _decode(as_bytes(line))
    with suppress(InvalidEvent):
        return isinstance(item, dict) and "user" in Mapper(reading.columns).values(item)
    return False


def _find_items(head: str, reading: Reading) -> str | None:
    """The path to the rows in a document, as `walk` writes it. None for JSON Lines."""
    if failure := _FLICKR_ERROR.search(head[:500]):
        raise Unreadable(f"is an error from Flickr's API: {failure[1]}")
    with suppress(ijson.JSONError):
        for prefix, event, value in walk(ijson.basic_parse(as_bytes(head))):
            if event == "start_map" and _ITEM.fullmatch(prefix):
                return prefix
            is_outer_key = event == "map_key" and prefix in ("", "item")
            if is_outer_key and find_columns([value], reading.columns).get("user") == value:
                break  # this object is a row, whatever lists it holds
    if re.match(r"\s*\[\s*[{\]]", head):
        return "item"
    openers = (line for line in head.split("\n")[:20] if line.startswith("{"))
    has_rows = any(isinstance(_decode(as_bytes(line)), dict) for line in openers)
    return "" if re.match(r"\s*\{\s*\n", head) and not has_rows else None


def _lines(head: str, text: io.TextIOWrapper) -> Iterator[Item]:
    rest = lines_of(text)
    if not head.endswith("\n"):
        head += next(rest, "")
    for number, line in enumerate(chain(io.StringIO(head), rest), 1):
        if data := as_bytes(line.lstrip("\ufeff")).strip():
            item = _decode(data)
            yield number, item, json.dumps(item).encode() if item and b"NaN" in data else data


def _decode(line: bytes) -> Any:
    """None if it is not JSON, or too large. NaN is null: Python writes it for a missing number."""
    if is_safe_to_decode(line):
        with suppress(ValueError, RecursionError):
            if b"NaN" in line:
                return json.loads(line, parse_constant=lambda _: None)
            return msgspec.json.decode(line)
    return None
