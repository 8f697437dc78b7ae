"""Many photos as columns: how they are counted, logged and loaded."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from .events import Photo

Column = NDArray[np.int32]


class Counted(Protocol):
    """A `Photo`, or a stored record, whose tags are joined with spaces."""

    @property
    def tags(self) -> str | tuple[str, ...]: ...


class PhotoRows(NamedTuple):
    """A row for each photo that is gained or lost. Lists lie end to end, between their bounds."""

    users: list[str]
    tags: list[str]
    spellings: list[str]
    """For each tag set. Two sets may have the same tags, typed in other ways."""
    signatures: list[bytes]
    """For each row. Empty where it has none."""
    set_bounds: Column
    set_tags: Column
    """Indexes into `tags`, in the order of their names."""
    category_bounds: Column
    categories: Column
    user: Column
    tag_set: Column
    lat: Column
    lon: Column
    day: Column
    sign: Column
    """1 if the row's categories and signature are gained, or -1."""
    photos: Column
    """The same for the photo itself, or 0 if it stays and has only been classified."""

    @classmethod
    def of(
        cls, users: Sequence[str], photos: Sequence[Counted], signs: Sequence[int] | None = None
    ) -> Self:
        """The three are columns. Without signs, all are gained."""
        owners, sets, tags = _numbering(), _numbering(), _numbering()
        user = _column(map(owners.__getitem__, users))
        tag_set = _column(map(sets.__getitem__, map(attrgetter("tags", "spellings"), photos)))
        names = [one.split(" ") if isinstance(one, str) else one for one, _ in sets]
        set_tags = _column(map(tags.__getitem__, chain.from_iterable(names)))
        categories = list(map(attrgetter("categories"), photos))
        lat, lon, day = (_column(map(attrgetter(name), photos)) for name in ("lat", "lon", "day"))
        sign = np.ones(len(photos), np.int32) if signs is None else _column(signs)
        return cls(
            list(owners),
            list(tags),
            [spellings for _, spellings in sets],
            list(map(attrgetter("signature"), photos)),
            *(_bounds(names), set_tags),
            *(_bounds(categories), _column(chain.from_iterable(categories))),
            *(user, tag_set, lat, lon, day, sign, sign),
        )

    def photo(self, row: int) -> Photo:
        tag_set = int(self.tag_set[row])
        tags = self.set_tags[self.set_bounds[tag_set] : self.set_bounds[tag_set + 1]]
        categories = self.categories[self.category_bounds[row] : self.category_bounds[row + 1]]
        return Photo(
            int(self.lat[row]),
            int(self.lon[row]),
            tuple(map(self.tags.__getitem__, tags.tolist())),
            tuple(categories.tolist()),
            self.spellings[tag_set],
            self.signatures[row],
            int(self.day[row]),
        )


def _numbering() -> dict[Any, int]:
    return defaultdict(count().__next__)


def _column(numbers: Any) -> Column:
    return np.fromiter(numbers, np.int32)


def _bounds(lists: Sequence[Sequence[object]]) -> Column:
    return _column(chain([0], map(len, lists))).cumsum(dtype=np.int32)
