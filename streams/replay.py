"""Replaying dead letters, and the JSON in which an operator can mend them first."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..concepts.errors import PlacegraphError
from ..concepts.events import Event, Upload
from ..events.mapping.stream import LineReader
from ..monitor.outages import OutageWaiter
from ..state.photos.ingested import Run
from ..state.photos.order import Outcome
from ..state.photos.writer import Batch
from .images.at_hand import jobs_for_uploads
from .images.stage import ImageStage
from .kafka.records import DeadLetter, Parsed, arrival_from, parse_line, parse_record
from .writing import WritingStage, in_batches


class Replay:
    """Events go straight to Redis with their original stamps, which Kafka could not give them."""

    def __init__(
        self,
        images: ImageStage,
        waiter: OutageWaiter,
        reader: LineReader,
        on_reject: Callable[[DeadLetter], None],
        keeps_text: bool = False,
    ) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.rejected = 0
        self._images, self._waiter, self._reader = images, waiter, reader
        self._writing = WritingStage(images.store, waiter, keeps_text)
        self._on_reject = on_reject
        self._run = Run(images.store)

    async def apply(self, letters: Iterable[DeadLetter]) -> None:
        for events in in_batches(event for letter in letters for event in self._parse(letter)):
            self.outcomes += await self._writing.apply(Batch(events, run=self._run))
            uploads = [event for event in events if isinstance(event, Upload)]
            jobs = await self._waiter.in_thread(jobs_for_uploads, self._images, uploads)
            await self._images.work_on(jobs)

    def _parse(self, letter: DeadLetter) -> Iterator[Event]:
        parsed = Parsed()
        if letter.truncated:
            parsed.dead_letters.append(letter)
        elif letter.arrival.line == 0:
            parse_record(letter.arrival, letter.value, self._reader, parsed)
        else:
            parse_line(letter.arrival, letter.value, self._reader, parsed)
        for rejected in parsed.dead_letters:
            self.rejected += 1
            self._on_reject(rejected)
        yield from parsed.events


def letter_to_json(letter: DeadLetter, topic: str) -> str:
    """Bytes that are not UTF-8 become escapes, and come back as they were."""
    return json.dumps(
        {
            "reason": letter.reason,
            "detail": letter.detail,
            "source": {"topic": topic, **letter.source},
            "truncated": letter.truncated,
            "event": letter.value.decode(errors="surrogateescape"),
        }
    )


def letter_from_json(line: bytes, number: int) -> DeadLetter:
    """`event` may be the text as listed, or the mended object itself."""
    try:
        fields: dict[str, Any] = json.loads(line)
        event = fields["event"] if isinstance(fields["event"], str) else json.dumps(fields["event"])
        return DeadLetter(
            fields.get("reason", ""),
            fields.get("detail", ""),
            arrival_from(fields["source"]),
            event.encode(errors="surrogateescape"),
            bool(fields.get("truncated")),
        )
    except (ValueError, TypeError, KeyError) as error:
        raise PlacegraphError(
            f"Line {number} is not a line of `dead-letters list --json`, with its `event` and "
            f"`source`: {error!r}. Nothing was replayed."
        ) from None
