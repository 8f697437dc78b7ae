"""The paper's rules on the boxes of boats, persons and cars, with its own thresholds."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from ..verdict import Verdict

LEAST_SCORE = 0.9
T1, T2, T3 = 1.37, 2.98, 0.30
"""Height over width: of a person in water, of one on dry ground, and of a car in water."""

_EDGE = 0.01
_WARNING_IS_RIGHT, _HEIGHT_IS_RIGHT = 0.8, 0.5  # as the benchmark finds


class Box(NamedTuple):
    label: str
    score: float
    left: float
    top: float
    right: float
    bottom: float
    """These four are shares of the photo's width and height."""
    aspect: float
    """Height over width, in pixels."""


def usable(boxes: Sequence[Box], label: str) -> list[Box]:
    """Those that are confident and whole. One that the frame cuts off has lost its shape."""
    return [
        box
        for box in boxes
        if box.label == label and box.score >= LEAST_SCORE
        if min(box.left, box.top, 1 - box.right, 1 - box.bottom) > _EDGE
    ]


def by_shapes(boxes: Sequence[Box]) -> Verdict | None:
    """Run 3's filter. The paper gives its rules no order, so those that warn come first."""
    if usable(boxes, "boat"):
        return Verdict(False, _WARNING_IS_RIGHT, "there is a boat")
    person, car = _mean_aspect(boxes, "person"), _mean_aspect(boxes, "car")
    if person is not None and person < T1:
        return Verdict(False, _WARNING_IS_RIGHT, "people are partly hidden, as by deep water")
    if car is not None and car < T3:
        return Verdict(False, _WARNING_IS_RIGHT, "cars are partly hidden, as by deep water")
    if person is not None and person > T2:
        return Verdict(True, _HEIGHT_IS_RIGHT, "people are seen at their full height")
    return None


def _mean_aspect(boxes: Sequence[Box], label: str) -> float | None:
    aspects = [box.aspect for box in usable(boxes, label)]
    return fmean(aspects) if aspects else None
