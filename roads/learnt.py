"""What `roads learn` leaves: a few linear SVMs, as plain numbers.

They are one of the store's facts, so every worker finds them, and the ledger keeps a copy.
"""

from enum import StrEnum

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..state.facts import Facts

_FACT = "roads"


class Method(StrEnum):
    """The last four are the paper's runs 1 to 4."""

    DEFAULT = "default"
    TEXT = "text"
    IMAGE = "image"
    BOXES = "boxes"
    CROPS = "crops"


class Svm(Struct, frozen=True):
    weights: bytes
    """Little-endian float32."""
    bias: float

    def margin(self, features: NDArray[np.float32]) -> float:
        """It reads as many features as it has weights."""
        weights = np.frombuffer(self.weights, "<f4")
        return float(weights @ features[: len(weights)]) + self.bias


class Learnt(Struct, frozen=True):
    encoder: str
    method: Method
    evidence: Svm
    passable: Svm
    cars: Svm | None = None


def read_learnt(facts: Facts) -> Learnt | None:
    value = facts.chosen().get(_FACT)
    return msgspec.convert(value, Learnt) if value else None


def save_learnt(facts: Facts, learnt: Learnt | None) -> None:
    facts.choose({_FACT: msgspec.to_builtins(learnt)})
