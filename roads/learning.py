"""Fitting the paper's SVMs to labelled photos."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL.Image import Image
from sklearn.svm import SVC

from ..concepts.errors import PlacegraphError
from .learnt import Learnt, Method, Svm
from .photos.networks import ENCODER, SCENE, Networks, Vectors

_EVIDENCE_COST, _PASSABLE_COST = 5.0, 3.0
_SMOOTHING = 0.1


class Sample(NamedTuple):
    passable: bool | None
    photo: Vectors
    cars: Vectors | None


def sample_of(networks: Networks, picture: Image, passable: bool | None, method: Method) -> Sample:
    needs_cars = method is Method.CROPS and passable is not None
    cars = networks.embed_cars(picture) if needs_cars else None
    return Sample(passable, networks.embed(picture), cars)


def learn(samples: Sequence[Sample], method: Method) -> Learnt:
    """The samples have all three labels. As in the paper, only the second stage sees details."""
    evidence = [(one.photo[:SCENE], one.passable is not None) for one in samples]
    passable = [(one.photo, one.passable) for one in samples if one.passable is not None]
    cars = [(one.cars, bool(one.passable)) for one in samples if one.cars is not None]
    if method is Method.CROPS and len({label for _, label in cars}) < 2:
        raise PlacegraphError(
            "--method crops needs a whole car on a passable road, and one on a road that is not. "
            f"The detector found cars in {len(cars)} of the photos with evidence."
        )
    of_cars = _fit_scaled(cars) if method is Method.CROPS else None
    return Learnt(ENCODER, method, _fit(evidence, _EVIDENCE_COST), _fit_scaled(passable), of_cars)


def _fit_scaled(rows: Sequence[tuple[Vectors, bool]]) -> Svm:
    """The depth of water is a small part of what varies, so every feature gets a like spread."""
    variances = np.var([features for features, _ in rows], axis=0) + 1e-9
    scale = np.sqrt((variances + _SMOOTHING * variances.mean()) * len(variances))
    return _fit(rows, _PASSABLE_COST, scale)


def _fit(rows: Sequence[tuple[Vectors, bool]], cost: float, scale: Vectors | float = 1) -> Svm:
    """Both classes weigh the same, since their shares in the labels say little about a flood."""
    features, labels = zip(*rows, strict=True)
    svm = SVC(kernel="linear", C=cost, class_weight="balanced")
    svm.fit(np.stack(features) / scale, labels)
    return Svm((svm.coef_[0] / scale).astype("<f4").tobytes(), float(svm.intercept_[0]))
