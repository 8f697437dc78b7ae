"""How good some answers were, with every photo counted: also one that nothing could get right.

An answer is right if the photo has it among its own tags, in any spelling.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct

FIRST = 5
_TESTS_FOR_A_CONCEPT, _BINS = 5, 10


class Trial(NamedTuple):
    answers: Sequence[str]
    """The first FIRST."""
    probabilities: Sequence[float]
    """Of each answer, or of none."""
    own: Collection[str]
    """The leaders of those of its tags that can be answers."""

    @property
    def is_hit(self) -> bool:
        return bool(self.answers) and self.answers[0] in self.own


class Scorecard(Struct, frozen=True):
    top1: float
    concept_recall_at_5: float | None
    """The mean over concepts with five photos, so a state counts no more than a statue."""
    calibration_error: float | None
    """Of the first answers: the mean gap between probability and outcome, in ten bins."""
    calibration_error_at_5: float | None


def score(folds: Sequence[Sequence[Trial]]) -> Scorecard:
    """Each fold has its own concepts."""
    trials = [trial for fold in folds for trial in fold]
    found = defaultdict(list)
    for number, fold in enumerate(folds):
        for trial in fold:
            for tag in trial.own:
                found[number, tag].append(tag in trial.answers)
    recalls = [fmean(one) for one in found.values() if len(one) >= _TESTS_FOR_A_CONCEPT]
    return Scorecard(
        fmean(trial.is_hit for trial in trials),
        fmean(recalls) if recalls else None,
        _calibration_error(trials, 1),
        _calibration_error(trials, FIRST),
    )


def _calibration_error(trials: Sequence[Trial], first: int) -> float | None:
    pairs = [
        (probability, tag in trial.own)
        for trial in trials
        for tag, probability in zip(trial.answers[:first], trial.probabilities, strict=False)
    ]
    if not pairs:
        return None
    said, happened = np.array(pairs).T
    gaps = np.bincount(np.minimum(said * _BINS, _BINS - 1).astype(int), said - happened)
    return float(np.abs(gaps).sum() / len(pairs))
