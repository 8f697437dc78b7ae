"""Learning the recognition model from the tables, for the cost of what changed since last time."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from ..events import Photo
from ..graph import Concept
from ..method import Thresholds
from ..signatures import MARK_BYTES
from ..steps.cells import user_cells
from ..steps.looks import IsAsked
from ..tables import Tables, user_rank
from .building import Background, build
from .calibration import calibrate, trials
from .evidence import FIRST_NON_WITNESS, LEAST_USERS, Both, gather
from .grid import LEVELS, Counted, count, visits
from .model import Model, columns_of

_SIGNATURES_SAMPLED = 3000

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
        self._evidence: dict[tuple[str, ...], Both] = {}
        self._mark = b""

    def learn(
        self, concepts: Mapping[str, Concept], changed: set[str]
    ) -> Generator[Model | None, None, None]:
        """None for each pause, and at the end the model. `changed` is since the last call."""
        backgrounds = yield from self._backgrounds()
        mark, earlier = backgrounds[0].mark, self._evidence
        earlier = earlier if mark == self._mark else {}
        self._evidence, self._mark = {}, mark
        for tag, concept in concepts.items():
            if concept.is_listed:
                tags = (tag, *concept.aliases)
                if tags in earlier and changed.isdisjoint(tags):
                    self._evidence[tags] = earlier.pop(tags)
                else:
                    self._evidence[tags] = gather(self._tables, tags, mark)
                    yield None
        unaware = self._build(concepts, 1, backgrounds[1], self._method.min_users)
        yield None
        photos = trials(self._read_users(self._witnesses()))
        weights = yield from calibrate(unaware, columns_of(unaware, concepts), photos)
        yield replace(self._build(concepts, 0, backgrounds[0], 1), weights=weights)

    def _build(
        self, concepts: Mapping[str, Concept], part: int, background: Background, least_users: int
    ) -> Model:
        evidence = {tags[0]: both[part] for tags, both in self._evidence.items()}
        return build(
            concepts, {t: e for t, e in evidence.items() if e.users >= least_users}, background
        )

    def _witnesses(self) -> list[str]:
        ranked = sorted((user_rank(user), user) for user in self._tables.users)
        return [user for rank, user in ranked if rank < FIRST_NON_WITNESS]

    def _backgrounds(self) -> Generator[None, None, list[Background]]:
        """With everybody, and without the witnesses."""
        tables, least_ranks = self._tables, (0, FIRST_NON_WITNESS)
        rows, _ = tables.sightings.photos_with(None)
        cells = user_cells(rows)
        ranks, counted = tables.ranks(np.unique(rows[:, 0])), []
        for level in range(LEVELS):
            yield
            found = visits(cells, range(level, level + 1))
            theirs = tables.ranks(found.users)
            counted.append([count(found, theirs >= n, LEAST_USERS) for n in least_ranks])
        samples = [
            tables.looks.sample(_from_rank(tables, n), _SIGNATURES_SAMPLED) for n in least_ranks
        ]
        marks = Counter(row[:MARK_BYTES].tobytes() for row in samples[0])
        mark = max(marks, key=marks.__getitem__, default=b"")
        return [
            Background(
                int((ranks >= least_ranks[part]).sum()),
                Counted(
                    *map(np.concatenate, zip(*(level[part] for level in counted), strict=True))
                ),
                mark,
                sample[np.array([row[:MARK_BYTES].tobytes() == mark for row in sample], bool)],
            )
            for part, sample in enumerate(samples)
        ]


def _from_rank(tables: Tables, least: int) -> IsAsked:
    return lambda users: tables.ranks(users) >= least
