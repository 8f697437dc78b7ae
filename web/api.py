"""The HTTP API. Each answer comes from one whole version."""

import time
from collections.abc import AsyncIterator
from datetime import date
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request
from sse_starlette import EventSourceResponse

from ..concepts.descriptions import label_of
from ..concepts.steps.places import outline
from ..concepts.tags import normalize_tag
from ..concepts.time.bursts import NEAR_KM, select
from ..inference.categories import names_of
from . import models
from .errors import UNAVAILABLE
from .parameters import Current, Limit, MaybePosition, Month
from .view import View

router = APIRouter(prefix="/api")

Lat = Annotated[float, Query(ge=-90, le=90)]
Lon = Annotated[float, Query(ge=-180, le=180)]


@router.get("/status", response_model=models.Status)
async def status(view: Current, request: Request) -> Any:
    live, site = request.app.state.live, request.app.state.site
    return {
        "version": view.version.number,
        "published_at": view.version.published_at,
        "current_at": live.current_at,
        "redis": "ok" if live.reaches_redis else "unavailable",
        "stale": live.is_stale(time.time()),
        "streamed": bool(view.version.offsets),
        "photos": view.version.photos,
        "concepts": len(view.concepts),
        "edges": view.totals.edges,
        "tile_url": site.tile_url,
        "tile_credit": site.tile_credit,
        "pictures": request.app.state.gallery is not None,
        "roads": request.app.state.read_reports is not None,
    }


@router.get("/concepts", response_model=models.Listing)
def concepts(
    view: Current, limit: Limit = 100, offset: Annotated[int, Query(ge=0)] = 0, listed: bool = False
) -> Any:
    """All the concepts, those with the most users first. `listed` leaves out aliases and noise."""
    return _listing(view, view.listed if listed else view.by_users, offset, limit)


@router.get("/search", response_model=models.Listing)
def search(
    view: Current,
    q: Annotated[str, Query(max_length=512)],
    position: MaybePosition,
    limit: Limit = 20,
) -> Any:
    """The concepts that best match the text, despite typos, accents and extra words.

    An alias finds its leader. What is much used, or near the position, comes first.
    """
    return _listing(view, view.search.find(q, position), 0, limit)


@router.get("/concepts/{tag}", response_model=models.Concept)
def concept(view: Current, request: Request, tag: str) -> Any:
    """One concept, with its evidence. Any spelling of its tag will do."""
    found = view.concepts[tag := _known_tag(view, tag)]
    others = [found.same_as, *found.aliases, *found.within, *found.representatives]
    related = [other.tag for other in found.related]
    others += [*found.represents, *(one for one in related if view.concepts[one].is_listed)]
    named = (one for one in others if one and view.concepts[one].role != "noise")
    return msgspec.to_builtins(found) | {
        **view.named(tag),
        "labels": {one: label_of(one, view.concepts) for one in named},
        "version": view.version.number,
        "entropy": request.app.state.live.entropy(tag),
        "category_names": names_of(found.categories),
        "outlines": [outline(place).round(6).tolist() for place in found.places],
    }


@router.get("/concepts/{tag}/pictures", response_model=models.Pictures)
async def pictures(view: Current, request: Request, tag: str) -> Any:
    """A few typical photos of the concept, each from another user. None unless they are on."""
    tag, gallery = _known_tag(view, tag), request.app.state.gallery
    if gallery and not request.app.state.live.reaches_redis:  # a deletion could not be known of
        raise HTTPException(503, UNAVAILABLE)
    urls = await gallery.pictures(tag, view.concepts) if gallery else []
    return {"pictures": [{"url": url} for url in urls]}


@router.get("/near", response_model=models.Near)
def near(
    view: Current,
    lat: Lat,
    lon: Lon,
    month: Month,
    km: Annotated[float, Query(gt=0)] = 10,
    limit: Limit = 20,
) -> Any:
    """Concepts with a place centred within `km`, ranked by its users and its nearness.

    With a date or a month, what is in season comes earlier, and things that are not are left out.
    """
    nearby = [
        view.named(tag) | {"months": view.concepts[tag].months, "place": place, "distance_m": m}
        for tag, place, m in view.recognizer.near((lat, lon), km * 1000, month)[:limit]
    ]
    return {"version": view.version.number, "concepts": msgspec.to_builtins(nearby)}


@router.get("/bursts", response_model=models.Bursts)
def bursts(
    request: Request,
    position: MaybePosition,
    since: date | None = None,
    until: date | None = None,
    km: Annotated[float, Query(ge=0)] = NEAR_KM,
    limit: Limit = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Any:
    """What has happened, the strongest first: on any day of the span, and within `km`."""
    found = select(request.app.state.live.bursts, since, until, position, km)
    some = [msgspec.structs.asdict(one) | {"id": one.id} for one in found[offset : offset + limit]]
    return {"total": len(found), "bursts": some}


@router.get("/changes", response_class=EventSourceResponse)
def changes(request: Request) -> EventSourceResponse:
    """Server-sent events, each with `version`, `id`, `changes` and `bursts`.

    `changes` events list the concepts added, changed and retired, each with its reason, and the ids
    of such bursts. A `reset` event comes first, and again if any were missed: read what you need
    afresh.
    """

    async def events() -> AsyncIterator[dict[str, str]]:
        async for update in request.app.state.live.updates():
            version = update.snapshot.version
            data = {"version": version.number, "id": version.id}
            data |= {"changes": update.changes or [], "bursts": update.bursts}
            name = "reset" if update.changes is None else "changes"
            yield {"event": name, "data": msgspec.json.encode(data).decode()}

    return EventSourceResponse(events())


def _known_tag(view: View, text: str) -> str:
    tag = text if text in view.concepts else normalize_tag(text[:512])
    if tag not in view.concepts:
        raise HTTPException(404, "There is no such concept.")
    return tag


def _listing(view: View, tags: list[str], offset: int, limit: int) -> Any:
    some = [
        msgspec.structs.asdict(view.concepts[tag]) | view.named(tag)
        for tag in tags[offset : offset + limit]
    ]
    return {"version": view.version.number, "total": len(tags), "concepts": some}
