"""From the evidence of every thing to a model that has yet to be calibrated."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none
from numpy.typing import NDArray

from ..graph import Concept
from ..method import CATEGORY_COUNT
from ..signatures import DIMENSIONS, as_vectors
from ..steps.areas import Ints
from .background import Background
from .evidence import Evidence
from .features import PRIOR_WEIGHTS
from .grid import WIDTHS_KM
from .model import Array, Model, Sparse

_MOST_A_SQUARE = 150
_LEAST_REACH_KM, _REACH_IN_SPREADS = 150, 20
_IMAGINED_LOOKERS, _BORROWED_LOOKERS = 4, 3
_SHRINKAGE = 0.7


def build(
    concepts: Mapping[str, Concept], evidence: Mapping[str, Evidence], background: Background
) -> Model:
    tags = sorted(evidence)
    column = {tag: number for number, tag in enumerate(tags)}
    known = [evidence[tag] for tag in tags]
    lenders = [
        [evidence[r] for r in concepts[tag].representatives if r in evidence] for tag in tags
    ]
    users = np.array([one.users for one in known], float)
    is_name = [concepts[tag].role == "name" for tag in tags]
    return Model(
        tags,
        np.array([is_name, np.log(users), [one.habit for one in known]], np.float32),
        (users / max(1, background.users)).astype(np.float32),
        np.array([sum(1 << month for month in concepts[tag].months) for tag in tags], np.int16),
        background.where.squares,
        background.where.users.astype(np.float32),
        background.where.middles,
        *_by_square([concepts[tag] for tag in tags], known, background.where.squares),
        *_by_category(known, lenders),
        background.mark,
        *_directions(known, lenders, background.signatures),
        _by_companion(concepts, known, column),
        PRIOR_WEIGHTS,
    )


def _joined(parts: Sequence[Array]) -> tuple[Array, Ints]:
    """End to end, and the number of the part that each came from."""
    whole = np.concatenate([np.zeros(0, np.int8), *parts])
    return whole, np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def _by_square(
    concepts: list[Concept], known: list[Evidence], squares: Ints
) -> tuple[Sparse, Array]:
    """A name is left out of squares far wider than it, so that it is no answer far from itself."""
    keys, columns = _joined([one.where.squares for one in known])
    users, _ = _joined([one.where.users for one in known])
    middles, _ = _joined([one.where.middles for one in known])
    reach = np.array([_reach_km(concept) for concept in concepts])
    rows = np.searchsorted(squares, keys)
    # The evidence of a thing may be older or newer than the background.
    kept = (np.append(squares, -1)[rows] == keys) & (
        WIDTHS_KM[keys.astype(np.int64) >> 40] <= reach[columns]
    )
    order = np.flatnonzero(kept)[np.lexsort([-users[kept], rows[kept]])]
    order = order[
        np.arange(len(order)) - np.searchsorted(rows[order], rows[order]) < _MOST_A_SQUARE
    ]
    return Sparse.of(len(squares), rows[order], columns[order], users[order]), middles[order]


def _reach_km(concept: Concept) -> float:
    if concept.role != "name" or not concept.places:
        return float("inf")
    variance = max(
        place.covariance_m2[0][0] + place.covariance_m2[1][1] for place in concept.places
    )
    return float(max(_LEAST_REACH_KM, _REACH_IN_SPREADS * variance**0.5 / 1000))


def _by_category(known: list[Evidence], lenders: list[list[Evidence]]) -> tuple[Sparse, Array]:
    """A thing with few photos is taken to look like its representatives, and like anything."""
    parts = [
        (number, one, weight)
        for number, (own, theirs) in enumerate(zip(known, lenders, strict=True))
        for one, weight in [(own, own.lookers), *((r, _BORROWED_LOOKERS) for r in theirs)]
        if one.lookers
    ]
    categories, part = _joined([one.categories for _, one, _ in parts])
    shares, _ = _joined([one.category_shares for _, one, _ in parts])
    owners, weights = (np.array([one[n] for one in parts], np.int64) for n in (0, 2))
    shape = (CATEGORY_COUNT, len(known))
    counts = scipy.sparse.csr_array((shares * weights[part], (categories, owners[part])), shape)
    usual = counts.sum(axis=1) + 0.1
    usual /= usual.sum()
    total = np.bincount(owners, weights, len(known)) + _IMAGINED_LOOKERS
    unlisted = total - counts.sum(axis=0)
    rows = np.repeat(np.arange(CATEGORY_COUNT), np.diff(counts.indptr))
    lifts = np.log1p(counts.data / (unlisted[counts.indices] * usual[rows]))
    floors = np.log(unlisted / total).astype(np.float32)
    return Sparse.of(CATEGORY_COUNT, rows, counts.indices, lifts), floors


def _directions(
    known: list[Evidence], lenders: list[list[Evidence]], sample: NDArray[np.uint8]
) -> tuple[Array, Array, Array, Array]:
    """Fisher's discriminant of each thing against all photos, with their covariance shrunk."""
    signed = np.full(len(known), -1, np.int32)
    means: list[Array] = []
    for number, (own, theirs) in enumerate(zip(known, lenders, strict=True)):
        parts: list[Any] = [(own, own.signers), *((r, _BORROWED_LOOKERS) for r in theirs)]
        if parts := [(one.signature, weight) for one, weight in parts if one.signers]:
            signed[number] = len(means)
            signatures, weights = zip(*parts, strict=True)
            means.append(
                np.average(np.array(signatures, np.float32), 0, weights).astype(np.float32)
            )
    if not means or len(sample) < 2:
        nothing = np.zeros(0, np.float32)
        return nothing, np.full(len(known), -1, np.int32), nothing.astype(np.int8), nothing
    vectors = as_vectors(sample)
    centre = vectors.mean(axis=0)
    covariance = (vectors - centre).T @ (vectors - centre) / len(vectors)
    covariance[np.diag_indices(DIMENSIONS)] += _SHRINKAGE * covariance.diagonal().mean() + 0.01
    offsets = np.array(means) - centre
    directions = scipy.linalg.solve(covariance, offsets.T, assume_a="pos").T
    lengths = np.sqrt(np.maximum((directions * offsets).sum(axis=1), 1e-9))
    steps = np.maximum(np.abs(directions).max(axis=1), 1e-9) / 127
    return centre, signed, np.round(directions / steps[:, None]).astype(np.int8), steps / lengths


def _by_companion(
    concepts: Mapping[str, Concept], known: list[Evidence], column: Mapping[str, int]
) -> Sparse:
    shares: dict[tuple[int, int], float] = {}
    for row, one in enumerate(known):
        for tag, share in one.companions.items():
            if (other := tag in concepts and (concepts[tag].same_as or tag)) in column:
                pair = row, column[str(other)]
                shares[pair] = max(share, shares.get(pair, 0))
    pairs = sorted(shares)
    rows, columns = np.array(pairs, np.int64).reshape(-1, 2).T
    return Sparse.of(len(known), rows, columns, np.array([shares[pair] for pair in pairs]))
