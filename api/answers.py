"""What a graph answers with."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..cli.output import plural, table_lines
from ..cli.showing import answer_rows, meaning_rows, place_rows
from ..concepts import graph
from ..concepts.errors import PlacegraphError
from ..concepts.recognition import recognizer
from . import frames
from .display import as_html

if TYPE_CHECKING:
    from pandas import DataFrame


class Concept(graph.Concept, frozen=True, kw_only=True):
    """All that is published of a tag. docs/reading.md lists the fields."""

    tag: str
    description: str
    """As "Dark Hollow Falls, a waterfall in Shenandoah National Park, Virginia"."""

    def __repr__(self) -> str:
        return f"<Concept {self.tag!r}: {self.description} ({plural(self.users, 'user')})>"

    def _repr_html_(self) -> str:
        use = f"{plural(self.users, 'user')}, {plural(self.photos, 'photo')}"
        rows = [("Tag", f"{self.tag}: {use}"), *meaning_rows(self), *place_rows(self)]
        return as_html(self.description, rows)


class Recognition(recognizer.Recognition, frozen=True):
    """`here` has the names at that spot, the most specific first. `concepts` has the best first."""

    description: str | None
    """Of the first of `here`."""

    def to_pandas(self) -> "DataFrame":
        return frames.answers(self.concepts)

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *table_lines(answer_rows(self.concepts))])

    def _repr_html_(self) -> str:
        header, *rows = answer_rows(self.concepts) or [()]
        return as_html(self._heading(), rows, header)

    def _heading(self) -> str:
        if self.description:
            return f"Here: {self.description}"
        return "No name is known here." if self.concepts else "No concept matches."


class UnknownTag(PlacegraphError, KeyError):
    def __init__(self, text: str, suggestions: Sequence[str] = ()) -> None:
        super().__init__(text, list(suggestions))
        self.suggestions = list(suggestions)
        """Tags that are like it, the best first."""

    def __str__(self) -> str:
        remedy = "It may have too few users, or be neither local nor visual."
        if self.suggestions:
            remedy = f"Did you mean {' or '.join(map(repr, self.suggestions))}?"
        return f"{self.args[0]!r} is no concept of this graph. {remedy}"
