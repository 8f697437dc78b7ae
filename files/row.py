"""What every reader gives, and what it can be told."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from ..events.parsing import InvalidEvent

STDIN = Path("-")

SAMPLE_ROWS = 1000
_SAMPLE_BYTES = 32 << 20  # rows may hold images

BYTES_A_VALUE = 64

T = TypeVar("T")


Item = tuple[int | str, Any, bytes | None]
"""What a format gives: a place, an object or why none was read, and any JSON that it came from."""


class Row(NamedTuple):
    file: Path
    place: int | str
    """A line number, or words such as "item 7"."""
    line: bytes
    """The event as JSON or, with a `problem`, as much as could be read."""
    problem: InvalidEvent | None = None
    layout: str = ""
    """The columns and separator that were chosen, in words. Empty if there was no choice."""
    photo: Path | None = None
    """In a folder of photos, the one that it stands for."""

    @property
    def where(self) -> str:
        return f"{name_of(self.file)}:{self.place}"

    def event(self) -> bytes:
        if self.problem:
            # A new one: the traceback of ours would lead back here, and keep the row in memory.
            raise InvalidEvent(self.problem.reason, str(self.problem))
        return self.line


@dataclass(frozen=True)
class Reading:
    """What a file cannot say for itself."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """For a field of the event, its column's name or path. An empty name leaves the field out."""
    user: str | None = None
    """For rows that name none."""
    encoding: str | None = None
    tag_separator: str | None = None
    repeats: Literal["join", "replace"] | None = None
    """What rows with the same user and id are: a photo's tags, or its edits."""
    are_queries: bool = False
    """For recognition, where no column is needed."""


@dataclass
class Seen:
    """What one run has met so far, in all its files."""

    notes: Counter[str] = field(default_factory=Counter)
    """How many files or rows each remark is true of, such as "Passed over, as videos"."""
    photos: dict[tuple[str, str], Path] = field(default_factory=dict)
    """By user and id."""
    listings: dict[Path, dict[str, Path]] = field(default_factory=dict)
    """A folder's files, by their names in lower case."""


class Unreadable(Exception):
    """The whole file cannot be understood. The message follows its name."""


def name_of(path: Path) -> str:
    return "stdin" if path == STDIN else str(path)


def take_sample(rows: Iterator[T], size_of: Callable[[T], int], most: int = SAMPLE_ROWS) -> list[T]:
    """The first rows, by which a file is judged."""
    sample, size = [], 0
    for row in rows:
        sample.append(row)
        size += size_of(row)
        if len(sample) == most or size > _SAMPLE_BYTES:
            break
    return sample
