"""What recognition learns of one thing, from the photos that have any of its spellings.

It is gathered twice: from everybody, and without the witnesses. They are a fifth of the users, on
whom the probabilities are calibrated, so the model that is tried on them must not know them.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..globe import Floats
from ..grouping import sum_by
from ..meaning.usage import SAMPLE_USERS
from ..steps.areas import Ints
from ..steps.cells import user_cells
from ..steps.looks import USER_WEIGHT
from ..steps.sightings import ROWS_AT_ONCE
from ..tables import Tables
from .grid import LEVELS, Counted, count, visits

LEAST_USERS = 3
"""Nothing is learnt from fewer, since the model is published."""
FIRST_NON_WITNESS = 2**32 // 5
LEAST_RANKS = (0, FIRST_NON_WITNESS)
"""Of everybody, and of those who are no witnesses."""

_CATEGORIES, _COMPANIONS = 40, 30


class Evidence(NamedTuple):
    numbers: tuple[int, float, int, int]
    """Its users, its habit, and the users of its categories and of its signature.

    The habit is the mean log of a user's photos of it: a state is on a trip's, a deer on one."""
    squares: Ints
    visitors: NDArray[np.int32]
    middles: NDArray[np.complex64]
    categories: Ints
    category_shares: Floats
    signature: Floats
    companions: Ints
    companion_shares: Floats
    """Of its users, who put each of those other tags on one photo with it."""


Both = tuple[Evidence, Evidence]
"""From everybody, and without the witnesses."""


def gather(tables: Tables, tags: Sequence[str], mark: bytes) -> Generator[None, None, Both]:
    """Of the photos at its start. It pauses only if they are many."""
    sets = tables.sets.with_any(tags)
    (users,), photos = sum_by([tables.sets.user[sets]], tables.sets.photos[sets])
    index = tables.sightings.of_sets(sets)
    ranks, habits = tables.ranks(users), np.log(photos)
    set_ranks = tables.ranks(tables.sets.user[sets])
    row_ranks = tables.ranks(tables.sightings.users(index))
    samples = []
    for least in LEAST_RANKS:
        sample = np.sort(ranks[ranks >= least])[:SAMPLE_USERS]
        last = sample.max(initial=0)
        theirs = sets[(set_ranks >= least) & (set_ranks <= last)]
        others, together = tables.sets.companions(tags, theirs, _COMPANIONS, LEAST_USERS)
        asked = index[(row_ranks >= least) & (row_ranks <= last)]
        samples.append((habits[ranks >= least], asked, others, together / (len(sample) + 1)))
    squares = yield from _squares(tables, index)
    everybody, without_witnesses = (
        _evidence(tables, mark, where, *sample)
        for where, sample in zip(squares, samples, strict=True)
    )
    return everybody, without_witnesses


def _evidence(
    tables: Tables,
    mark: bytes,
    where: Counted,
    habits: Floats,
    asked: Ints,
    others: Ints,
    shares: Floats,
) -> Evidence:
    categories, sums, lookers = tables.looks.categories(asked)
    lookers *= lookers >= LEAST_USERS
    most = np.argsort(-sums, kind="stable")[: _CATEGORIES if lookers else 0]
    mean, signers = tables.looks.signature(asked, mark) if mark else (None, 0)
    if mean is None or signers < LEAST_USERS:
        mean, signers = np.zeros(0), 0
    habit = float(np.sort(habits).sum() / max(1, len(habits)))
    looks = categories[most], sums[most] / (USER_WEIGHT * lookers), mean
    return Evidence((len(habits), habit, lookers, signers), *where, *looks, others, shares)


def _squares(tables: Tables, index: Ints) -> Generator[None, None, list[Counted]]:
    cells = user_cells(tables.sightings.positions(index))
    step, parts = max(1, ROWS_AT_ONCE // max(1, len(cells))), []
    for level in range(0, LEVELS, step):
        if step < LEVELS:
            yield
        found = visits(cells, range(level, min(level + step, LEVELS)))
        ranks = tables.ranks(found.users)
        parts.append([count(found, ranks >= least, LEAST_USERS) for least in LEAST_RANKS])
    if len(parts) == 1:
        return parts[0]
    return [
        Counted(*map(np.concatenate, zip(*levels, strict=True)))
        for levels in zip(*parts, strict=True)
    ]
