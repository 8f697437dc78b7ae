"""What `ingest` and `send` share: their files, and how they report bad rows and progress."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ..streams.events import InvalidEvent
from ..streams.files.columns import NAMES
from ..streams.files.reader import Files
from ..streams.files.row import Reading, Row
from .output import note, plural, printable
from .settings import Items, option

ROWS_A_BATCH = 5000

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
        command(files=Files(paths, _reading(*given)), **arguments)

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


def report_rejected(row: Row, error: InvalidEvent) -> None:
    note(printable(f"{row.where}: {error}"))


def describe_progress(files: Files, rows: int) -> str:
    share = files.share_read
    return plural(rows, "row") + (f" ({share:.0%} read)" if share else "")
