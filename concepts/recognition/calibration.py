"""Weights that make probabilities mean what they say in this store.

They are fitted to the witnesses' photos, as a model that does not know the witnesses sees them.
"""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from random import Random

import msgspec
import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none
from msgspec.structs import replace

from ..events import Photo
from ..steps.cells import CELL_MICRODEGREES
from ..time.days import month_of
from .features import MODES, PRIOR_WEIGHTS, USED, candidates, features, first_features, read_clues
from .model import Array, Model

_MOST_TRIALS, _LEAST_A_USER, _MOST_A_USER = 2000, 2, 20
_OUTING_MICRODEGREES = 20 * CELL_MICRODEGREES
_PRIOR_STRENGTH = 4.0
_MOST_STEPS, _LEAST_STEP = 25, 1e-4


def trials(witnesses: Iterable[Sequence[Photo]]) -> Iterator[Photo]:
    """About one photo from each outing, which stands for a question that somebody would ask."""
    return islice((one for photos in witnesses for one in _some(photos)), _MOST_TRIALS)


def _some(photos: Sequence[Photo]) -> list[Photo]:
    """An outing has a spot of its own, and tags of its own."""
    # Where in its cell a photo is must not show in the weights.
    distinct = {replace(p, lat=_middle(p.lat), lon=_middle(p.lon), spellings="") for p in photos}
    spots = {(p.lat // _OUTING_MICRODEGREES, p.lon // _OUTING_MICRODEGREES) for p in distinct}
    outings = min(len(spots), len({photo.tags for photo in distinct}), _MOST_A_USER)
    return heapq.nsmallest(max(outings, _LEAST_A_USER), distinct, key=_lot)


def _middle(microdegrees: int) -> int:
    return microdegrees // CELL_MICRODEGREES * CELL_MICRODEGREES + CELL_MICRODEGREES // 2


def _lot(photo: Photo) -> bytes:
    return hashlib.blake2b(msgspec.msgpack.encode(photo), digest_size=8).digest()


def calibrate(
    model: Model, column: Mapping[str, int], photos: Iterable[Photo]
) -> Generator[None, None, dict[int, Array]]:
    """It pauses after each small piece of work. `column` has the aliases too."""
    tables: dict[int, list[Array]] = defaultdict(list)
    outcomes: dict[int, list[Array]] = defaultdict(list)
    for number, photo in enumerate(photos):
        own = list(dict.fromkeys(column[tag] for tag in photo.tags if tag in column))
        is_own = np.zeros(len(model.tags), bool)
        is_own[own] = True
        # Its owner is imagined to have typed one or two of their tags so far.
        typed = Random(number).sample(own, min(len(own), 1 + (number % 3 == 0)))
        month = month_of(photo.day) if number % 2 else None
        clues = read_clues(model, photo.degrees, photo.categories, photo.signature, typed, month)
        for mode in (mode for mode in MODES if mode & clues.mode == mode):
            some = clues.only(mode)
            columns = candidates(model, some, typed)
            tables[mode].append(features(model, some, columns)[USED[mode]].astype(np.float32))
            outcomes[mode].append(is_own[columns])
        yield
    weights = dict(PRIOR_WEIGHTS)
    for mode in list(tables):
        parts = tables.pop(mode)
        main = yield from _fit(
            np.hstack(parts), np.concatenate(outcomes[mode]), weights[mode][USED[mode]]
        )
        answered = zip((main @ table for table in parts), outcomes[mode], strict=True)
        firsts = [
            (*first_features(one.max()), right[one.argmax()]) for one, right in answered if len(one)
        ]
        *table, is_right = np.array(firsts).reshape(-1, 4).T
        first = yield from _fit(np.array(table), is_right > 0, weights[mode][-3:])
        weights[mode] = np.append(np.zeros(len(weights[mode]) - 3), first)
        weights[mode][USED[mode]] = main
    return weights


def _fit(table: Array, outcomes: Array, prior: Array) -> Generator[None, None, Array]:
    """Logistic regression by Newton's method, with a normal prior around the given weights."""
    x, weights = np.asarray(table, np.float64), prior.astype(np.float64)

    def loss(weights: Array) -> float:
        logits = weights @ x
        misfit = np.logaddexp(0, logits).sum() - logits[outcomes].sum()
        return float(misfit + _PRIOR_STRENGTH / 2 * ((weights - prior) ** 2).sum())

    for _ in range(_MOST_STEPS):
        yield
        p = scipy.special.expit(weights @ x)
        gradient = x @ (p - outcomes) + _PRIOR_STRENGTH * (weights - prior)
        hessian = (x * (p * (1 - p))) @ x.T + _PRIOR_STRENGTH * np.eye(len(prior))
        step = np.linalg.solve(hessian, gradient)
        before = loss(weights) if np.abs(step).max() > 0.1 else 0
        while np.abs(step).max() > 0.1 and loss(weights - step) > before:
            step /= 2
        weights -= step
        if np.abs(step).max() < _LEAST_STEP:
            break
    return weights
