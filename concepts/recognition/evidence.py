"""What recognition learns of one thing, from the photos that have any of its spellings.

It is gathered twice: from everybody, and without the witnesses. They are a fifth of the users, on
whom the probabilities are calibrated, so the model that is tried on them must not know them.
"""

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    users: int
    habit: float
    """The mean log of a user's photos of it: a state is on a whole trip's, a deer on one."""
    where: Counted
    categories: NDArray[np.int16]
    category_shares: NDArray[np.float32]
    lookers: int
    signature: NDArray[np.float16] | None
    signers: int
    companions: dict[str, float]
    """The share of its users who put each other tag on one photo with it."""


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
        together = tables.sets.companions(tags, theirs, _COMPANIONS)
        shares = {tag: n / (len(sample) + 1) for tag, n in together.items() if n >= LEAST_USERS}
        samples.append((index[(row_ranks >= least) & (row_ranks <= last)], shares))
    squares = yield from _squares(tables, index)
    everybody, without_witnesses = (
        Evidence(
            int((ranks >= least).sum()),
            float(np.sort(habits[ranks >= least]).sum() / max(1, (ranks >= least).sum())),
            where,
            *_categories(tables, asked),
            *_signature(tables, asked, mark),
            shares,
        )
        for least, where, (asked, shares) in zip(LEAST_RANKS, squares, samples, strict=True)
    )
    return everybody, without_witnesses


def _squares(tables: Tables, index: Ints) -> Generator[None, None, list[Counted]]:
    cells = user_cells(tables.sightings.positions(index))
    step, parts = max(1, ROWS_AT_ONCE // max(1, len(cells))), []
    for level in range(0, LEVELS, step):
        if step < LEVELS:
            yield
        found = visits(cells, range(level, min(level + step, LEVELS)))
        ranks = tables.ranks(found.users)
        parts.append([count(found, ranks >= least, LEAST_USERS) for least in LEAST_RANKS])
    return [
        Counted(*map(np.concatenate, zip(*levels, strict=True)))
        for levels in zip(*parts, strict=True)
    ]


def _categories(tables: Tables, asked: Ints) -> tuple[NDArray[np.int16], NDArray[np.float32], int]:
    categories, sums, users = tables.looks.categories(asked)
    users *= users >= LEAST_USERS
    most = np.argsort(-sums, kind="stable")[: _CATEGORIES if users else 0]
    shares = sums[most] / (USER_WEIGHT * users)
    return categories[most].astype(np.int16), shares.astype(np.float32), users


def _signature(tables: Tables, asked: Ints, mark: bytes) -> tuple[NDArray[np.float16] | None, int]:
    mean, users = tables.looks.signature(asked, mark) if mark else (None, 0)
    return (None, 0) if mean is None or users < LEAST_USERS else (mean.astype(np.float16), users)
