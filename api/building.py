"""A graph from rows, in memory and with no server."""

import gc
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from os import PathLike
from typing import Any, Literal, Protocol

import msgspec

from ..concepts.blocklist import Blocklist, normalize_pattern
from ..concepts.bulk.chunks import Chunks
from ..concepts.bulk.counting import median_cuts
from ..concepts.bulk.graph import BulkGraph, Concepts
from ..concepts.bulk.workspace import Workspace
from ..concepts.errors import PlacegraphError
from ..concepts.events import Photo, Upload, pseudonym
from ..concepts.method import Method, make_method
from ..concepts.recognition.model import Model
from ..concepts.time.bursts import Burst, strongest_first
from ..events.mapping.columns import NAMES
from ..events.parsing import InvalidEvent, parse_time
from ..files.row import Reading
from ..refresh.bursts import Bursts
from .graph import Graph
from .helper import Helped
from .keywords import errors_with_keywords
from .records import to_json
from .report import Report, RowsWarning
from .uploads import read_uploads


class Table(Protocol):
    """A DataFrame of pandas or polars, or a Table of pyarrow."""

    @property
    def columns(self) -> Any: ...


Path = str | PathLike[str]


def build(
    source: Table | Path | Iterable[Path] | Iterable[Mapping[str, Any]],
    *,
    columns: Mapping[str, str] | None = None,
    tag_separator: str | None = None,
    user: str | None = None,
    encoding: str | None = None,
    repeats: Literal["join", "replace"] | None = None,
    as_of: str | datetime | None = None,
    model: str | None = None,
    block: Iterable[str] = (),
    **thresholds: float | str,
) -> Graph:
    """The graph that `placegraph ingest` would publish, from a table, files or dicts.

    The keywords are the flags of `ingest`. `columns` gives a field its column or path, as in
    {"user": "owner.name"}. Images are fetched and classified only if a `model` is named. `block`
    has tags to leave out, and `thresholds` the method's settings, such as min_users=3.

    Rows that are left out raise one RowsWarning, and `graph.report` has them.
    """
    method, blocked, report = _method(thresholds), _blocklist(block), Report()
    reading = _reading(columns or {}, user, encoding, tag_separator, repeats)
    micros = _micros(as_of)
    # Without images, this work makes millions of objects and no cycles to look for.
    pause = nullcontext() if model else _no_garbage_collection()
    with errors_with_keywords(), closing(Helped()) as workspace, pause:
        uploads = read_uploads(source, reading, method, micros, report, workspace.start)
        if len(report.rejected) == report.rows > 0:
            raise PlacegraphError(f"No row is valid. The first is {report.rejected[0]}")
        photos, model = _photos(uploads, method, model, report)
        chunks, report.photos = _chunks(uploads, photos, workspace), len(photos)
        del uploads, photos
        built = _Built(chunks, method, blocked, workspace)
    if report.has_losses:
        warnings.warn(f"{report}\nSee the graph's `report`.", RowsWarning, stacklevel=2)
    return Graph(built.concepts, built, method, report.photos, model, report=report)


class _Built:
    """Bursts and the recognition model are worked out only if they are asked for."""

    def __init__(
        self, chunks: Chunks, method: Method, blocked: Blocklist, workspace: Workspace
    ) -> None:
        self._graph, self._blocked = BulkGraph([chunks], method, workspace), blocked
        cuts = median_cuts(self._graph, method.splits)
        self.concepts: Concepts = self._graph.concepts(cuts, blocked)

    def bursts(self) -> list[Burst]:
        bursts = Bursts(self._graph.tables, self._graph.workspace.tidy)
        bursts.update(self._blocked, math.inf)
        return strongest_first(bursts.by_id.values())

    def recognition_model(self) -> Model:
        return self._graph.model(self.concepts)


def _chunks(uploads: list[Upload], photos: list[Photo], workspace: Workspace) -> Chunks:
    chunks = Chunks(workspace)
    owned = zip((upload.user for upload in uploads), photos, strict=True)
    for user, theirs in groupby(owned, itemgetter(0)):
        chunks.add(pseudonym(user), [photo for _, photo in theirs])
    return chunks


def _photos(
    uploads: list[Upload], method: Method, model: str | None, report: Report
) -> tuple[list[Photo], str | None]:
    if model:
        from .images import classifier  # most graphs do without, and it is slow to import

        chosen = classifier(model, None, method.top_categories)
        return chosen.photos_of(uploads, report), chosen.model
    unseen = sum(1 for one in uploads if one.image and one.photo and not one.photo.categories)
    report.notes += Counter({"Images that were not looked at, since no model= is named": unseen})
    return [upload.photo for upload in uploads if upload.photo], None


def _reading(
    columns: Mapping[str, str],
    user: str | None,
    encoding: str | None,
    separator: str | None,
    repeats: Literal["join", "replace"] | None,
) -> Reading:
    if unknown := [field for field in columns if field not in NAMES]:
        raise PlacegraphError(
            f'columns= takes {{"FIELD": "NAME"}}, and {unknown[0]!r} is no field. '
            f"They are {', '.join(NAMES)}."
        )
    if repeats not in (None, "join", "replace"):
        raise PlacegraphError(f'repeats= takes "join" or "replace", not {repeats!r}.')
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise PlacegraphError(f"The encoding {encoding!r} is unknown. Try cp1252.") from None
    named = {field: str(name) for field, name in columns.items()}
    return Reading(named, user, encoding, separator or None, repeats)


def _method(thresholds: Mapping[str, Any]) -> Method:
    for name in thresholds.keys() - Method.__struct_fields__:
        raise TypeError(
            f"build() has no keyword {name!r}. "
            f"The method's settings are {', '.join(Method.__struct_fields__)}."
        )
    return make_method(msgspec.json.decode(to_json(thresholds)))  # numpy's numbers will do


def _blocklist(block: Iterable[str]) -> Blocklist:
    entries = {
        text: normalize_pattern(text) for text in ([block] if isinstance(block, str) else block)
    }
    for text, entry in entries.items():
        if not entry:
            raise PlacegraphError(f"block= has {text!r}, which is not a tag or a pattern.")
    return Blocklist(entries.values())


def _micros(as_of: str | datetime | None) -> int | None:
    try:
        return parse_time(str(as_of)) if as_of else None
    except InvalidEvent as error:
        raise PlacegraphError(f"as_of: {error}") from None


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
