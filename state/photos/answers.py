"""Which answers a write owes. They are sent before it, so none is lost, and some come twice."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ...concepts.events import Photo, Upload
from ..facts import Facts
from ..keys import UserKey
from .order import Input, Resolution
from .precedence import Marker
from .records import Record, Uploaded, unhidden

_TOPIC = "answers topic "


class Owed(NamedTuple):
    topic: str
    user: str
    id: str
    photo: Photo | None
    """None takes back its answer: it was deleted or erased."""


SendAnswers = Callable[[Sequence[Owed]], None]
"""Returns once Kafka has them all."""


def note_answers_topic(facts: Facts, topic: str) -> None:
    """So that an erasure finds every topic that may hold the user's answers."""
    facts.claim({_TOPIC + topic: True})


def answers_topics(facts: Facts) -> set[str]:
    return {name.removeprefix(_TOPIC) for name in facts.chosen() if name.startswith(_TOPIC)}


def owed_by_a_step(
    topic: str,
    written: Sequence[tuple[UserKey, str, Record | None]],
    events: Mapping[UserKey, Sequence[Input]],
    resolved: Mapping[UserKey, Resolution],
) -> Iterator[Owed]:
    """An upload whose image is queued gets its answer from the image stage."""
    for key, photo_id, record in written:
        first, winner = next(iter(events[key]), None), resolved[key].winners.get(photo_id)
        if first is None or isinstance(first, Marker):
            continue
        if record is None or (winner and not isinstance(winner, Upload)):
            yield Owed(topic, first.user, photo_id, None)
        elif isinstance(winner, Upload) and not (
            isinstance(record, Uploaded) and record.unclassified
        ):
            shown = unhidden(record)
            photo = shown.photo if isinstance(shown, Uploaded) else winner.rest or winner.photo
            yield Owed(topic, first.user, photo_id, photo)
