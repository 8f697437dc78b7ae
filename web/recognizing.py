"""The routes that recognise a photo, and suggest tags for it."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import Field

from ..concepts.method import CATEGORY_COUNT
from ..concepts.recognition.recognizer import Question, Scorer
from ..concepts.signatures import SIGNATURE_BYTES
from ..concepts.tags import normalize_tags
from ..events.schema import MAX_DISTINCT_TAGS, MAX_TAG_LENGTH
from ..inference.categories import names_of
from ..streams.images.queries import readable, with_photo
from . import models
from .errors import Refusal
from .parameters import (
    Current,
    Limit,
    MaybeDate,
    MaybeLat,
    MaybeLon,
    MaybeMonth,
    Month,
    current_view,
    month_of,
    position_of,
)
from .view import View

router = APIRouter(prefix="/api")

Categories = Annotated[list[Annotated[int, Field(ge=0, lt=CATEGORY_COUNT)]] | None, Query()]
Tags = Annotated[
    list[Annotated[str, Field(max_length=MAX_TAG_LENGTH)]] | None,
    Query(max_length=MAX_DISTINCT_TAGS, description="Those that its owner has typed so far."),
]
Signature = Annotated[
    str | None,
    Query(pattern=f"^[0-9a-f]{{{2 * SIGNATURE_BYTES}}}$", description="As a POST gave it."),
]

_PHOTO_BODY = {
    "requestBody": {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}
}


async def _question(
    month: Month, lat: MaybeLat = None, lon: MaybeLon = None, tag: Tags = None
) -> Question:
    return Question(await position_of(lat, lon), tags=normalize_tags(tag or ()), month=month)


Asked = Annotated[Question, Depends(_question)]


@router.get("/recognize", response_model=models.Recognition)
async def recognize(
    request: Request,
    lat: MaybeLat = None,
    lon: MaybeLon = None,
    category: Categories = None,
    signature: Signature = None,
    tag: Tags = None,
    date: MaybeDate = None,
    month: MaybeMonth = None,
    scorer: Scorer = "density",
    limit: Limit = 10,
) -> Response:
    """Rank the concepts for any of a position, categories worked out elsewhere, and tags."""
    # Called directly: each dependency that FastAPI solves costs a tenth of the whole request.
    view = await current_view(request)
    question = await _question(await month_of(date, month), lat, lon, tag)
    if not (question.position or category or tag):
        raise HTTPException(422, "Give lat and lon, categories or tags, or POST a photo.")
    categories, looks = tuple(category or ()), bytes.fromhex(signature or "")
    return _recognition(
        view, question._replace(categories=categories, signature=looks), scorer, limit
    )


@router.post("/recognize", response_model=models.Recognition, openapi_extra=_PHOTO_BODY)
async def recognize_photo(
    view: Current, request: Request, question: Asked, scorer: Scorer = "density", limit: Limit = 10
) -> Response:
    """Rank the concepts for the photo in the body, which is not kept.

    The photo's EXIF gives a position or a date that is not given.
    """
    state = request.app.state
    async with state.uploads.photo(request) as photo:
        pipeline = await state.pipeline_for(view.version)
        question = await with_photo(question, photo, readable(await pipeline.classify(photo)))
    return _recognition(view, question, scorer, limit)


@router.post("/suggest", response_model=models.Suggestions, openapi_extra=_PHOTO_BODY)
async def suggest(view: Current, request: Request, question: Asked, limit: Limit = 10) -> Any:
    """Suggest tags for the photo in the body, which is not kept. It needs no position."""
    state = request.app.state
    async with state.uploads.photo(request) as photo:
        pipeline = await state.pipeline_for(view.version)
        service = await state.suggestions_for(pipeline)
        from ..suggest.service import NoExamples  # only now is its extra known to be there

        try:
            return msgspec.to_builtins(await service.answer(pipeline, photo, question, limit))
        except NoExamples as error:
            raise Refusal(503, "off", str(error)) from None


def _recognition(view: View, question: Question, scorer: Scorer, limit: int) -> Response:
    lat, lon = question.position or (None, None)
    found = view.recognizer.recognize(question, scorer, limit)
    answer = {
        "version": view.version.number,
        "lat": lat,
        "lon": lon,
        "month": question.month,
        "categories": question.categories,
        "category_names": names_of(question.categories),
        "signature": question.signature.hex() or None,
        "here": found.here,
        "description": view.named(found.here[0])["description"] if found.here else None,
        "concepts": found.concepts,
    }
    return Response(msgspec.json.encode(answer), media_type="application/json")
