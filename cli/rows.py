"""What the commands that read files share: the flags, and how they report rows and progress."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

import click

from ..concepts.errors import PlacegraphError
from ..events.parsing import InvalidEvent, check_event, parse_time
from ..files.reader import Files
from ..files.row import Reading, Row, name_of
from .output import note, plural, printable
from .settings import Group, Settings, option, options_of

ROWS_A_BATCH = 10_000
LACKING = {
    "misdated": "With a `taken` that cannot be read or believed: {:,}. Write it with the year "
    "first, such as 2024-05-01 14:30.",
    "timeless": "With no time, and so in no burst or season: {:,}. Give `taken` or `uploaded`.",
}

_BYTES_SHOWN = 400
_PARAMETERS = [
    click.argument(
        "paths",
        metavar="FILE...",
        nargs=-1,
        required=True,
        type=click.Path(allow_dash=True, path_type=Path),
    ),
    *options_of((Group.MAPPING,)).values(),
    option("user", help="The user of a folder of photos, or of rows that name none."),
    option("encoding", help="Of text that is not Unicode, such as cp1252."),
    option(
        "repeats",
        type=click.Choice(["join", "replace"]),
        help="Rows with the same user and id hold more tags of one photo, or are edits of it.",
    ),
]


def with_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading files, and the checked `files`."""

    @functools.wraps(command)
    def run(paths: tuple[Path, ...], **arguments: Any) -> None:
        names = ("column", "user", "encoding", "tag_separator", "repeats")
        files = Files(paths, _reading(*map(arguments.pop, names)))
        files.on_layout = _show_layout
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
    columns: tuple[str, ...],
    user: str | None,
    encoding: str | None,
    separator: str | None,
    repeats: Literal["join", "replace"] | None,
) -> Reading:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise click.UsageError(
            f"--encoding {encoding} is unknown. Try cp1252 or latin-1."
        ) from None
    return Reading(Settings(column=columns).columns, user, encoding, separator or None, repeats)


def _show_layout(row: Row) -> None:
    if row.layout:
        note(printable(f"{name_of(row.file)} is read with the {row.layout}."))
    text = row.line[:_BYTES_SHOWN].decode(errors="replace") + "…" * (len(row.line) > _BYTES_SHOWN)
    note(printable(f"{row.where} is read as {text}"))


def with_as_of(command: Callable[..., None]) -> Callable[..., None]:
    def parse(_context: object, _parameter: object, text: str | None) -> int | None:
        try:
            return parse_time(text) if text else None
        except InvalidEvent as error:
            raise PlacegraphError(f"--as-of: {error}") from None

    text = "The time of rows that have no `updated`: RFC 3339 with a zone, or a Unix time."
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


def print_lacking(counts: Mapping[str, int], say: Callable[[str], None] = click.echo) -> None:
    for what, text in LACKING.items():
        if counts[what]:
            say(text.format(counts[what]))


def describe_progress(files: Files, rows: int) -> str:
    share = files.share_read
    return plural(rows, "row") + (f" ({share:.0%} read)" if share else "")
