"""One version of a graph, whether it was built here or read from a store."""

import datetime
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from os import PathLike
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import asdict

from ..cli.output import plural
from ..concepts import graph
from ..concepts.descriptions import describe
from ..concepts.errors import PlacegraphError
from ..concepts.method import Thresholds
from ..concepts.recognition.model import Model
from ..concepts.recognition.recognizer import Recognizer
from ..concepts.search import Search
from ..concepts.tags import normalize_tag
from ..concepts.time.bursts import NEAR_KM, Burst, select
from . import frames
from .answers import Concept, Recognition, UnknownTag
from .asking import date_of, position_of, question_of
from .display import as_html
from .frames import Relation
from .keywords import errors_with_keywords
from .report import Report

if TYPE_CHECKING:
    from networkx import DiGraph
    from pandas import DataFrame

_SUGGESTIONS, _NAMES_SHOWN = 3, 5


class Source(Protocol):
    def bursts(self) -> list[Burst]: ...
    def recognition_model(self) -> Model: ...


class Graph(Mapping[str, Concept]):
    """Concepts by their tags, the most used first. `build` and `connect` make one.

    A tag may be written as a person would: graph["Dark Hollow Falls"]. The tables have one entry
    for each thing, and no noise, unless they are given listed=False.
    """

    def __init__(
        self,
        concepts: Mapping[str, graph.Concept],
        source: Source,
        method: Thresholds,
        photos: int,
        model: str | None,
        version: int | None = None,
        report: Report | None = None,
    ) -> None:
        self.photos, self.method = photos, method
        self.model = model
        """The one that classified its images."""
        self.version = version
        """Its number, if it was read from a store."""
        self._source, self._report = source, report
        self._concepts = {
            tag: Concept(**asdict(concepts[tag]), tag=tag, description=describe(tag, concepts))
            for tag in sorted(concepts, key=lambda tag: (-concepts[tag].users, tag))
        }

    @property
    def report(self) -> Report:
        """What became of the rows."""
        if self._report is None:
            raise AttributeError("Only a graph from `build` has a report.")
        return self._report

    def __getitem__(self, text: str) -> Concept:
        if tag := self._tag_of(text):
            return self._concepts[tag]
        raise UnknownTag(text, self._search.find(str(text))[:_SUGGESTIONS])

    def __contains__(self, text: object) -> bool:
        return bool(self._tag_of(text))

    def __iter__(self) -> Iterator[str]:
        return iter(self._concepts)

    def __len__(self) -> int:
        return len(self._concepts)

    def search(
        self, text: str, *, lat: float | None = None, lon: float | None = None, limit: int = 10
    ) -> list[Concept]:
        """Despite typos and extra words. The much used come first, and those near a position."""
        return [
            self[tag] for tag in self._search.find(text, position_of(lat, lon))[: _checked(limit)]
        ]

    def recognize(
        self,
        photo: str | PathLike[str] | bytes | None = None,
        *,
        lat: float | None = None,
        lon: float | None = None,
        categories: Iterable[int] = (),
        tags: Iterable[str] = (),
        date: datetime.date | str | None = None,
        model: str | None = None,
        limit: int = 10,
    ) -> Recognition:
        """Say where a photo is, and what it would be tagged, from any of these.

        `photo` is a path, a URL or the bytes. It is classified by the graph's own model, or else by
        `model`, and its EXIF stands in for a missing position or date.
        """
        question = question_of(lat, lon, categories, tags, self.method.top_categories)
        question = question._replace(month=day.month if (day := date_of(date)) else None)
        if photo is not None:
            if not isinstance(photo, str | PathLike | bytes):
                raise TypeError("The photo is a path, a URL or bytes. A position is lat= and lon=.")
            from .images import classifier  # most graphs do without, and it is slow to import

            with errors_with_keywords():
                chosen = classifier(model, self.model, self.method.top_categories)
                question = chosen.with_photo(question, photo)
        found = self._recognizer.recognize(question, limit=_checked(limit))
        description = self[found.here[0]].description if found.here else None
        return Recognition(found.here, found.concepts, description)

    def concepts(self, *, listed: bool = True) -> "DataFrame":
        """A row for each concept, with the position of its most used place."""
        return frames.concepts(self._some(listed).values())

    def places(self, *, listed: bool = True) -> "DataFrame":
        """A row for each place, the most used first. A concept may have several."""
        return frames.places(self._some(listed).values())

    def edges(self, relation: Relation = "representative", *, listed: bool = True) -> "DataFrame":
        """From each concept to those that it looks like, lies within, or is tagged with."""
        return frames.edges(self._some(listed), relation)

    def bursts(
        self,
        *,
        since: datetime.date | str | None = None,
        until: datetime.date | str | None = None,
        lat: float | None = None,
        lon: float | None = None,
        km: float | None = None,
    ) -> "DataFrame":
        """What has happened where, the strongest first. `km` from a position is 25 by default."""
        if (position := position_of(lat, lon)) is None and km is not None:
            raise PlacegraphError("km= needs lat= and lon=.")
        days = date_of(since), date_of(until)
        return frames.bursts(select(self._bursts, *days, position, NEAR_KM if km is None else km))

    def to_networkx(
        self, relation: Relation = "representative", *, listed: bool = True
    ) -> "DiGraph[str]":
        """The concepts, with the `edges` of that relation."""
        return frames.network(self._some(listed), relation)

    def __repr__(self) -> str:
        return f"<Graph: {self._summary()}>"

    def _repr_html_(self) -> str:
        names = (one for one in self._some(True).values() if one.role == "name")
        rows = [(one.tag, one.description, f"{one.users:,}") for one in islice(names, _NAMES_SHOWN)]
        return as_html(self._summary(), rows, ("most used names", "", "users"))

    def _summary(self) -> str:
        version = f", version {self.version}" * (self.version is not None)
        return f"{plural(len(self), 'concept')} from {plural(self.photos, 'photo')}{version}"

    def _tag_of(self, text: object) -> str | None:
        """A tag as published comes first, since normalising it again could change it."""
        spellings = (text, normalize_tag(text)) if isinstance(text, str) else ()
        return next((tag for tag in spellings if tag in self._concepts), None)

    def _some(self, listed: bool) -> dict[str, Concept]:
        return {tag: one for tag, one in self._concepts.items() if one.is_listed or not listed}

    @cached_property
    def _search(self) -> Search:
        return Search(self._concepts)

    @cached_property
    def _bursts(self) -> list[Burst]:
        return self._source.bursts()

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self._concepts, self.method, self._source.recognition_model())


def _checked(limit: int) -> int:
    if limit < 1:
        raise PlacegraphError("limit= must be 1 or more.")
    return limit
