"""A live graph of what can be seen where, from geotagged photos.

    graph = placegraph.build("uploads.csv")  # or a DataFrame, or placegraph.connect()
    graph["Dark Hollow Falls"].description
    graph.places()

docs/python.md has the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Concept",
    "Graph",
    "Outage",
    "PlacegraphError",
    "Recognition",
    "Report",
    "RowsWarning",
    "UnknownTag",
    "build",
    "connect",
]

if TYPE_CHECKING:
    from .api import (
        Concept,
        Graph,
        Outage,
        PlacegraphError,
        Recognition,
        Report,
        RowsWarning,
        UnknownTag,
        build,
        connect,
    )
else:
    # Every command and Triton's model import this package, and need none of these.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".api", __name__), name)

    def __dir__() -> list[str]:
        return __all__
