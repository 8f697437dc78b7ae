"""The rows in a JSON document of any size and shape, in bounded memory.

ijson's own paths and items grow with whatever the file holds, so only its tokens are used.
"""

import io
import json
from collections.abc import Iterator
from typing import Any

import ijson

from ...events.mapping.literals import MAX_VALUES
from ...events.parsing import MAX_EVENT_BYTES, InvalidEvent, check_limit
from ..row import Item, Unreadable

Token = tuple[str, Any]

_STARTS, _ENDS = ("start_map", "start_array"), ("end_map", "end_array")
_MAX_DEPTH = 500
_MAX_TOKEN_BYTES = 2 * MAX_EVENT_BYTES
_PATH_CHARACTERS = 100  # far more than any path to rows has
_LEAST_READ, _MOST_READ = 1 << 16, 1 << 20


def read_document(head: str, text: io.TextIOWrapper, path: str) -> Iterator[Item]:
    """The values at `path`. `head` is what has been read of `text`."""
    number = 0
    items = (value for _, kind, value in walk(_tokens(head, text), path) if kind == "row")
    try:
        for number, item in enumerate(items, 1):
            line = None if isinstance(item, InvalidEvent) else json.dumps(item).encode()
            yield f"item {number}", item, line
    except (ijson.JSONError, RecursionError) as error:
        cause = str(error.args[0] if error.args else error).splitlines()[0][:100]
        raise Unreadable(f"is not valid JSON after item {number}: {cause}") from None


def walk(tokens: Iterator[Token], rows_at: str | None = None) -> Iterator[tuple[str, str, Any]]:
    """Keys and values, each after its path, such as `photos.item`. A row comes as one value."""
    outer: list[str] = []
    path = ""
    for kind, value in tokens:
        if kind == "map_key":
            yield outer[-1], kind, value
            path = _inside(outer[-1], value)
        elif kind in _ENDS:
            path = outer.pop()
        elif path == rows_at:
            yield path, "row", _row(kind, tokens) if kind in _STARTS else value
        else:
            yield path, kind, value
            if kind in _STARTS:
                outer.append(path)
                path = _inside(path, "item")
                _check_depth(len(outer))


def _inside(path: str, name: str) -> str:
    return (f"{path}.{name}" if path else name)[:_PATH_CHARACTERS]


def _row(start: str, tokens: Iterator[Token]) -> Any:
    """The object or array that has just started, or why it is too large to hold."""
    builder = ijson.ObjectBuilder()
    builder.event(start, None)
    depth, values, characters = 1, 0, 0
    for kind, value in tokens:
        if kind in _STARTS:
            depth += 1
            _check_depth(depth)
        elif kind in _ENDS:
            depth -= 1
            if not depth:
                break
        elif type(value) is str:
            characters += len(value)
        values += 1
        if values <= MAX_VALUES and characters <= MAX_EVENT_BYTES:
            builder.event(kind, value)
    try:
        check_limit("bytes in an event", characters, MAX_EVENT_BYTES)
        check_limit("values in a row", values, MAX_VALUES)
    except InvalidEvent as problem:
        return problem.with_traceback(None)
    return builder.value


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise Unreadable(f"has JSON that is nested more than {_MAX_DEPTH} levels deep.")


def _tokens(head: str, text: io.TextIOWrapper) -> Iterator[Token]:
    """The parser holds a token until it ends, and scans it again with each further piece."""
    found = ijson.sendable_list()
    parser = ijson.basic_parse_coro(found, multiple_values=True, use_float=True)
    piece, unfinished = head, 0
    while piece:
        data = piece.encode(errors="surrogateescape")
        try:
            parser.send(data)
        except ijson.JSONError:
            yield from found  # the rows before the error are good
            raise
        yield from found
        unfinished = 0 if found else unfinished + len(data)
        found.clear()
        if unfinished > _MAX_TOKEN_BYTES:
            raise Unreadable(f"has a JSON value of more than {_MAX_TOKEN_BYTES:,} bytes.")
        piece = text.read(_MOST_READ if unfinished else _LEAST_READ)
    parser.close()
    yield from found
