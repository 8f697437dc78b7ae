"""Rows into events, stamped as one run of a backfill."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec.structs import replace

from ..concepts.events import FILE_PARTITION, Basis, Event, Image, Stamp, Upload, is_url
from ..events.parsing import InvalidEvent, lacks, parse_event
from .row import Row

OnReject = Callable[[Row, InvalidEvent], None]

UNAPPLIED = InvalidEvent(
    "time", "this removal has no `updated`, so it leaves what the stream or a dated row put there"
)


class Backfill:
    """The time of reading, which never goes back, is the latest that a row can be."""

    def __init__(
        self, top_categories: int, on_reject: OnReject, as_of: int | None = None, run: int = 0
    ) -> None:
        self.rows = 0
        """An event's stamp has its row's number among these."""
        self.rejected = 0
        self.lacking: Counter[str] = Counter()
        self._top, self._on_reject, self._as_of, self._run = top_categories, on_reject, as_of, run
        self._now = 0

    def parse(self, rows: Iterable[Row]) -> list[tuple[Row, Event]]:
        self._now = max(self._now, time.time_ns() // 1000)
        return [(row, event) for row in rows if (event := self._event(row))]

    def _event(self, row: Row) -> Event | None:
        self.rows += 1
        arrival = Stamp(self._now, FILE_PARTITION, self._run, self.rows, 0, Basis.UNDATED)
        try:
            event = parse_event(row.event(), arrival, self._top, self._as_of)
        except InvalidEvent as error:
            self.rejected += 1
            self._on_reject(row, error)
            return None
        for what in lacks(event):
            self.lacking[what] += 1
        if isinstance(event, Upload) and event.image:
            return replace(event, image=beside(row.file, event.image))
        return event


def beside(file: Path, image: Image | None) -> Image | None:
    """A relative path starts at the file's folder."""
    if image is None or image.base64 is not None or is_url(image.reference):
        return image
    return Image(str(file.absolute().parent / image.reference))
