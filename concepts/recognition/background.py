"""What all photos are like, whatever their tags: their users in each square, and their signatures.

Users add to a square independently, so only those whose photos have changed are counted again.
"""

from collections import Counter
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np

from ..arrays.columns import Bytes, Column
from ..arrays.numbering import Numbering
from ..grouping import firsts
from ..signatures import MARK_BYTES
from ..steps.areas import Ints
from ..steps.cells import user_cells
from ..tables import Tables
from .evidence import LEAST_RANKS, LEAST_USERS
from .grid import LEVELS, Counted, visits

_SIGNATURES_SAMPLED = 3000


class Background(NamedTuple):
    users: int
    where: Counted
    mark: bytes
    signatures: Bytes


class Backgrounds:
    """With everybody, and without the witnesses."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._length = tables, 0
        self._squares = Numbering(tables.allocate)
        self._users = [0 for _ in LEAST_RANKS]
        self._visitors = [Column(np.int32, tables.allocate) for _ in LEAST_RANKS]
        self._offsets = [Column(np.complex128, tables.allocate) for _ in LEAST_RANKS]
        """Summed. They are multiples of 1/128, so no sum is rounded."""

    def now(self) -> Generator[None, None, list[Background]]:
        """It pauses after each piece of work, and must be run to its end."""
        table = self._tables.sightings
        start, stop = self._length, len(table)
        for index in table.of_users(table.users_between(start, stop)):
            yield from self._count(index[index < start], -1)
            yield from self._count(index[index < stop], 1)
        self._length, samples, found = stop, [], []
        for least in LEAST_RANKS:
            samples.append((yield from self._sample(least)))
        marks = Counter(row[:MARK_BYTES].tobytes() for row in samples[0])
        mark = max(marks, key=marks.__getitem__, default=b"")
        for part, sample in enumerate(samples):
            marked = sample[np.array([row[:MARK_BYTES].tobytes() == mark for row in sample], bool)]
            found.append(Background(self._users[part], self._where(part), mark, marked))
            yield
        return found

    def _sample(self, least_rank: int) -> Generator[None, None, Bytes]:
        tables = self._tables
        return tables.looks.sample(lambda u: tables.ranks(u) >= least_rank, _SIGNATURES_SAMPLED)

    def _count(self, index: Ints, sign: int) -> Iterator[None]:
        cells = user_cells(self._tables.sightings.positions(index))
        ranks = self._tables.ranks(cells[firsts(cells[:, 0]), 0])
        for part, least in enumerate(LEAST_RANKS):
            self._users[part] += sign * int((ranks >= least).sum())
        for level in range(LEVELS) if len(cells) else ():
            found = visits(cells, range(level, level + 1))
            starts, ranks = firsts(found.squares), self._tables.ranks(found.users)
            squares, _ = self._squares.add(found.squares[starts])
            for part, least in enumerate(LEAST_RANKS):
                signs = sign * (ranks >= least)
                sums = (self._visitors[part], signs), (self._offsets[part], signs * found.offsets)
                for column, amounts in sums:
                    column.grow_to(len(self._squares))
                    column.add_at(squares, np.add.reduceat(amounts, starts))
            yield

    def _where(self, part: int) -> Counted:
        (kept,) = (self._visitors[part].values >= LEAST_USERS).nonzero()
        kept = kept[np.argsort(self._squares.keys[kept])]
        users = self._visitors[part].values[kept]
        middles = (self._offsets[part].values[kept] / users).astype(np.complex64)
        return Counted(self._squares.keys[kept], users, middles)
