"""From the evidence of every thing to a model that has yet to be calibrated.

Each step pauses after each piece of its work.
"""

from collections.abc import Generator, Mapping
from typing import NamedTuple

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none

from ..arrays.columns import Bytes
from ..arrays.numbering import Names
from ..graph import Concept
from ..grouping import firsts
from ..method import CATEGORY_COUNT
from ..signatures import DIMENSIONS, as_vectors
from ..steps.areas import Ints
from .background import Background
from .evidence_table import EvidenceTable, in_pieces
from .features import PRIOR_WEIGHTS
from .grid import LEVELS, WIDTHS_KM
from .model import Array, Model, Sparse

_MOST_A_SQUARE = 150
_LEAST_REACH_KM, _REACH_IN_SPREADS = 150, 20
_IMAGINED_LOOKERS, _BORROWED_LOOKERS = 4, 3
_SHRINKAGE = 0.7


class Known(NamedTuple):
    """The things that a model is to have, sorted, and the row of each in a table."""

    tags: list[str]
    rows: Ints
    table: EvidenceTable


def build(
    concepts: Mapping[str, Concept], known: Known, background: Background, names: Names
) -> Generator[None, None, Model]:
    tags, where = known.tags, background.where
    column, theirs = {tag: n for n, tag in enumerate(tags)}, [concepts[tag] for tag in tags]
    users, habits, lookers, signers = known.table.numbers(known.rows)
    loans = [(n, column[r]) for n, c in enumerate(theirs) for r in c.representatives if r in column]
    yield
    return Model(
        tags,
        np.array([[c.role == "name" for c in theirs], np.log(users), habits], np.float32),
        (users / max(1, background.users)).astype(np.float32),
        np.array([sum(1 << month for month in c.months) for c in theirs], np.int16),
        where.squares,
        where.users.astype(np.float32),
        where.middles,
        *(yield from _by_square(theirs, known, where.squares)),
        *(yield from _by_category(known, _weights(lookers, loans))),
        background.mark,
        *(yield from _directions(known, _weights(signers, loans), background.signatures)),
        (yield from _by_companion(concepts, known, column, names)),
        PRIOR_WEIGHTS,
    )


def _weights(users: Array, loans: list[tuple[int, int]]) -> "scipy.sparse.csr_array":
    """A row for each thing: what its own looks count for, and those of its representatives."""
    borrowers, lenders = np.array(loans, np.int64).reshape(-1, 2).T
    each, borrowed = np.arange(len(users)), _BORROWED_LOOKERS * (users[lenders] > 0)
    where = np.append(each, borrowers), np.append(each, lenders)
    weights = scipy.sparse.csr_array((np.append(users, borrowed), where), (len(users),) * 2)
    weights.eliminate_zeros()
    return weights


def _by_square(
    concepts: list[Concept], known: Known, squares: Ints
) -> Generator[None, None, tuple[Sparse, Array]]:
    """A name is left out of squares far wider than it, so that it is no answer far from itself."""
    kinds = [("row", "i4"), ("column", "i4"), ("users", "i4"), ("middle", "c8")]
    levels, ended = [[np.zeros(0, kinds)] for _ in range(LEVELS)], np.append(squares, -1)
    for piece in in_pieces(len(concepts)):
        keys, lengths = known.table.take("squares", known.rows[piece])
        found = np.empty(len(keys), kinds)
        found["row"] = squares.searchsorted(keys)
        found["column"] = np.repeat(piece.start + np.arange(len(lengths)), lengths)
        found["users"] = known.table.take("visitors", known.rows[piece])[0]
        found["middle"] = known.table.take("middles", known.rows[piece])[0]
        reach = np.repeat(list(map(_reach_km, concepts[piece])), lengths)
        # The evidence of a thing may be older or newer than the background.
        kept = (ended[found["row"]] == keys) & (WIDTHS_KM[keys >> 40] <= reach)
        for level, parts in enumerate(levels):
            parts.append(found[kept & (keys >> 40 == level)])
        yield
    best = []
    while levels:
        found = np.concatenate(levels.pop(0))
        order = np.argsort((found["row"].astype(np.int64) << 32) - found["users"], kind="stable")
        rows = found["row"][order]
        best.append(found[order[np.arange(len(rows)) - rows.searchsorted(rows) < _MOST_A_SQUARE]])
        yield
    found = np.concatenate(best)
    by_square = Sparse.of(len(squares), found["row"], found["column"], found["users"])
    return by_square, found["middle"].copy()


def _reach_km(concept: Concept) -> float:
    if concept.role != "name" or not concept.places:
        return float("inf")
    variance = max(
        place.covariance_m2[0][0] + place.covariance_m2[1][1] for place in concept.places
    )
    return float(max(_LEAST_REACH_KM, _REACH_IN_SPREADS * variance**0.5 / 1000))


def _by_category(
    known: Known, weights: "scipy.sparse.csr_array"
) -> Generator[None, None, tuple[Sparse, Array]]:
    """A thing with few photos is taken to look like its representatives, and like anything."""
    yield
    categories, lengths = known.table.take("categories", known.rows)
    shares, _ = known.table.take("category_shares", known.rows)
    looks = shares, categories, np.append(0, lengths.cumsum())
    counts = (weights @ scipy.sparse.csr_array(looks, (len(lengths), CATEGORY_COUNT))).T.tocsr()
    yield
    usual = counts.sum(axis=1) + 0.1
    usual /= usual.sum()
    total = weights.sum(axis=1) + _IMAGINED_LOOKERS
    unlisted = total - counts.sum(axis=0)
    rows = np.repeat(np.arange(CATEGORY_COUNT), np.diff(counts.indptr))
    lifts = np.log1p(counts.data / (unlisted[counts.indices] * usual[rows]))
    floors = np.log(unlisted / total).astype(np.float32)
    return Sparse.of(CATEGORY_COUNT, rows, counts.indices, lifts), floors


def _directions(
    known: Known, weights: "scipy.sparse.csr_array", sample: Bytes
) -> Generator[None, None, tuple[Array, Array, Array, Array]]:
    """Fisher's discriminant of each thing against all photos, with their covariance shrunk."""
    signed, (some,) = np.full(len(known.tags), -1, np.int32), np.diff(weights.indptr).nonzero()
    if not len(some) or len(sample) < 2:
        nothing = np.zeros(0, np.float32)
        return nothing, signed, nothing.astype(np.int8), nothing
    signed[some], vectors = np.arange(len(some)), as_vectors(sample)
    centre = vectors.mean(axis=0)
    covariance = (vectors - centre).T @ (vectors - centre) / len(vectors)
    covariance[np.diag_indices(DIMENSIONS)] += _SHRINKAGE * covariance.diagonal().mean() + 0.01
    factor = scipy.linalg.cho_factor(covariance)
    rounded, scales = np.empty((len(some), DIMENSIONS), np.int8), np.empty(len(some), np.float32)
    for piece in in_pieces(len(some)):
        yield
        offsets = _mean_signatures(known, weights[some[piece]]) - centre
        directions = scipy.linalg.cho_solve(factor, offsets.T).T
        lengths = np.sqrt(np.maximum((directions * offsets).sum(axis=1), 1e-9))
        steps = np.maximum(np.abs(directions).max(axis=1), 1e-9) / 127
        rounded[piece], scales[piece] = np.round(directions / steps[:, None]), steps / lengths
    return centre, signed, rounded, scales


def _mean_signatures(known: Known, weights: "scipy.sparse.csr_array") -> Array:
    used = np.unique(weights.indices)
    signatures = known.table.take("signature", known.rows[used])[0].reshape(-1, DIMENSIONS)
    means: Array = weights[:, used] @ signatures.astype(float) / weights.sum(axis=1)[:, None]
    return means.astype(np.float32)


def _by_companion(
    concepts: Mapping[str, Concept], known: Known, column: Mapping[str, int], names: Names
) -> Generator[None, None, Sparse]:
    """A companion stands for its leader, with the greatest share of any of their spellings."""
    yield
    column_of = np.full(len(names) + 1, -1, np.int32)  # the last is for any that has no number
    leaders = [column.get(concept.same_as or tag, -1) for tag, concept in concepts.items()]
    column_of[names.find(list(concepts))] = leaders
    pairs, shares = [np.zeros(0, np.int64)], [np.zeros(0, np.float32)]
    for piece in in_pieces(len(known.tags)):
        yield
        tags, lengths = known.table.take("companions", known.rows[piece])
        keys = np.repeat(piece.start + np.arange(len(lengths)), lengths) << 32 | column_of[tags]
        order = np.argsort(keys)[(keys < 0).sum() :]
        starts = firsts(keys[order])
        theirs = known.table.take("companion_shares", known.rows[piece])[0][order]
        pairs.append(keys[order][starts])
        shares.append(np.maximum.reduceat(theirs, starts))
    keys = np.concatenate(pairs)
    return Sparse.of(len(known.tags), keys >> 32, keys & (1 << 32) - 1, np.concatenate(shares))
