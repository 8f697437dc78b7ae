"""Every number in the method, with its default and its meaning."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from .errors import PlacegraphError

CATEGORY_COUNT = 1000
"""Categories are ImageNet-1k class indexes."""


class Thresholds(Struct, frozen=True, kw_only=True):
    top_categories: Annotated[
        int, Meta(ge=1, le=100, description="Categories kept for a photo and a concept (M).")
    ] = 10
    splits: Annotated[
        int, Meta(ge=1, le=8, description="Times the photos are halved, giving 2^splits areas.")
    ] = 4
    min_users: Annotated[
        int, Meta(ge=1, description="Distinct users a tag needs to be a concept.")
    ] = 5
    peak_users: Annotated[
        int, Meta(ge=1, description="Users a geospatial tag needs in its busiest area (theta).")
    ] = 5
    peak_areas: Annotated[
        int, Meta(ge=1, description="Areas over which a tag with that peak may spread (lambda).")
    ] = 5
    min_place_users: Annotated[int, Meta(ge=1, description="Distinct users a place needs.")] = 3
    min_place_metres: Annotated[
        int, Meta(ge=1, le=100_000, description="Least standard deviation of a place, in metres.")
    ] = 50
    min_uniformity: Annotated[
        float, Meta(gt=0, le=1, description="Share of a visual tag's photos in its top category.")
    ] = 0.5
    min_classified: Annotated[
        int, Meta(ge=1, description="Classified photos a visual tag needs.")
    ] = 5
    min_similarity: Annotated[
        float, Meta(gt=0, le=1, description="Share of features that similar concepts both have.")
    ] = 0.5
    min_pair_users: Annotated[
        int, Meta(ge=1, description="Users who must put a concept and its parent on one photo.")
    ] = 2

    @property
    def areas(self) -> int:
        return 1 << self.splits


Edges = Literal["things", "paper"]


class Method(Thresholds, frozen=True, kw_only=True, forbid_unknown_fields=True):
    edges: Annotated[
        Edges, Meta(description="Representatives are general things, or follow the paper's rule.")
    ] = "things"
    retention_days: Annotated[
        int, Meta(ge=0, le=36_500, description="Delete photos older than this. 0 keeps them all.")
    ] = 0


def make_method(fields: Mapping[str, Any]) -> Method:
    try:
        return msgspec.convert(fields, Method)
    except msgspec.ValidationError as error:
        raise PlacegraphError(f"A setting of the method is out of range: {error}") from None
