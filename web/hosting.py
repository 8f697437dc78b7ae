"""The page's files and its base map. None holds any of the graph, so none needs the token."""

import asyncio
import gzip
from fnmatch import fnmatch
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi import Path as InPath

from ..concepts.window import Window
from .assets import FONTS, LEAFLET
from .basemap import DEEPEST_ZOOM, tile_svg
from .towns import towns
from .viewing import InWindow

_TYPES = {
    **{".html": "text/html", ".css": "text/css", ".js": "text/javascript"},
    **{".svg": "image/svg+xml", ".woff2": "font/woff2"},
}
_FILES = {
    **{f"page/{one.name}": one for one in Path(__file__).with_name("page").iterdir()},
    **{f"leaflet/leaflet.{ending}": LEAFLET / f"leaflet.{ending}" for ending in ("js", "css")},
    **{
        f"fonts/{face}.woff2": FONTS / face / f"OpenSans-{face}.woff2"
        for face in ("Regular", "Semibold", "Italic")
    },
}
_POLICY = (
    "default-src 'self'; img-src * data: blob:; object-src 'none'; base-uri 'none';"
    " form-action 'none'; frame-ancestors 'none'"
)
_ASK_FIRST = {"Cache-Control": "no-cache"}
"""Or after an upgrade a browser would mix old modules with new ones."""
_KEEP = {"Cache-Control": "max-age=86400"}

router = APIRouter(include_in_schema=False)

# Requests come in bunches, and each would load the same data. Waiting must hold no thread.
_drawing, _loading = asyncio.Lock(), asyncio.Lock()


@router.get("/")
async def page(request: Request) -> Response:
    # Or each level of imports would cost a round trip.
    links = (f"<{name}>; rel=modulepreload" for name in _FILES if fnmatch(name, "page/*.js"))
    response = await _send("page/index.html", request)
    response.headers.update({"Content-Security-Policy": _POLICY, "Link": ", ".join(links)})
    return response


async def _send(name: str, request: Request) -> Response:
    """From memory. A file response takes four turns in a thread, each slow beside a new version."""
    plain, packed, etag = _loaded(name)
    headers = {"ETag": etag, "Vary": "Accept-Encoding", **_ASK_FIRST}
    if etag in request.headers.get("If-None-Match", ""):
        return Response(status_code=304, headers=headers)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        plain, headers["Content-Encoding"] = packed, "gzip"
    return Response(plain, headers=headers, media_type=_TYPES[_FILES[name].suffix])


@cache
def _loaded(name: str) -> tuple[bytes, bytes, str]:
    plain = _FILES[name].read_bytes()
    return plain, gzip.compress(plain, 6), f'W/"{sha256(plain).hexdigest()[:16]}"'


def add_page(app: FastAPI) -> None:
    app.include_router(router)
    for name in _FILES:
        app.add_route(f"/{name}", partial(_send, name), include_in_schema=False)


@router.get("/base/{zoom}/{x}/{y}.svg")
async def tile(zoom: Annotated[int, InPath(ge=0, le=DEEPEST_ZOOM)], x: int, y: int) -> Response:
    if not (0 <= x < 2**zoom and 0 <= y < 2**zoom):
        raise HTTPException(404, "There is no such tile.")
    async with _drawing:
        drawn = await asyncio.to_thread(tile_svg, zoom, x, y)
    return Response(drawn, headers=_KEEP, media_type="image/svg+xml")


@router.get("/base/towns")
async def towns_in(window: InWindow) -> Any:
    async with _loading:
        return await asyncio.to_thread(_towns_in, window)


def _towns_in(window: Window) -> Any:
    return {"towns": towns().shown(window), "whereabouts": towns().whereabouts(window)}
