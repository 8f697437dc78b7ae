"""Both of the paper's questions, answered with no training, by a photo's likeness to phrases.

The constants were chosen on the benchmark's tuning half.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from ...machine.tools import cached
from . import phrases
from .networks import ENCODER, SCENE, Networks, Vectors

_KINDS = (
    phrases.BLOCKED_ROAD,
    phrases.SHALLOW_ROAD,
    phrases.CLEAR_ROAD,
    phrases.FLOOD_WITHOUT_ROAD,
    phrases.ANYTHING_ELSE,
)
_SHARPNESS = 70
_LIKE_NOTHING = 0.07
"""A cosine below which a photo is more like none of the phrases."""
_LIKE_A_FLOOD = 0.11
_EVIDENCE_OFFSET, _PASSABLE_OFFSET = -0.4, 0.5


class Scene(NamedTuple):
    evidence: float
    passable: float
    """These two are margins: above zero for yes."""
    shows_flood: bool
    if_passable: str
    if_blocked: str
    """The phrase that it is most like, among those of each answer."""


class Scenes:
    def __init__(self, networks: Networks) -> None:
        captions = [f"a photo of {phrase}." for kind in _KINDS for phrase in kind]

        def embed(folder: Path) -> None:
            np.save(folder / "phrases.npy", networks.embed_phrases(captions))

        name = hashlib.sha256(repr((ENCODER, captions)).encode()).hexdigest()[:12]
        folder = cached(f"roads-{name}", "the phrases that describe roads", embed)
        ends = np.cumsum([len(kind) for kind in _KINDS])
        self._kinds = np.split(np.load(folder / "phrases.npy"), ends[:-1])

    def of(self, photo: Vectors) -> Scene:
        each = [_SHARPNESS * kind @ photo[:SCENE] for kind in self._kinds]
        blocked, shallow, clear, water, other = map(logsumexp, each)
        flooded, passable = np.logaddexp(blocked, shallow), np.logaddexp(shallow, clear)
        no_road = logsumexp([water, other, _SHARPNESS * _LIKE_NOTHING])
        return Scene(
            evidence=float(np.logaddexp(flooded, clear) - no_road) + _EVIDENCE_OFFSET,
            passable=float(passable - blocked) + _PASSABLE_OFFSET,
            shows_flood=bool(flooded > max(clear, other, _SHARPNESS * _LIKE_A_FLOOD)),
            if_passable=(_KINDS[1] + _KINDS[2])[np.concatenate(each[1:3]).argmax()],
            if_blocked=_KINDS[0][each[0].argmax()],
        )
