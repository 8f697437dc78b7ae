"""What became of the rows that a graph was built from."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ..cli.output import plural, printable
from .keywords import with_keywords

_SHOWN = 3


class RowsWarning(UserWarning):
    """Some rows or images were left out, or need a look. `graph.report` has them."""


class Rejected(NamedTuple):
    file: str | None
    row: int | str
    """In a file, its line or item. In a table or an iterable, its position from 0."""
    reason: str

    def __str__(self) -> str:
        where = f"{self.file}:{self.row}" if self.file else f"row {self.row}"
        return f"{where}: {self.reason}"


class FailedImage(NamedTuple):
    user: str
    id: str
    reason: str

    def __str__(self) -> str:
        return f"photo {self.id} of {self.user}: {self.reason}"


@dataclass(repr=False)
class Report:
    rows: int = 0
    photos: int = 0
    """Those in the graph, after every edit and removal."""
    skipped: int = 0
    """Uploads with no position or no tags."""
    rejected: list[Rejected] = field(default_factory=list)
    failed_images: list[FailedImage] = field(default_factory=list)
    """Their photos count for place and tags."""
    timeless: int = 0
    """Uploads that are in no burst or season, for want of a time."""
    notes: Counter[str] = field(default_factory=Counter)
    """How many rows or files each remark is true of."""
    layouts: list[str] = field(default_factory=list)
    """The columns and tag separator that were chosen, where there was a choice."""

    @property
    def has_losses(self) -> bool:
        return bool(self.skipped or self.rejected or self.failed_images or +self.notes)

    def __repr__(self) -> str:
        lines = [f"{plural(self.rows, 'row')} gave {plural(self.photos, 'photo')}."]
        lines += [f"Read with the {layout}." for layout in self.layouts]
        counts = {
            "Skipped, with no position or no tags": self.skipped,
            "With no time, and so in no burst or season": self.timeless,
            **self.notes,
        }
        lines += [f"{remark}: {count:,}." for remark, count in counts.items() if count]
        for remark, some in (("Rejected", self.rejected), ("Failed images", self.failed_images)):
            if some:
                lines.append(f"{remark}: {len(some):,}{', such as' * (len(some) > _SHOWN)}:")
                lines += [f"  {with_keywords(str(one))}" for one in some[:_SHOWN]]
        return "\n".join(map(printable, lines))
