"""The graph that is published in a store."""

from os import PathLike
from typing import TYPE_CHECKING

from ..concepts.errors import PlacegraphError
from ..concepts.recognition.model import Model
from ..concepts.time.bursts import Burst
from .graph import Graph
from .keywords import errors_with_keywords

if TYPE_CHECKING:
    from ..state.reader import GraphReader


def connect(
    url: str | None = None,
    *,
    data_dir: str | PathLike[str] | None = None,
    prefix: str | None = None,
) -> Graph:
    """The newest version of a live graph, copied into memory. Call it again for a newer one.

    With no `url` of a Redis, the store is the one that a command would find: by the PLACEGRAPH_*
    variables, then a running `placegraph up`, then the embedded store in `data_dir`.
    """
    from ..cli.settings import found_settings  # `build` starts faster without Redis's client
    from ..cli.stores import published

    with errors_with_keywords():
        settings = found_settings(redis_url=url, data_dir=data_dir, prefix=prefix)
        with published(settings) as (snapshot, reader):
            copy, version = _Copy(reader), snapshot.version
    return Graph(
        snapshot.concepts, copy, version.method, version.photos, version.model, version.number
    )


class _Copy:
    """All is read at once, since the embedded Redis stops again."""

    def __init__(self, reader: "GraphReader") -> None:
        self._bursts = reader.bursts()
        self._model: Model | str
        try:
            self._model = reader.recognition_model()
        except PlacegraphError as error:  # the rest of an earlier release's graph is of use
            self._model = str(error)

    def bursts(self) -> list[Burst]:
        return self._bursts

    def recognition_model(self) -> Model:
        if isinstance(self._model, str):
            raise PlacegraphError(self._model)
        return self._model
