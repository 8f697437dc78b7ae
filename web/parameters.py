"""What several routes take. A dependency that is not async would cost each request a thread."""

import datetime
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request

from ..concepts.globe import Position
from .errors import UNAVAILABLE, Refusal
from .live import LiveGraph
from .view import View

Limit = Annotated[int, Query(ge=1, le=10_000)]
MaybeLat = Annotated[float | None, Query(ge=-90, le=90)]
MaybeLon = Annotated[float | None, Query(ge=-180, le=180)]
MaybeDate = Annotated[datetime.date | None, Query(description="Favour what is in season then.")]
MaybeMonth = Annotated[int | None, Query(ge=1, le=12, description="In place of a date.")]


async def current_view(request: Request) -> View:
    live: LiveGraph = request.app.state.live
    if live.view is None and live.problem:
        raise HTTPException(503, UNAVAILABLE)
    if live.view is None:
        raise Refusal(503, "no_graph", "Nothing is published yet.")
    return live.view


async def position_of(lat: MaybeLat = None, lon: MaybeLon = None) -> Position | None:
    if (lat is None) != (lon is None):
        raise HTTPException(422, "Give both lat and lon, or neither.")
    return None if lat is None or lon is None else (lat, lon)


async def month_of(date: MaybeDate = None, month: MaybeMonth = None) -> int | None:
    if date and month:
        raise HTTPException(422, "Give a date or a month, not both.")
    return date.month if date else month


Month = Annotated[int | None, Depends(month_of)]
Current = Annotated[View, Depends(current_view)]
MaybePosition = Annotated[Position | None, Depends(position_of)]
