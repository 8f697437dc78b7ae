"""What speaks for each answer to a query. Its probability is logistic in these features.

A mode is the kinds of evidence that a query has, and each mode has its own weights. So evidence
that is missing takes nothing away, and any that is useless in some store gets no weight there.
"""

from collections.abc import Sequence
from enum import IntFlag
from typing import NamedTuple

import numpy as np

from ..globe import Position
from ..signatures import MARK_BYTES, as_vectors
from ..steps.areas import Ints
from .grid import LEVELS, WIDTHS, squares_around
from .model import Array, Model

CANDIDATES = 48


class Mode(IntFlag):
    POSITION = 1
    CATEGORIES = 2
    SIGNATURE = 4
    TAGS = 8


# Each feature, the evidence that it needs, and its weight before anything is learnt. `features`
# gives them in this order.
_FEATURES = {
    "one": (0, 0.0),
    "is a name": (0, 0.0),
    "log users": (0, 0.0),
    "habit": (0, 0.0),
    "share, as the nearest users have it": (0, 0.4),
    "share, as many users have it": (0, 0.6),
    "that, for a name": (0, 0.0),
    "that, squared": (0, 0.0),
    "that, behind the best": (0, 0.0),
    "log users in its finest square": (Mode.POSITION, 0.0),
    "how coarse that square is": (Mode.POSITION, 0.0),
    "that, for a name too": (Mode.POSITION, 0.0),
    "share, among the users of that square": (Mode.POSITION, 0.0),
    "log share of its users who are close by": (Mode.POSITION, 0.0),
    "that, for a name also": (Mode.POSITION, 0.0),
    "categories": (Mode.CATEGORIES, 0.7),
    "categories, for a thing": (Mode.CATEGORIES, 0.3),
    "categories, behind the best": (Mode.CATEGORIES, 0.0),
    "first category": (Mode.CATEGORIES, 0.0),
    "first category, for a thing": (Mode.CATEGORIES, 0.0),
    "signature": (Mode.SIGNATURE, 0.5),
    "signature, behind the best": (Mode.SIGNATURE, 1.0),
    "has no signature": (Mode.SIGNATURE, 0.0),
    "written with the tags": (Mode.TAGS, 0.1),
    "that, where it adds to the share": (Mode.TAGS, 0.7),
    "never written with them": (Mode.TAGS, 0.0),
    "in season": (0, 0.7),
    "out of season": (0, -1.0),
    "that, for a thing too": (0, -0.5),
}
_FOR_THE_FIRST = [0.0, 1.0, -0.3]
"""The last three weights correct the first answer's logit. See `first_features`."""
MODES = [mode for mode in range(1, 16) if mode & Mode.CATEGORIES or not mode & Mode.SIGNATURE]
USED = {mode: np.flatnonzero([mode & n == n for n, _ in _FEATURES.values()]) for mode in MODES}
"""The features that a mode has. Its others are 0."""
PRIOR_WEIGHTS = {
    mode: np.array([*(w * (mode & n == n) for n, w in _FEATURES.values()), *_FOR_THE_FIRST])
    for mode in MODES
}

_IMAGINED_USERS = np.array([[0.7], [8.0]])
_CLOSENESS = WIDTHS[0] / WIDTHS
_LEAST_SHARE = 1e-4


class Clues(NamedTuple):
    """A query, as the model takes it. Each is an array over all its columns, or None."""

    shares: tuple[Array, Array, Array] | None
    """Of the nearest users, and of more; then the share of its own users who are close by."""
    finest: tuple[Array, Array] | None
    """Its entry in the finest square that has it. For each entry: level, users, and all users."""
    categories: tuple[Array, Array] | None
    offset: Array | None
    """The signature's, from the centre."""
    companions: Array | None
    month: int | None
    """It is in no mode: without it, its features are 0."""

    @property
    def mode(self) -> int:
        kinds = self.shares, self.categories, self.offset, self.companions
        return sum(1 << bit for bit, kind in enumerate(kinds) if kind is not None)

    def only(self, mode: int) -> "Clues":
        return Clues(
            self.shares if mode & Mode.POSITION else None,
            self.finest if mode & Mode.POSITION else None,
            self.categories if mode & Mode.CATEGORIES else None,
            self.offset if mode & Mode.SIGNATURE else None,
            self.companions if mode & Mode.TAGS else None,
            self.month,
        )


def read_clues(
    model: Model,
    position: Position | None,
    categories: Sequence[int],
    signature: bytes,
    typed: Sequence[int],
    month: int | None,
) -> Clues:
    is_known = categories and len(model.centre) and signature[:MARK_BYTES] == model.mark
    shares, finest = _by_position(model, position) if position else (None, None)
    return Clues(
        shares,
        finest,
        _by_categories(model, categories) if categories and len(model.by_category.values) else None,
        as_vectors(np.frombuffer(signature, np.uint8)[None])[0] - model.centre
        if is_known
        else None,
        _by_companions(model, typed) if typed else None,
        month,
    )


def _by_position(
    model: Model, position: Position
) -> tuple[tuple[Array, Array, Array], tuple[Array, Array]]:
    """The share of users who use each column here, each level shrunk toward the next wider.

    That is linear in the counts, so each square's counts get one coefficient.
    """
    keys, offsets = squares_around(position)
    rows = np.minimum(model.squares.searchsorted(keys), len(model.squares) - 1)
    is_there = model.squares[rows] == keys if len(model.squares) else np.zeros(keys.shape, bool)
    levels, rows, offsets = is_there.nonzero()[0], rows[is_there], offsets[is_there]
    everyone = _nearness(offsets - model.square_middles[rows]) * model.square_users[rows]
    totals = np.bincount(levels, everyone, LEVELS) + _IMAGINED_USERS
    coefficients = ((_IMAGINED_USERS / totals).cumprod(axis=1) / _IMAGINED_USERS)[:, levels]
    entries, lengths = model.by_square.entries(rows)
    columns, users = model.by_square.columns[entries], model.by_square.values[entries]
    near = _nearness(offsets.repeat(lengths) - model.middles[entries]) * users
    size = len(model.tags)
    sharp, smooth, close = (
        np.bincount(columns, one.repeat(lengths) * near, size)
        for one in (*coefficients, _CLOSENESS[levels])
    )
    # The last assignment to a column stands, and that is of the finest level.
    entry = np.zeros(size, np.int32)
    entry[columns[::-1]] = np.arange(len(columns))[::-1]
    details = np.array([levels.repeat(lengths), users, model.square_users[rows].repeat(lengths)])
    return (sharp, smooth, close / np.exp(model.traits[1])), (entry, details)


def _nearness(offsets: Array) -> Array:
    """What users count for, so many of their square's widths away."""
    weights: Array = ((1 + 3 * (offsets.real**2 + offsets.imag**2)) ** 2) ** -2
    return weights


def _by_categories(model: Model, categories: Sequence[int]) -> tuple[Array, Array]:
    """The mean log likelihood ratio, and the first category's."""
    columns, lifts, lengths = model.by_category.take(np.array(categories))
    size, first = len(model.tags), lengths[0]
    mean = np.bincount(columns, lifts, size) / len(categories) + model.category_floors
    return mean, np.bincount(columns[:first], lifts[:first], size)


def _by_companions(model: Model, typed: Sequence[int]) -> Array:
    columns, shares, _ = model.by_companion.take(np.array(typed))
    most = np.zeros(len(model.tags), np.float32)
    np.maximum.at(most, columns, shares)
    return most


def candidates(model: Model, clues: Clues, typed: Sequence[int], count: int = CANDIDATES) -> Ints:
    """The columns that a rough score puts first, in their own order, bar those typed."""
    shares = clues.shares[0] + clues.shares[1] if clues.shares else model.prior
    if clues.companions is not None:
        shares = shares + clues.companions * (shares > 0 if clues.shares else 1)
        shares[typed] = 0
    (found,) = shares.nonzero()
    if len(found) > count:
        rough = np.log(shares[found]) + (
            1.5 * clues.categories[0][found] if clues.categories else 0
        )
        found = found[rough >= np.partition(rough, -count)[-count]]
    return found


def features(model: Model, clues: Clues, columns: Ints) -> Array:
    """Shape (features, columns)."""
    none = np.zeros(len(columns))
    is_name, users, habit = model.traits[:, columns]
    shares = np.array([one[columns] for one in (clues.shares or (model.prior, model.prior))[:2]])
    sharp, smooth = _logit(shares)
    rows = [none + 1, is_name, users, habit, sharp, smooth, smooth * is_name, smooth**2 / 8]
    rows.append(_behind_the_best(smooth))
    if clues.finest and clues.shares:
        level, theirs, everyone = clues.finest[1][:, clues.finest[0][columns]]
        rows += [np.log(theirs), level / 3, level / 3 * is_name, np.log(theirs / (everyone + 1))]
        close = np.log(clues.shares[2][columns] + 0.01)
        rows += [close, close * is_name]
    else:
        rows += [none] * 6
    if clues.categories:
        mean, first = clues.categories[0][columns], clues.categories[1][columns] / 2
        rows += [mean, mean * (1 - is_name), _behind_the_best(mean), first, first * (1 - is_name)]
    else:
        rows += [none] * 5
    rows += [none] * 3 if clues.offset is None else _signature_rows(model, clues.offset, columns)
    if clues.companions is not None:
        together = clues.companions[columns]
        lift = np.where(together > 0, _logit(together) - smooth, 0)
        rows += [lift, lift.clip(0, 4), together == 0]
    else:
        rows += [none] * 3
    if clues.month:
        seasons = model.seasons[columns]
        is_in = seasons >> clues.month & 1
        is_out = (seasons > 0) - is_in
        rows += [is_in, is_out, is_out * (1 - is_name)]
    else:
        rows += [none] * 3
    return np.array(rows)


def _logit(shares: Array) -> Array:
    shares = np.minimum(np.maximum(shares, _LEAST_SHARE), 0.97)
    logits: Array = np.log(shares / (1 - shares))
    return logits


def _signature_rows(model: Model, offset: Array, columns: Ints) -> list[Array]:
    is_signed, scores = model.signed[columns] >= 0, np.zeros(len(columns))
    rows = model.signed[columns[is_signed]]
    scores[is_signed] = model.directions[rows].astype(np.float32) @ offset * model.scales[rows]
    return [scores, _behind_the_best(scores), ~is_signed]


def _behind_the_best(values: Array) -> Array:
    behind: Array = np.maximum(values - values.max(initial=-np.inf), -3)
    return behind


def first_features(logit: float) -> tuple[float, float, float]:
    """It was picked for being high, and however sure the place, some people never name it."""
    return 1, logit, max(0, logit - 1)


def probabilities(weights: Array, table: Array) -> Array:
    logits = weights[:-3] @ table
    if len(logits):
        first = logits.argmax()
        corrected = weights[-3:] @ first_features(logits[first])
        # If that takes it below others, they go with it, and keep their order.
        logits = np.minimum(logits, corrected - 1e-3 * (logits[first] - logits))
        logits[first] = corrected
    found: Array = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    return found
