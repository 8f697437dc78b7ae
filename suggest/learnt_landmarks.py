"""Landmarks, with a record of what they were learnt from, so that only new ones need be learnt."""

import copy
from collections.abc import Mapping
from typing import NamedTuple

from .landmarks import Landmarks
from .pixels.description import Description


class LearntLandmarks(NamedTuple):
    landmarks: Landmarks
    sources: Mapping[str, list[bytes]]
    """For each landmark, the packed descriptions of its photos."""


def learn_landmarks(
    sources: Mapping[str, list[bytes]], previous: LearntLandmarks | None = None
) -> LearntLandmarks | None:
    """None with fewer than two landmarks. If one has lost or gained a photo, all are relearnt."""

    def photos(name: str) -> list[Description]:
        return list(map(Description.unpack, sources[name]))

    if len(sources) < 2:
        return None
    if previous is None or any(sources.get(name) != old for name, old in previous.sources.items()):
        return LearntLandmarks(Landmarks({name: photos(name) for name in sorted(sources)}), sources)
    landmarks = copy.copy(previous.landmarks)
    for name in sorted(sources.keys() - previous.sources.keys()):
        landmarks.add(name, photos(name))
    return LearntLandmarks(landmarks, sources)
