"""JSON Lines, and JSON documents: an array, a page from Flickr's API, or several of those."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import ijson
import msgspec

from ..events import MAX_EVENT_BYTES
from .columns import find_columns
from .objects import Item, read_objects
from .row import Reading, Row, Unreadable
from .source import as_bytes, lines_of

_LISTS = r"(photos|photoset)\.photo|photos|features|data|items|results|events|uploads|rows"
_ITEM = re.compile(rf"(item\.)?({_LISTS})\.item|photo")
_FLICKR_ERROR = re.compile(r'"stat"\s*:\s*"fail".*?"message"\s*:\s*"(.*?)"', re.DOTALL)
_HEAD_CHARACTERS = 1 << 16


def read_json(
    path: Path, first: str, text: io.TextIOWrapper, reading: Reading, sample_size: int
) -> Iterator[Row]:
    """`first` is what has been read of `text`: up to the end of a line, or some way into one."""
    items = _lines(first, text)
    if not _is_a_row(first, reading):
        head = first + text.read(_HEAD_CHARACTERS)
        prefix = _find_items(head, reading)
        items = _lines(head, text) if prefix is None else _document(head, text, prefix)
    return read_objects(path, items, reading, sample_size)


def _is_a_row(line: str, reading: Reading) -> bool:
    item = _decode(as_bytes(line))
    return isinstance(item, dict) and "user" in find_columns(list(item), reading)


def _find_items(head: str, reading: Reading) -> str | None:
    """The path to the rows in a document, as ijson writes it. None for JSON Lines."""
    if failure := _FLICKR_ERROR.search(head[:500]):
        raise Unreadable(f"is an error from Flickr's API: {failure[1]}")
    with suppress(ijson.JSONError):
        for prefix, event, value in ijson.parse(as_bytes(head)):
            if event == "start_map" and _ITEM.fullmatch(prefix):
                return str(prefix)
            is_outer_key = event == "map_key" and prefix in ("", "item")
            if is_outer_key and "user" in find_columns([value], reading):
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
            yield number, item, _strict(item, data) if b"NaN" in data else data


def _decode(line: bytes) -> Any:
    """None if it is not JSON. NaN is read as null, since Python writes it for a missing number."""
    if len(line) <= MAX_EVENT_BYTES:
        with suppress(ValueError, RecursionError):
            if b"NaN" in line:
                return json.loads(line, parse_constant=lambda _: None)
            return msgspec.json.decode(line)
    return None


def _strict(item: Any, line: bytes) -> bytes:
    return json.dumps(item).encode() if item else line


def _document(head: str, text: io.TextIOWrapper, prefix: str) -> Iterator[Item]:
    number = 0
    chunks = chain([head], iter(lambda: text.read(_HEAD_CHARACTERS), ""))
    try:
        items = ijson.items(
            ijson.from_iter(_encoded(chunks)), prefix, multiple_values=True, use_float=True
        )
        for number, item in enumerate(items, 1):
            yield f"item {number}", item, json.dumps(item).encode()
    except (ijson.JSONError, RecursionError) as error:
        cause = str(error.args[0] if error.args else error).splitlines()[0][:100]
        raise Unreadable(f"is not valid JSON after item {number}: {cause}") from None


def _encoded(chunks: Iterable[str]) -> Iterator[bytes]:
    return (chunk.encode(errors="surrogateescape") for chunk in chunks)
