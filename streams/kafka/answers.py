"""The answers topic: what each upload is recognised as, keyed by its user and id."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from ...concepts.recognition.recognizer import Question, Recognition
from ...monitor import metrics
from ...state.graph.following import FollowingRecognizer
from ...state.photos.answers import Owed
from ...state.store import Store
from .brokers import Brokers
from .producing import Producer

_MOST_OF_A_CORE = 0.1
_MORE_CONCEPTS = 10
_NOTHING = Recognition([], [])


class Answers:
    def __init__(self, kafka: Brokers, store: Store) -> None:
        self._producer = Producer(kafka)
        self._following = FollowingRecognizer(store, _MOST_OF_A_CORE)

    def send(self, owed: Sequence[Owed]) -> None:
        """Return once Kafka has acknowledged them all."""
        if any(one.photo for one in owed):
            self._following.refresh()
        by_topic = defaultdict(list)
        for one in owed:
            by_topic[one.topic].append(self._record(one))
        for topic, records in by_topic.items():
            self._producer.send(topic, records)
            metrics.ANSWERS.inc(len(records))

    def close(self) -> None:
        self._producer.close()

    def _record(self, owed: Owed) -> dict[str, Any]:
        whose = {"user": owed.user, "id": owed.id}
        if owed.photo is None:
            return {"key": msgspec.json.encode(whose), "value": None}
        version, recognizer = self._following.latest or (None, None)
        found = _NOTHING
        if recognizer:  # its own tags come first, and must not crowd out the rest
            question = Question.about(owed.photo)
            own = set(filter(None, map(recognizer.leader_of, question.tags)))
            found = recognizer.recognize(question, limit=len(own) + _MORE_CONCEPTS)
        concepts = [
            {"tag": one.tag, "label": one.label, "probability": one.probability}
            for one in found.concepts
        ]
        value = {
            **whose,
            "version": version,
            "here": found.here,
            "concepts": concepts,
            "categories": owed.photo.categories,
        }
        return {"key": msgspec.json.encode(whose), "value": msgspec.json.encode(value)}
