"""What the API answers. These give its OpenAPI description."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from ..concepts.graph import Role


class Place(BaseModel):
    lat: float
    lon: float
    covariance_m2: tuple[tuple[float, float], tuple[float, float]] = Field(
        description="Along (east, north)."
    )
    users: int


class Named(BaseModel):
    tag: str
    label: str
    description: str = Field(description="Its label, what it is and where it lies, as a phrase.")


class Summary(Named):
    role: Role
    same_as: str | None = Field(description="The leader among the spellings of one thing.")
    aliases: list[str]
    kind: str | None
    within: list[str] = Field(description="The names that contain it, the smallest first.")
    months: list[int] = Field(description="When it is in season. Empty if all year, or unknown.")
    users: int
    photos: int
    geospatial: bool
    visual: bool
    representatives: list[str]


class Listing(BaseModel):
    version: int
    total: int
    concepts: list[Summary]


class Related(BaseModel):
    tag: str
    users: int = Field(description="Users who put the two on one photo.")


class Concept(Summary):
    version: int
    area_users: list[int]
    locality: float
    classified: int
    uniformity: float
    entropy: float | None = Field(description="Of its image regions, in bits, if it is measured.")
    categories: list[int]
    category_names: list[str]
    similarities: list[float] = Field(description="To each representative.")
    represents: list[str]
    related: list[Related]
    evidence: dict[str, str] = Field(description="Why its label, role and so on are as they are.")
    labels: dict[str, str] = Field(description="Of the concepts that it names, if fit to show.")
    places: list[Place]
    outlines: list[list[tuple[float, float]]] = Field(
        description="Each place's ellipse at two standard deviations, as (lat, lon)."
    )


class Picture(BaseModel):
    url: str = Field(description="A small JPEG as a `data:` URL, which an `<img>` takes as it is.")


class Pictures(BaseModel):
    pictures: list[Picture]


class Nearby(Named):
    months: list[int]
    place: Place
    distance_m: float


class Near(BaseModel):
    version: int
    concepts: list[Nearby]


class Burst(BaseModel):
    id: str = Field(description="As in the change feed.")
    tags: list[str]
    start: date
    end: date
    lat: float
    lon: float
    km: int = Field(description="About nine in ten of its users were this near.")
    users: int
    score: float


class Bursts(BaseModel):
    total: int
    bursts: list[Burst]


class Answer(BaseModel):
    tag: str
    label: str
    probability: float | None = Field(description="That the owner would use it, in any spelling.")
    score: float
    visual: float | None
    location: float | None
    place: Place | None
    distance_m: float | None
    representative: str | None


class Recognition(BaseModel):
    version: int
    lat: float | None = Field(description="The position used: as given, or from EXIF.")
    lon: float | None
    month: int | None
    categories: list[int]
    category_names: list[str]
    signature: str | None = Field(description="Of a posted photo, for asking about it again.")
    here: list[str] = Field(description="The names at that spot, the most specific first.")
    description: str | None = Field(description="Those as a phrase.")
    concepts: list[Answer]


class Suggestion(BaseModel):
    tag: str
    score: float
    source: Literal["recognition", "landmark", "neighbours"]


class Suggestions(BaseModel):
    tags: list[Suggestion]
    new_landmark: bool = Field(description="It is like none of the known landmarks.")


class Status(BaseModel):
    version: int
    published_at: float
    current_at: float | None = Field(description="When it was last known to be up to date.")
    redis: Literal["ok", "unavailable"]
    stale: bool = Field(
        description="Redis cannot be read or has lost the graph, or the workers have stopped."
    )
    streamed: bool = Field(description="It follows a stream, and was not made from files alone.")
    photos: int
    concepts: int
    edges: int
    tile_url: str | None
    tile_credit: str | None
    pictures: bool = Field(description="Concepts have example pictures.")
    roads: bool = Field(description="Road reports are on.")
