"""Live accuracy: a sample of new photos, recognised with the graph from before they came."""

from collections import deque
from collections.abc import Sequence

from ..concepts.recognition.recognizer import Question, Recognizer
from ..concepts.recognition.scorecard import Trial, score
from ..state.graph.following import FollowingRecognizer
from ..state.photos.records import Live
from ..state.store import Store
from . import metrics

ONE_IN = 20
MOST_A_BATCH = 20
REFRESH_SECONDS = 10.0
_MOST_OF_A_CORE = 0.01
_TRIALS_KEPT = 2000


class LiveAccuracy:
    def __init__(self, store: Store) -> None:
        self._following = FollowingRecognizer(store, _MOST_OF_A_CORE)
        self._seen = 0
        self._trials: deque[Trial] = deque(maxlen=_TRIALS_KEPT)

    @property
    def recognizer(self) -> Recognizer | None:
        latest = self._following.latest
        return latest[1] if latest else None

    def refresh(self) -> None:
        self._following.refresh()
        if trials := list(self._trials):
            card = score([trials])
            metrics.CONCEPT_RECALL.set(_or_nan(card.concept_recall_at_5))
            metrics.CALIBRATION_ERROR.set(_or_nan(card.calibration_error))

    def test(self, recognizer: Recognizer, photos: Sequence[Live]) -> None:
        """Take the recognizer before the photos are written."""
        sample = photos[-self._seen % ONE_IN :: ONE_IN][:MOST_A_BATCH]
        self._seen += len(photos)
        for photo in (record.photo for record in sample):
            self._trials.append(trial := recognizer.try_on(photo, Question.about(photo)))
            metrics.RECOGNITIONS.labels("hit" if trial.is_hit else "miss").inc()


def _or_nan(value: float | None) -> float:
    return float("nan") if value is None else value
