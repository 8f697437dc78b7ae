"""From settings to the parts that report on roads. Without --roads, none of them is imported."""

import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ..concepts.errors import PlacegraphError
from ..concepts.tags import normalize_tag
from ..monitor.outages import OutageWaiter
from ..state.connection import Connection
from ..streams.images.stage import ImageStage
from .extras import extra
from .settings import Settings

if TYPE_CHECKING:
    from ..roads.reporter import Reporter


def check_roads(settings: Settings) -> None:
    """Before anything is started or changed."""
    if settings.flood_tag and not settings.roads:
        raise PlacegraphError("--flood-tag does nothing without --roads.")
    for text in settings.flood_tag:
        if not normalize_tag(text):
            raise PlacegraphError(f"--flood-tag {text!r} is no tag: it needs a letter or number.")
    if settings.roads:
        require_the_extra()


def require_the_extra() -> None:
    with extra("roads"):
        for name in ("PIL", "sklearn", "torch", "transformers", "sentencepiece", "timm"):
            if find_spec(name) is None:  # transformers would import some only in a flood
                raise ModuleNotFoundError(name=name)


def attach_reporter(
    settings: Settings, images: ImageStage, waiter: OutageWaiter, threads: int | None = None
) -> "Reporter | None":
    if not settings.roads:
        return None
    from ..roads.photos.networks import Networks
    from ..roads.reporter import Reporter
    from ..roads.scope import Scope

    scope = Scope(
        frozenset(map(normalize_tag, settings.flood_tag)), round(settings.roads_hours * 3600)
    )
    return Reporter(images, waiter, Networks(threads), scope)


def report_reader(connection: Connection, prefix: str) -> Callable[[], dict[str, Any]]:
    from ..roads.reports import Reports, as_geojson

    reports = Reports(connection, prefix)
    return lambda: as_geojson(reports.current(time.time()))
