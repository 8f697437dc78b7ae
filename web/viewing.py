"""The routes that feed the map page. They change with it, so they are no part of the API."""

from collections.abc import Collection
from datetime import date, timedelta
from typing import Annotated, Any

import msgspec
import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from ..concepts.atlas import Mark
from ..concepts.descriptions import containers_of, label_of
from ..concepts.steps.areas import area_bounds
from ..concepts.time.bursts import Burst, select
from ..concepts.window import Window
from .parameters import Current, MaybeMonth
from .view import View

_LABELS, _NAMES, _THINGS, _BURSTS, _CROWDS, _INSIDE = 120, 30, 14, 20, 400, 60
_REGIONS = 8

router = APIRouter(prefix="/api/view", include_in_schema=False)

_Lat = Annotated[float, Query(ge=-90, le=90)]
_Lon = Annotated[float, Query(ge=-10_000, le=10_000)]


async def _window(
    south: _Lat, west: _Lon, north: _Lat, east: _Lon, zoom: Annotated[float, Query(ge=0, le=24)]
) -> Window:
    if south > north or west > east:
        raise HTTPException(422, "Give a south below the north, and a west below the east.")
    return Window(south, west, north, east, zoom)


InWindow = Annotated[Window, Depends(_window)]


@router.get("/window")
def in_window(
    view: Current,
    request: Request,
    window: InWindow,
    month: MaybeMonth = None,
    since: date | None = None,
    until: date | None = None,
) -> Response:
    """Its size is bounded, however large the graph."""
    atlas, around = view.atlas, view.atlas.around(window)
    months = {month} if month else _months(since, until) if since and until else set()
    bursts = select(request.app.state.live.bursts, since, until, None, 0)
    answer = {
        "labels": [_mark(view, mark) for mark in atlas.labels(window, months, _LABELS)],
        "names": [_row(view, mark) for mark in atlas.names(window, _NAMES)],
        "regions": [view.named(mark.tag) for mark in atlas.names(window, _REGIONS, backdrops=True)],
        "happenings": [_row(view, mark) for mark in atlas.happenings(window, months, _NAMES)],
        "things": [_entry(view, tag) for tag in atlas.things(window, months, _THINGS)],
        "around": [_entry(view, around), *_containers(view, around)] if around else [],
        "crowds": [mark[1:] for mark in atlas.crowds(window, _CROWDS)],
        "bursts": [_burst(view, one) for one in _bursts_in(bursts, window, month)],
        "newest": [_entry(view, tag) for tag in view.newest],
    }
    return Response(msgspec.json.encode(answer), media_type="application/json")


@router.get("/extent")
def extent(view: Current) -> Any:
    return {"bounds": view.atlas.extent()}


@router.get("/nesting")
def nesting(view: Current, tag: str) -> Any:
    return {
        "around": _containers(view, tag) if tag in view.concepts else [],
        "inside": [_entry(view, one) for one in view.inside.get(tag, [])[:_INSIDE]],
    }


@router.get("/areas")
def areas(view: Current) -> Any:
    return area_bounds(view.version.cuts)


@router.get("/burst")
def burst(view: Current, request: Request, id: str) -> Any:
    found = next((one for one in request.app.state.live.bursts if one.id == id), None)
    if found is None:
        raise HTTPException(404, "There is no such burst.")
    leaders = dict.fromkeys(filter(None, (_leader(view, tag) for tag in found.tags)))
    concepts = [_entry(view, tag) for tag in leaders]
    return _burst(view, found) | {"tags": found.tags, "concepts": concepts, "score": found.score}


def _months(since: date, until: date) -> Collection[int]:
    days = range(min((until - since).days + 1, 366))
    return {(since + timedelta(day)).month for day in days}


def _bursts_in(bursts: list[Burst], window: Window, month: int | None) -> list[Burst]:
    """A burst is in view if its middle is, or if the window is inside it."""
    lat, lon = np.array([(one.lat, one.lon) for one in bursts]).reshape(-1, 2).T
    held = [
        one
        for one, is_held in zip(bursts, window.holds(lat, lon).tolist(), strict=True)
        if (is_held or (one.km > window.km / 2 and not one.km_from(window.centre)))
        and (not month or month in _months(one.start, one.end))
    ]
    return sorted(held[:_BURSTS], key=lambda one: -one.users)


def _containers(view: View, tag: str) -> list[dict[str, str]]:
    return [{"tag": one, "label": text} for one, text in containers_of(tag, view.concepts).items()]


def _leader(view: View, tag: str) -> str | None:
    concept = view.concepts.get(tag)
    return None if concept is None or concept.role == "noise" else concept.same_as or tag


def _burst(view: View, burst: Burst) -> dict[str, Any]:
    first = burst.tags[0]
    label = label_of(first, view.concepts) if first in view.concepts else first
    fields = ("id", "start", "end", "lat", "lon", "km", "users")
    return {"label": label} | {field: getattr(burst, field) for field in fields}


def _entry(view: View, tag: str) -> dict[str, Any]:
    one = view.concepts[tag]
    fields = {"role": one.role, "kind": one.kind, "users": one.users, "months": one.months}
    return view.named(tag) | fields


def _row(view: View, mark: Mark) -> dict[str, Any]:
    """With its users in the window, by which it is ordered."""
    within = view.concepts[mark.tag].within
    return _entry(view, mark.tag) | {"users": mark.users, "within": within[:1]}


def _mark(view: View, mark: Mark) -> dict[str, Any]:
    one = view.concepts[mark.tag]
    label = label_of(mark.tag, view.concepts)
    return mark._asdict() | {"label": label, "role": one.role, "kind": one.kind}
