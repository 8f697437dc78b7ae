"""What `ingest` and `send` share: their files, and how they report bad rows and progress."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

from ..concepts.errors import PlacegraphError
from ..events.parsing import InvalidEvent, check_event, parse_time
from ..files.columns import NAMES
from ..files.reader import Files
from ..files.row import Reading, Row
from .output import note, plural, printable
from .settings import Items, option

ROWS_A_BATCH = 10_000
LACKING = {
    "misdated": "With a `taken` that cannot be read or believed: {:,}. Write it with the year "
    "first, such as 2024-05-01 14:30.",
    "timeless": "With no time, and so in no burst or season: {:,}. Give `taken` or `uploaded`.",
}

_PARAMETERS = [
    click.argument(
        "paths",
        metavar="FILE...",
        nargs=-1,
        required=True,
        type=click.Path(allow_dash=True, path_type=Path),
    ),
    option(
        "column",
        multiple=True,
        type=Items(),
        metavar="FIELD=NAME",
        help="The column that holds a field of the event. With no NAME, leave the field out.",
    ),
    option("user", help="The user of a folder of photos, or of rows that name none."),
    option("encoding", help="Of text that is not Unicode, such as cp1252."),
    option("tag_separator", help="What stands between the tags in a cell.  [default: worked out]"),
]


def with_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading files, and the checked `files`."""

    @functools.wraps(command)
    def run(paths: tuple[Path, ...], **arguments: Any) -> None:
        given = [arguments.pop(name) for name in ("column", "user", "encoding", "tag_separator")]
        files = Files(paths, _reading(*given))
        try:
            command(files=files, **arguments)
        finally:
            for remark, count in sorted(files.seen.notes.items()):
                note(printable(f"{remark}: {count:,}."))

    decorated: Callable[..., None] = run
    for parameter in reversed(_PARAMETERS):
        decorated = parameter(decorated)
    return decorated


def _reading(
    items: tuple[str, ...], user: str | None, encoding: str | None, separator: str | None
) -> Reading:
    columns = {}
    for item in items:
        field, equals, name = item.partition("=")
        if not equals or field not in NAMES:
            raise click.UsageError(
                f"--column takes FIELD=NAME, where FIELD is one of {', '.join(NAMES)}."
            )
        columns[field] = name
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise click.UsageError(
            f"--encoding {encoding} is unknown. Try cp1252 or latin-1."
        ) from None
    return Reading(columns, user, encoding, separator or None)


def with_as_of(command: Callable[..., None]) -> Callable[..., None]:
    def parse(_context: object, _parameter: object, text: str | None) -> int | None:
        try:
            return parse_time(text) if text else None
        except InvalidEvent as error:
            raise PlacegraphError(f"--as-of: {error}") from None

    text = "The time of rows that have no `updated`: RFC 3339 with a zone, or Unix seconds."
    decorated: Callable[..., None] = option("as_of", metavar="TIME", help=text, callback=parse)(
        command
    )
    return decorated


def check_user(_context: object, _parameter: object, user: str) -> str:
    """For an argument, which must be an id that an event could have."""
    try:
        check_event(json.dumps({"op": "erase", "user": user}).encode())
    except InvalidEvent as error:
        raise click.BadParameter(str(error)) from None
    return user


def report_rejected(row: Row, error: InvalidEvent) -> None:
    note(printable(f"{row.where}: {error}"))


def print_lacking(counts: Mapping[str, int]) -> None:
    for what, text in LACKING.items():
        if counts[what]:
            click.echo(text.format(counts[what]))


def describe_progress(files: Files, rows: int) -> str:
    share = files.share_read
    return plural(rows, "row") + (f" ({share:.0%} read)" if share else "")
