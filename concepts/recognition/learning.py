"""Learning the recognition model from the tables, for the cost of what changed since last time."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from ..events import Photo
from ..graph import Concept
from ..method import Thresholds
from ..tables import Tables
from .background import Background, Backgrounds
from .building import build
from .calibration import calibrate, trials
from .evidence import FIRST_NON_WITNESS, Both, gather
from .model import Model, columns_of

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
        self._backgrounds = Backgrounds(tables)
        self._mark = b""

    def learn(
        self, concepts: Mapping[str, Concept], changed: set[str]
    ) -> Generator[Model | None, None, None]:
        """None for each pause, and at the end the model. `changed` is since the last call."""
        backgrounds = yield from self._backgrounds.now()
        mark, earlier = backgrounds[0].mark, self._evidence
        earlier = earlier if mark == self._mark else {}
        self._evidence, self._mark = {}, mark
        for tag, concept in concepts.items():
            if concept.is_listed:
                tags = (tag, *concept.aliases)
                if tags in earlier and changed.isdisjoint(tags):
                    self._evidence[tags] = earlier.pop(tags)
                else:
                    self._evidence[tags] = yield from gather(self._tables, tags, mark)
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
        users = list(self._tables.users)
        ranks = self._tables.ranks(np.arange(len(users)))
        (witnesses,) = (ranks < FIRST_NON_WITNESS).nonzero()
        ranked = zip(ranks[witnesses].tolist(), map(users.__getitem__, witnesses), strict=True)
        return [user for _, user in sorted(ranked)]
