"""Live accuracy: a sample of new photos, recognised with the graph from before they came.

The refresher measures it, since it sees every photo and has the graph and the model anyway.
"""

import time
from collections import deque
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from ..concepts.graph import Concept
from ..concepts.method import Thresholds
from ..concepts.recognition.model import Model
from ..concepts.recognition.recognizer import Question, Recognizer
from ..concepts.recognition.scorecard import Trial, score
from ..concepts.rows import PhotoRows
from . import metrics

ONE_IN = 20
MOST_A_WRITE = 20
_REST_SECONDS_A_CONCEPT = 0.001  # taking one in costs a hundredth of that
_TRIALS_KEPT = 2000


class LiveAccuracy:
    def __init__(self) -> None:
        self._recognizer: Recognizer | None = None
        self._seen, self._rest_until = 0, 0.0
        self._trials: deque[Trial] = deque(maxlen=_TRIALS_KEPT)

    def refresh(self, concepts: Mapping[str, Concept], method: Thresholds, model: Model) -> None:
        """A large graph is taken in less often."""
        if time.monotonic() < self._rest_until:
            return
        self._recognizer = Recognizer(concepts, method, model)
        if trials := list(self._trials):
            card = score([trials])
            _show(card.concept_recall_at_5, card.calibration_error)
        self._rest_until = time.monotonic() + _REST_SECONDS_A_CONCEPT * len(concepts)

    def stop(self) -> None:
        self._recognizer = None
        self._trials.clear()
        _show(None, None)

    def test(self, rows: PhotoRows) -> None:
        """A user who also loses a photo in this write is left out, since that may be an edit."""
        if (recognizer := self._recognizer) is None:
            return
        new = np.flatnonzero((rows.photos > 0) & ~np.isin(rows.user, rows.user[rows.photos < 0]))
        for row in new[-self._seen % ONE_IN :: ONE_IN][:MOST_A_WRITE].tolist():
            photo = replace(rows.photo(row), signature=b"")
            self._trials.append(trial := recognizer.try_on(photo, Question.about(photo)))
            metrics.RECOGNITIONS.labels("hit" if trial.is_hit else "miss").inc()
        self._seen += len(new)


def _show(recall: float | None, error: float | None) -> None:
    for gauge, value in ((metrics.CONCEPT_RECALL, recall), (metrics.CALIBRATION_ERROR, error)):
        gauge.set(float("nan") if value is None else value)
