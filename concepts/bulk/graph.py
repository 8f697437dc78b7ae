"""The graph and the model of some chunks. Only the concepts are ever all in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import scipy  # it loads a subpackage at its first use, and most commands need none
from msgspec.structs import replace

from ..blocklist import Blocklist
from ..graph import MOST_RELATED, Concept, Pair, Related
from ..meaning.interpret import meanings_of
from ..meaning.usage import gather
from ..method import CATEGORY_COUNT, Method
from ..recognition.learning import Learner
from ..recognition.model import Model
from ..rows import PhotoRows
from ..steps.areas import Cuts, Ints
from ..steps.places import find_places
from ..steps.representatives import with_representatives
from ..steps.verdicts import judge_all
from ..steps.visual import similarity
from ..tables import Tables
from . import counting
from .chunks import Chunks, photos_of
from .counting import Array
from .workspace import Workspace

T = TypeVar("T")
Concepts = dict[str, Concept]
Fields = Iterable[tuple[str, dict[str, Any]]]
"""Tags, each with some fields of its concept."""

_TAGS_A_VERDICT = 1000
_PHOTOS_A_PARTITION = 400_000
_MOST_PARTITIONS = 100  # each is an open file


class BulkGraph:
    """Its steps fill in the concepts where they lie, so that there is only one copy."""

    def __init__(self, parts: Sequence[Chunks], method: Method, workspace: Workspace) -> None:
        self.photos = sum(part.photos for part in parts)
        self.workspace = workspace
        self._parts, self._method = parts, method

    def __iter__(self) -> Iterator[PhotoRows]:
        return (rows for part in self._parts for rows in part)

    @cached_property
    def tables(self) -> Tables:
        tables = self.workspace.tables()
        for rows in self._tidily(self):
            tables.add(rows)
        return tables

    def concepts(self, cuts: Cuts, blocked: Blocklist) -> Concepts:
        """Whole. The counting comes first, and its memory is free again for the tables."""
        concepts = self.judged(cuts, blocked)
        self.link(concepts, by_the_paper=self._method.edges == "paper")
        # In this order, a workspace with a second process keeps both busy.
        begin, method, tags = self.workspace.begin, self._method, list(concepts)
        placed = begin(_places, self._positions(concepts, tags[::2]), method)
        usages = {tag: use for tag in self._tidily(tags) if (use := gather(self.tables, tag))}
        _fill(concepts, placed())
        meant = begin(meanings_of, concepts, usages, self.tables.timeline.traffic, method, blocked)
        _fill(concepts, _places(self._positions(concepts, tags[1::2]), method))
        _fill(concepts, meant())
        return concepts

    def judged(self, cuts: Cuts, blocked: Blocklist) -> Concepts:
        """With what follows from each tag's own counts."""
        method, concepts = self._method, Concepts()
        tags = [t for t in counting.frequent_tags(self, method.min_users) if t not in blocked]
        for start in range(0, len(tags), counting.TAGS_A_PASS):
            some = tags[start : start + counting.TAGS_A_PASS]
            concepts |= _verdicts(some, counting.count_tags(self, cuts, some), method)
        return concepts

    def place(self, concepts: Concepts) -> None:
        _fill(concepts, _places(self._positions(concepts, list(concepts)), self._method))

    def link(self, concepts: Concepts, by_the_paper: bool) -> None:
        """Fill in `related`, and perhaps the paper's edges."""
        tags = sorted(concepts)
        alike: list[Pair] = []
        for tag, others, users in self._partners(tags):
            best = np.argsort(-users, kind="stable")[:MOST_RELATED]
            related = map(Related, map(tags.__getitem__, others[best]), users[best].tolist())
            concepts[tag] = replace(concepts[tag], related=tuple(related))
            if by_the_paper and concepts[tag].visual:
                pairs = ((tag, tags[other]) for other in others.tolist() if tag < tags[other])
                alike += (
                    pair for pair in pairs if self._are_alike(*map(concepts.__getitem__, pair))
                )
        if by_the_paper:
            concepts.update(with_representatives(concepts, alike, self._method))

    def model(self, concepts: Mapping[str, Concept]) -> Model:
        learner = Learner(self.tables, partial(photos_of, self), self._method)
        *_, model = filter(None, self._tidily(learner.learn(concepts, set())))
        return model

    def _tidily(self, items: Iterable[T]) -> Iterator[T]:
        for item in items:
            yield item
            self.workspace.tidy()

    def _positions(self, concepts: Concepts, tags: list[str]) -> Iterator[tuple[str, Ints]]:
        geospatial = (tag for tag in self._tidily(tags) if concepts[tag].geospatial)
        return ((tag, self.tables.sightings.rows(tag)) for tag in geospatial)

    def _are_alike(self, p: Concept, q: Concept) -> bool:
        method = self._method
        return q.visual and similarity(p.categories, q.categories, method) >= method.min_similarity

    def _partners(self, tags: list[str]) -> Iterator[tuple[str, Array, Array]]:
        """Each of these, the indexes of those with which it shares enough users, and how many."""
        numbers = {tag: number for number, tag in enumerate(tags)}
        count = min(1 + self.photos // _PHOTOS_A_PARTITION, _MOST_PARTITIONS)
        piles = [self.workspace.pile() for _ in range(count)]
        shape = (len(tags), len(tags))
        for rows in self if tags else ():
            theirs, ours = counting.numbered(rows, numbers)
            for first, second, users in counting.count_pairs(rows, theirs, theirs):
                pairs = scipy.sparse.coo_array((users, (ours[first], ours[second])), shape)
                pairs.has_canonical_format = True  # none repeats, so sorting them would be waste
                by_first = pairs.tocsr()
                for turn, pile in enumerate(piles):
                    pile.append(by_first[turn::count])
        for turn in range(count):
            if parts := [part.tocoo() for part in piles.pop(0)]:
                yield from self._rows_of(parts, range(turn, len(tags), count), tags)

    def _rows_of(
        self, parts: list["scipy.sparse.coo_array"], firsts: range, tags: list[str]
    ) -> Iterator[tuple[str, Array, Array]]:
        columns = zip(*((part.data, part.row, part.col) for part in parts), strict=True)
        amounts, *where = map(np.concatenate, columns)
        total = scipy.sparse.csr_array((amounts, tuple(where)), parts[0].shape)
        for row, first in enumerate(firsts):
            span = slice(total.indptr[row], total.indptr[row + 1])
            others, users = total.indices[span], total.data[span]
            kept = (users >= self._method.min_pair_users) & (others != first)
            yield tags[first], others[kept], users[kept]


def _places(positions: Iterable[tuple[str, Ints]], method: Method) -> Fields:
    return ((tag, {"places": find_places(rows, method)}) for tag, rows in positions)


def _fill(concepts: Concepts, found: Fields) -> None:
    for tag, fields in found:
        concepts[tag] = replace(concepts[tag], **fields)


def _verdicts(tags: list[str], counts: Array, method: Method) -> Iterator[tuple[str, Concept]]:
    for start in range(0, len(tags), _TAGS_A_VERDICT):
        categories, others = np.hsplit(counts[start : start + _TAGS_A_VERDICT], [CATEGORY_COUNT])
        for row, concept in judge_all(categories, others, method).items():
            yield tags[start + row], concept
