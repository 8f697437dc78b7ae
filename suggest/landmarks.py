"""Which landmark a photo shows, or that it is a new one, from its pixels alone.

An SVM and the co-occurrence of region tags each name a landmark. If they differ, the SVM's choice
is far in co-occurrence, and its margin is below zero, the landmark is new. So it is if every SVM
clearly refuses it. Each landmark has its own SVM and profile, so adding one leaves the others as
they are.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from .pixels.arrays import Vectors, unit
from .pixels.description import Description
from .region_tags import Profile, RegionTags

_BAG_WEIGHT = 0.25
_HEAD_START = 0.25  # for one added later, whose photos the older SVMs never learnt to refuse
_MOST_NEGATIVES = 2000
_DAMPED_DIRECTIONS = 128
_DAMPING = 0.25
_SCORE_STEEPNESS = 4.0


class Verdict(NamedTuple):
    by_svm: str
    is_new: bool
    score: float
    """The SVM's margin, squeezed between 0 and how well these landmarks can be told apart."""

    @property
    def landmark(self) -> str | None:
        return None if self.is_new else self.by_svm


class _Landmark(NamedTuple):
    inputs: Vectors
    profile: Profile
    weights: Vectors
    bias: float


class _Damper:
    """Shrinks the directions in which photos of one landmark differ, such as light and weather.

    That holds for landmarks not yet met too, so a few photos of a new one go further.
    """

    def __init__(self, landmarks: Sequence[Vectors]) -> None:
        offsets = np.concatenate([own - own.mean(axis=0) for own in landmarks])
        _, spreads, self._directions = randomized_svd(offsets, _DAMPED_DIRECTIONS, random_state=0)
        usual = max(np.square(offsets).sum() / min(offsets.shape), 1e-9)
        self._cuts = 1 - 1 / np.sqrt(1 + _DAMPING * np.square(spreads) / usual)

    def __call__(self, rows: Vectors) -> Vectors:
        return unit(rows - (rows @ self._directions.T * self._cuts) @ self._directions)


class Landmarks:
    def __init__(self, photos: Mapping[str, Sequence[Description]]) -> None:
        """It takes at least two landmarks, each with a photo."""
        everything = [photo for theirs in photos.values() for photo in theirs]
        self._tags = RegionTags([photo.salient_regions for photo in everything])
        self._mean = np.mean([photo.embedding for photo in everything], axis=0, dtype=np.float32)
        bags = {name: self._bags(theirs) for name, theirs in photos.items()}
        looks = {name: self._looks(theirs, bags[name]) for name, theirs in photos.items()}
        self._damp = _Damper(list(looks.values()))
        inputs = {name: self._damp(theirs) for name, theirs in looks.items()}
        self._known = {name: _learn(name, bags[name], inputs) for name in photos}
        self._distinctness = _distinctness(list(inputs.values()))
        # An SVM that has seen few photos is cool even towards its own landmark.
        self._clear_refusal = -0.13 - 0.8 * len(photos) / len(everything)
        own_distances = [
            self._known[name].profile.distance(bag, leaving_out=number)
            for name in photos
            for number, bag in enumerate(bags[name])
        ]
        self.far = float(np.median(own_distances))
        """The paper takes the greatest, which one mislabelled photo would put out of reach."""

    def add(self, name: str, photos: Sequence[Description]) -> None:
        """Learn one more landmark, or one again from these photos."""
        bags = self._bags(photos)
        inputs = {other: landmark.inputs for other, landmark in self._known.items()}
        learnt = _learn(name, bags, inputs | {name: self._damp(self._looks(photos, bags))})
        learnt = learnt._replace(bias=learnt.bias + _HEAD_START)
        self._known = self._known | {name: learnt}  # a new dict, since `judge` may be running

    def judge(self, photo: Description) -> Verdict:
        bags, known = self._bags([photo]), self._known
        (inputs,) = self._damp(self._looks([photo], bags))
        margins = {name: float(one.weights @ inputs + one.bias) for name, one in known.items()}
        distances = {name: one.profile.distance(bags[0]) for name, one in known.items()}
        by_svm = max(margins, key=margins.__getitem__)
        nearest = min(distances, key=distances.__getitem__)
        is_disputed = by_svm != nearest and distances[by_svm] > self.far
        is_new = margins[by_svm] < (0 if is_disputed else self._clear_refusal)
        score = self._distinctness * float(expit(_SCORE_STEEPNESS * margins[by_svm]))
        return Verdict(by_svm, is_new, score)

    def _bags(self, photos: Sequence[Description]) -> Vectors:
        return np.array([self._tags.bag(photo.salient_regions) for photo in photos], np.float32)

    def _looks(self, photos: Sequence[Description], bags: Vectors) -> Vectors:
        """The paper's SVM has the bag alone. The embedding makes up for what a tag rounds away."""
        embeddings = unit(np.array([photo.embedding for photo in photos]) - self._mean)
        return np.hstack([embeddings, _BAG_WEIGHT * unit(np.sqrt(bags))])


def _learn(name: str, bags: Vectors, inputs: Mapping[str, Vectors]) -> _Landmark:
    """Its SVM sets its own inputs against the others', or the most alike of those."""
    own, others = inputs[name], [theirs for other, theirs in inputs.items() if other != name]
    centre = own.mean(axis=0)
    likeness = [theirs @ centre for theirs in others]
    least = np.sort(np.concatenate(likeness))[-_MOST_NEGATIVES:][0]
    rows = np.concatenate([own, *(o[s >= least] for o, s in zip(others, likeness, strict=True))])
    svm = LinearSVC(class_weight="balanced", dual=True, tol=0.01, random_state=0)
    svm.fit(rows, np.arange(len(rows)) < len(own))
    return _Landmark(own, Profile(bags), svm.coef_[0].astype(np.float32), float(svm.intercept_[0]))


def _distinctness(inputs: Sequence[Vectors]) -> float:
    """The share of photos that lie nearest to the other photos of their own landmark.

    It is high for buildings, and low where the landmarks are whole cities.
    """
    centres, hits = unit(np.array([own.sum(axis=0) for own in inputs])), []
    for number, own in enumerate(inputs):
        likeness = own @ centres.T
        likeness[:, number] = (own * unit(own.sum(axis=0) - own)).sum(axis=1)
        hits.append(likeness.argmax(axis=1) == number)
    return max(float(np.concatenate(hits).mean()), 1 / len(inputs))
