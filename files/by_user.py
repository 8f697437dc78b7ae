"""Any number of events, sorted on disk into groups that each hold all the events of some users."""

import zlib
from collections import defaultdict
from collections.abc import Iterator

from ..concepts.events import Event, Upload
from ..machine.spill import Spill

_PARTS = 1024
_KILOBYTES_AT_ONCE = 50_000


class EventsByUser:
    def __init__(self) -> None:
        self.count = 0
        file: Spill[None] = Spill()
        self._parts: list[Spill[list[Event]]] = [Spill(file) for _ in range(_PARTS)]
        self._waiting: dict[int, list[Event]] = defaultdict(list)
        self._kilobytes = 0

    def add(self, event: Event) -> None:
        self._waiting[zlib.crc32(event.user.encode()) % _PARTS].append(event)
        self.count += 1
        self._kilobytes += _kilobytes(event)
        if self._kilobytes >= _KILOBYTES_AT_ONCE:
            self._flush()

    def groups(self) -> Iterator[list[Event]]:
        self._flush()
        group, kilobytes = [], 0
        for part in self._parts:
            for events in part:
                group += events
                kilobytes += sum(map(_kilobytes, events))
            if kilobytes >= _KILOBYTES_AT_ONCE or part is self._parts[-1]:
                yield group
                group, kilobytes = [], 0

    def _flush(self) -> None:
        for part, events in self._waiting.items():
            self._parts[part].append(events)
        self._waiting.clear()
        self._kilobytes = 0


def _kilobytes(event: Event) -> int:
    image = event.image if isinstance(event, Upload) else None
    return 1 + len((image and image.base64) or "") // 1000
