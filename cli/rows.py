"""What `ingest` and `send` share: their arguments, and how they report bad rows and progress."""

from pathlib import Path

import click

from ..streams.events import InvalidEvent
from ..streams.files import Files, Row
from .output import note, plural, printable

ROWS_A_BATCH = 5000

files_argument = click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, path_type=Path),
)


def report_rejected(row: Row, error: InvalidEvent) -> None:
    note(printable(f"{row.where}: {error}"))


def describe_progress(files: Files, rows: int) -> str:
    share = f" ({files.position / files.size:.0%} read)" if files.size else ""
    return plural(rows, "row") + share
