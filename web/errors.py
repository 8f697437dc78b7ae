"""Every error as a stable `code` and a `detail` that a visitor may read. Causes go to the log."""

import logging
from functools import lru_cache
from typing import Literal
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from ..concepts.errors import Outage, PlacegraphError
from ..streams.images.queries import BadPhoto

Code = Literal[
    "bad_request",
    "token",
    "not_local",
    "not_found",
    "off",
    "too_slow",
    "too_large",
    "not_a_photo",
    "no_graph",
    "unavailable",
    "internal",
]

_USUAL_CODES: dict[int, Code] = {404: "not_found", 500: "internal", 503: "unavailable"}
UNAVAILABLE = "This cannot be answered just now. Try again in a moment."

log = logging.getLogger(__name__)


class Error(BaseModel):
    code: Code = Field(description="What a program should go by.")
    detail: str = Field(description="For people. Its wording may change.")


class Refusal(HTTPException):
    def __init__(self, status: int, code: Code, detail: str) -> None:
        super().__init__(status, detail, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
        self.code = code


def explain_errors(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, Outage, PlacegraphError, Exception):
        app.add_exception_handler(kind, _explain)


@lru_cache(maxsize=1)
def warn(cause: str) -> None:
    """Not again for each request that meets the same cause."""
    log.warning("%s", cause)


async def _explain(request: Request, error: Exception) -> Response:
    known = _as_http(error)
    if known.status_code == 404 and (redirect := _without_last_slash(request)):
        return redirect
    usual = _USUAL_CODES.get(known.status_code, "bad_request")
    body = {"code": known.code if isinstance(known, Refusal) else usual, "detail": known.detail}
    return JSONResponse(body, known.status_code, known.headers)


def _as_http(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case RequestValidationError():
            faults = dict.fromkeys(f"{one['loc'][1]}: {one['msg']}." for one in error.errors())
            return HTTPException(422, " ".join(faults))
        case BadPhoto():
            warn(str(error))
            if error.failure.reason == "too_large":
                return Refusal(413, "too_large", f"The photo has {error.failure.detail}.")
            return Refusal(
                422, "not_a_photo", "The file cannot be read: it is no photo, or it is damaged."
            )
        case Outage():
            warn(str(error))
            return HTTPException(503, UNAVAILABLE)
        case PlacegraphError():
            warn(str(error))
            return HTTPException(503, "The server is not set up to answer this. Its log says why.")
    return HTTPException(500, "Something went wrong on the server.")  # uvicorn logs it


def _without_last_slash(request: Request) -> Response | None:
    """Starlette's own redirect is absolute, and so would lose a proxy's scheme and prefix."""
    path, query = request.scope["path"], request.url.query
    name = path.removesuffix("/").rpartition("/")[2]
    if not (name and path.endswith("/")):
        return None
    return RedirectResponse(f"../{quote(name)}{'?' if query else ''}{query}")
