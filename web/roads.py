"""The route that gives road reports."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from ..concepts.globe import distance_between
from .errors import Refusal
from .parameters import MaybePosition

ReadReports = Callable[[], dict[str, Any]]
"""Gives all that are current, as GeoJSON."""

router = APIRouter(prefix="/api")


class Point(BaseModel):
    type: Literal["Point"]
    coordinates: tuple[float, float] = Field(description="Lon and lat of the photo's 100 m cell.")


class RoadReport(BaseModel):
    status: Literal["passable", "not passable", "unsure"]
    passable: bool = Field(description="The best guess, also if it is unsure.")
    probability: float = Field(description="That the guess is right.")
    reason: str
    time: datetime
    expires: datetime


class RoadFeature(BaseModel):
    type: Literal["Feature"]
    geometry: Point
    properties: RoadReport


class RoadReports(BaseModel):
    type: Literal["FeatureCollection"]
    notice: str
    features: list[RoadFeature]


class GeoJson(JSONResponse):
    media_type = "application/geo+json"


@router.get("/roads", response_model=RoadReports, response_class=GeoJson)
def roads(request: Request, position: MaybePosition, km: Annotated[float, Query(gt=0)] = 25) -> Any:
    """Current reports on roads in floods, the latest first: all, or those within `km`.

    Each is a machine's guess from one upload, and no safety advice.
    """
    read: ReadReports | None = request.app.state.read_reports
    if read is None:
        raise Refusal(404, "off", "Road reports are off. Start `serve` with --roads.")
    reports = read()
    if position:
        reports["features"] = [
            one
            for one in reports["features"]
            if distance_between(position, one["geometry"]["coordinates"][::-1]) <= km * 1000
        ]
    return reports
