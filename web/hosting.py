"""The page's files and its base map. None holds any of the graph, so none needs the token."""

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi import Path as InPath
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from ..concepts.window import Window
from .assets import FONTS, LEAFLET
from .basemap import DEEPEST_ZOOM, tile_svg
from .towns import towns
from .viewing import InWindow

_PAGE = Path(__file__).with_name("page")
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


class _Modules(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_ASK_FIRST)
        return response


def add_page(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/page", _Modules(directory=_PAGE, follow_symlink=True))
    app.mount("/leaflet", StaticFiles(directory=LEAFLET))
    app.mount("/fonts", StaticFiles(directory=FONTS))


@router.get("/")
def page() -> Response:
    # Or each level of imports would cost a round trip.
    modules = ", ".join(f"<page/{one.name}>; rel=modulepreload" for one in _PAGE.glob("*.js"))
    headers = {"Content-Security-Policy": _POLICY, "Link": modules, **_ASK_FIRST}
    return FileResponse(_PAGE / "index.html", headers=headers)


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
