"""Which photos are good examples of a concept."""

import math
from collections.abc import Sequence

import numpy as np

from ...concepts.events import MICRODEGREES
from ...concepts.globe import Floats
from ...concepts.graph import Concept
from ...concepts.recognition.place_index import PlaceIndex
from ...concepts.signatures import MARK_BYTES, SIGNATURE_BYTES, as_vectors
from ...concepts.steps.cells import cell_centre
from ...state.photos.records import Live

_MOST_DEVIATIONS = 3
_FOR_LOOKS, _FOR_FEW_TAGS, _FOR_NEARNESS = 1.0, 0.05, 0.2
_FOR_LIKENESS, _AGAINST_REPEATS = 2.0, 1.5


def promise(photo: Live, concept: Concept) -> float:
    """By itself: it has the concept's categories, and few other tags to be about."""
    shared = len(set(photo.categories).intersection(concept.categories))
    looks = shared / max(1, len(concept.categories))
    return _FOR_LOOKS * looks - _FOR_FEW_TAGS * math.log(1 + photo.tags.count(" "))


def best_first(photos: Sequence[Live], concept: Concept) -> list[Live]:
    """Typical, but not all of one view. A name's must be near one of its places."""
    nearness = _nearness(photos, concept)
    photos = [photo for photo, near in zip(photos, nearness, strict=True) if near]
    cosines = _cosines(photos)
    scores = _FOR_NEARNESS * nearness[nearness > 0] + [promise(one, concept) for one in photos]
    if len(photos) > 2:  # how like the third of the others that are most like it
        scores += _FOR_LIKENESS * np.sort(cosines)[:, -max(2, len(photos) // 3) :].mean(axis=1)
    ranked, repetition = [], np.zeros(len(photos))
    for _ in photos:
        best = int((scores - _AGAINST_REPEATS * repetition).argmax())
        ranked.append(photos[best])
        scores[best], repetition = -np.inf, np.maximum(repetition, cosines[best])
    return ranked


def _nearness(photos: Sequence[Live], concept: Concept) -> Floats:
    """From 1, at the middle of its most used place, to 0. A thing may be seen anywhere."""
    if concept.role != "name" or not concept.places:
        return np.ones(len(photos))
    places, found = PlaceIndex([concept.places]), []
    for photo in photos:
        lat, lon = cell_centre(photo.lat, photo.lon)
        squared = places.squared_distances((lat / MICRODEGREES, lon / MICRODEGREES))
        within = (1 - squared / _MOST_DEVIATIONS**2).clip(min=0)
        found.append((within * places.users).max() / places.users.max())
    return np.array(found)


def _cosines(photos: Sequence[Live]) -> Floats:
    """Between the signatures of any two. 0 for one with itself, and unless one model made both."""
    signatures = b"".join(photo.signature.ljust(SIGNATURE_BYTES, b"\0") for photo in photos)
    rows = np.frombuffer(signatures, np.uint8).reshape(-1, SIGNATURE_BYTES)
    vectors, marks = as_vectors(rows).astype(float), rows[:, :MARK_BYTES]
    vectors *= (rows.any(axis=1) / np.linalg.norm(vectors, axis=1))[:, None]
    cosines: Floats = vectors @ vectors.T * (marks[:, None] == marks).all(axis=2)
    np.fill_diagonal(cosines, 0)
    return cosines
