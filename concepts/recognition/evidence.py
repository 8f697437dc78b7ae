"""What recognition learns of one thing, from the photos that have any of its spellings.

It is gathered twice: from everybody, and without the witnesses. They are a fifth of the users, on
whom the probabilities are calibrated, so the model that is tried on them must not know them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..meaning.usage import SAMPLE_USERS
from ..steps.areas import Bools, Ints
from ..steps.cells import user_cells
from ..steps.looks import USER_WEIGHT, IsAsked
from ..tables import Tables
from .grid import LEVELS, Counted, count, visits

LEAST_USERS = 3
"""Nothing is learnt from fewer, since the model is published."""
FIRST_NON_WITNESS = 2**32 // 5

_CATEGORIES, _COMPANIONS = 40, 30


class Evidence(NamedTuple):
    users: int
    habit: float
    """The mean log of a user's photos of it: a state is on a whole trip's, a deer on one."""
    where: Counted
    categories: Ints
    category_shares: NDArray[np.float32]
    lookers: int
    signature: NDArray[np.float16] | None
    signers: int
    companions: dict[str, float]
    """The share of its users who put each other tag on one photo with it."""


Both = tuple[Evidence, Evidence]
"""From everybody, and without the witnesses."""


def gather(tables: Tables, tags: Sequence[str], mark: bytes) -> Both:
    rows, photos = tables.sightings.photos_with(tags)
    users, first = np.unique(rows[:, 0], return_index=True)
    habits = np.log(np.add.reduceat(photos, first)) if len(users) else np.zeros(0)
    ranks = tables.ranks(users)
    found = visits(user_cells(rows), range(LEVELS))

    def evidence(least_rank: int) -> Evidence:
        theirs = ranks >= least_rank
        sample = np.sort(ranks[theirs])[:SAMPLE_USERS]

        def is_asked(some: Ints) -> Bools:
            ranked = tables.ranks(some)
            asked: Bools = (ranked >= least_rank) & (ranked <= sample.max(initial=0))
            return asked

        together = tables.sightings.users_with(tags, is_asked, _COMPANIONS)
        return Evidence(
            int(theirs.sum()),
            float(np.sort(habits[theirs]).sum() / max(1, theirs.sum())),
            count(found, tables.ranks(found.users) >= least_rank, LEAST_USERS),
            *_categories(tables, tags, is_asked),
            *_signature(tables, tags, is_asked, mark),
            {tag: n / (len(sample) + 1) for tag, n in together.items() if n >= LEAST_USERS},
        )

    return evidence(0), evidence(FIRST_NON_WITNESS)


def _categories(
    tables: Tables, tags: Sequence[str], is_asked: IsAsked
) -> tuple[Ints, NDArray[np.float32], int]:
    weights, users = tables.looks.categories(tags, is_asked)
    if users < LEAST_USERS:
        return np.zeros(0, np.int64), np.zeros(0, np.float32), 0
    categories, sums = np.array(list(weights.items())).T
    most = np.argsort(-sums, kind="stable")[:_CATEGORIES]
    return categories[most], (sums[most] / (USER_WEIGHT * users)).astype(np.float32), users


def _signature(
    tables: Tables, tags: Sequence[str], is_asked: IsAsked, mark: bytes
) -> tuple[NDArray[np.float16] | None, int]:
    mean, users = tables.looks.signature(tags, is_asked, mark) if mark else (None, 0)
    return (None, 0) if mean is None or users < LEAST_USERS else (mean.astype(np.float16), users)
