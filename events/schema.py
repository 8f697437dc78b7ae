"""The shape of an event: what the parser decodes, and the JSON Schema made from that.

The limits are only stated here. The parser checks them itself, so that its errors can name them.
"""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from ..concepts.method import CATEGORY_COUNT

MAX_TAGS = 256
MAX_TAG_LENGTH = 512
# These two are of the tags as normalised. Redis counts each pair of them, and within
# these limits one photo costs it less than 300 kB.
MAX_DISTINCT_TAGS = 100
MAX_TAG_BYTES = 4096
MAX_ID_LENGTH = 512
MAX_REFERENCE_LENGTH = 8192
KEPT_TEXT_LENGTH = 2000


def _says(description: str, **schema: Any) -> Meta:
    return Meta(description=description, extra_json_schema=schema)


def _unread() -> Any:
    """The field is left raw, so that nothing in it can make the event invalid."""
    return msgspec.field(default_factory=Raw)


_ID = {"minLength": 1, "maxLength": MAX_ID_LENGTH}
_Tag = Annotated[str | int, Meta(extra_json_schema={"maxLength": MAX_TAG_LENGTH})]
_ABOUT_TAGS = (
    f"As the user wrote them. Once normalised, at most {MAX_DISTINCT_TAGS} distinct ones, "
    f"of {MAX_TAG_BYTES} bytes in all."
)
_Category = Annotated[int, Meta(ge=0, lt=CATEGORY_COUNT)]


class Header(Struct, gc=False):
    user: Annotated[str | int, _says('Whose photo it is. 42 and "42" are the same.', **_ID)]
    op: Annotated[
        str | None,
        _says("An upload replaces the photo whole.", enum=["upload", "delete", "erase", None]),
    ] = None
    id: Annotated[str | int | None, _says("The photo, among this user's.", **_ID)] = None
    updated: Annotated[
        str | float | None, _says("When this happened: RFC 3339 with a zone, or a Unix time.")
    ] = None


class Body(Struct, gc=False):
    """Read for uploads only, so that nothing here can stand in the way of a delete."""

    lat: Annotated[float | str | None, _says("Degrees north.", minimum=-90, maximum=90)] = None
    lon: Annotated[float | str | None, _says("Degrees east.", minimum=-180, maximum=180)] = None
    tags: Annotated[list[_Tag] | None, _says(_ABOUT_TAGS, maxItems=MAX_TAGS)] = None
    categories: Annotated[
        list[_Category] | None, _says("ImageNet-1k indexes, the most likely first.")
    ] = None
    image: Annotated[
        str | None, _says("An http(s):// or s3:// URL, or a path.", maxLength=MAX_REFERENCE_LENGTH)
    ] = None
    image_base64: Annotated[str | None, _says("The image itself.")] = None
    taken: Annotated[Raw, _says("When the photo was taken, if that is believable.")] = _unread()
    uploaded: Annotated[Raw, _says("When it was first uploaded. 0 if nobody knows.")] = _unread()
    text: Annotated[Raw, _says("Its caption, if that is text.")] = _unread()


FIELDS = ("op", "id", "user", *Body.__struct_fields__, "updated")


def json_schema() -> dict[str, Any]:
    _, parts = msgspec.json.schema_components([Header, Body])

    def unless_op(*ops: str) -> dict[str, Any]:
        return {"not": {"properties": {"op": {"enum": ops}}, "required": ["op"]}}

    def given(field: str, *absent: object) -> dict[str, Any]:
        return {"required": [field], "properties": {field: {"not": {"enum": absent}}}}

    has_lat, has_lon = (given(axis, None, "", "NA") for axis in ("lat", "lon"))
    upload = {
        "properties": parts["Body"]["properties"],
        "if": has_lat,
        "then": has_lon,
        "else": {"not": has_lon},
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **parts["Header"],
        "title": "placegraph event",
        "description": "Unknown fields are ignored.",
        "allOf": [
            {"if": unless_op("erase"), "then": given("id", None)},
            {"if": unless_op("delete", "erase"), "then": upload},
        ],
    }
