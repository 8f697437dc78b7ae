"""Learning the recognition model from the tables, for the cost of what changed since last time."""

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np
from msgspec.structs import replace

from ..events import Photo
from ..graph import Concept
from ..grouping import ranges
from ..method import Thresholds
from ..tables import Tables
from .background import Background, Backgrounds
from .building import Known, build
from .calibration import calibrate, trials
from .evidence import FIRST_NON_WITNESS, gather
from .evidence_table import EvidenceTable
from .model import Model, columns_of

_MOST_PHOTOS_A_WITNESS = 10_000
"""One with more is not asked: choosing their few trials would hold up a round for seconds."""

ReadUsers = Callable[[Sequence[str]], Iterable[Sequence[Photo]]]
"""The live photos of each of these users, in their order. It need not be read to its end."""


def learn(
    photos: Sequence[tuple[str, Photo]], concepts: Mapping[str, Concept], method: Thresholds
) -> Model:
    """From all photos at once."""
    by_user: dict[str, list[Photo]] = {}
    for user, photo in photos:
        by_user.setdefault(user, []).append(photo)
    learner = Learner(Tables.of(photos), lambda users: map(by_user.__getitem__, users), method)
    *_, model = filter(None, learner.learn(concepts, set()))
    return model


class Learner:
    def __init__(self, tables: Tables, read_users: ReadUsers, method: Thresholds) -> None:
        self._tables = tables
        self._read_users = read_users
        self._method = method
        self._evidence = EvidenceTable(tables.allocate)
        self._rows: dict[tuple[str, ...], int] = {}
        """For the spellings of each thing. The next row is without the witnesses."""
        self._backgrounds = Backgrounds(tables)
        self._mark = b""

    def learn(
        self, concepts: Mapping[str, Concept], changed: set[str]
    ) -> Generator[Model | None, None, None]:
        """None for each pause, and at the end the model. `changed` is since the last call."""
        backgrounds = yield from self._backgrounds.now()
        yield from self._gather(concepts, changed, backgrounds[0].mark)
        unaware = yield from self._build(concepts, 1, backgrounds[1], self._method.min_users)
        yield None
        photos = trials(self._read_users(self._witnesses()))
        weights = yield from calibrate(unaware, columns_of(unaware, concepts), photos)
        del unaware
        model = yield from self._build(concepts, 0, backgrounds[0], 1)
        yield replace(model, weights=weights)

    def _gather(
        self, concepts: Mapping[str, Concept], changed: set[str], mark: bytes
    ) -> Iterator[None]:
        earlier = self._rows if mark == self._mark else {}
        self._rows, self._mark = {}, mark
        for tag, concept in concepts.items():
            if concept.is_listed:
                tags = (tag, *concept.aliases)
                if tags in earlier and changed.isdisjoint(tags):
                    self._rows[tags] = earlier.pop(tags)
                else:
                    self._rows[tags] = self._evidence.length
                    for evidence in (yield from gather(self._tables, tags, mark)):
                        self._evidence.add(evidence)
                    yield
        if self._evidence.length > 4 * len(self._rows):  # over half of it is out of date
            old, self._evidence = self._evidence, EvidenceTable(self._tables.allocate)
            rows = np.fromiter(self._rows.values(), np.int64)
            yield from self._evidence.copy(old, ranges(rows, np.full_like(rows, 2)))
            self._rows = {tags: 2 * number for number, tags in enumerate(self._rows)}

    def _build(
        self, concepts: Mapping[str, Concept], part: int, background: Background, least_users: int
    ) -> Generator[None, None, Model]:
        leaders = {tags[0]: row + part for tags, row in self._rows.items()}
        tags = sorted(leaders)
        rows = np.fromiter(map(leaders.__getitem__, tags), np.int64)
        kept = self._evidence.numbers(rows)[0] >= least_users
        known = Known(list(compress(tags, kept)), rows[kept], self._evidence)
        yield
        return (yield from build(concepts, known, background, self._tables.sets.names))

    def _witnesses(self) -> list[str]:
        users = list(self._tables.users)
        ranks = self._tables.ranks(np.arange(len(users)))
        is_readable = self._tables.sightings.photos_a_user.values <= _MOST_PHOTOS_A_WITNESS
        (witnesses,) = ((ranks < FIRST_NON_WITNESS) & is_readable).nonzero()
        ranked = zip(ranks[witnesses].tolist(), map(users.__getitem__, witnesses), strict=True)
        return [user for _, user in sorted(ranked)]
