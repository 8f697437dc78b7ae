"""Results go to stdout. Progress and logs go to stderr. Users' text is never read as markup."""

import logging
import time
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import click
import msgspec

if TYPE_CHECKING:
    from rich.console import Console

_SECONDS_BETWEEN_LINES = 5.0


@cache
def _stderr() -> "Console":
    from rich.console import Console  # a command that says nothing there starts faster

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def print_json(value: Any) -> None:
    click.echo(msgspec.json.encode(value))


def print_table(rows: Iterable[Sequence[object]], indent: str = "") -> None:
    for line in table_lines(rows):
        click.echo(indent + line)


def table_lines(rows: Iterable[Sequence[object]]) -> list[str]:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def printable(text: str) -> str:
    """Escape control characters, which could drive the terminal or forge a line."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def note(text: str) -> None:
    _stderr().print(text)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_metres(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:,.1f} km"


class Progress:
    """One line that keeps changing on a terminal, and a line every few seconds in a log."""

    def __init__(self, text: str) -> None:
        self._spinner = (
            _stderr().status(_stderr().render_str(text)) if _stderr().is_terminal else None
        )
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if self._spinner:
            self._spinner.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._spinner:
            self._spinner.stop()

    def update(self, text: str) -> None:
        if self._spinner:
            self._spinner.update(_stderr().render_str(text))
        elif time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            note(text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(self.format(record))


def set_up_logging(level: str, timestamps: bool) -> None:
    layout = "%(asctime)s %(levelname)s %(message)s" if timestamps else "%(message)s"
    logging.basicConfig(level=logging.ERROR, format=layout, handlers=[_Handler()], force=True)
    logging.getLogger("placegraph").setLevel(level)
    # Both Kafka clients log every failed reconnect, and an outage is reported once by us.
    # They stay quiet even when debugging: at that level they would log SASL exchanges.
    for chatty in ("kafka", "aiokafka"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
