"""The web application: the API behind its guard, the page, and the probes."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version as installed_version
from ipaddress import ip_address
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from ..concepts.errors import Outage, PlacegraphError
from ..state.graph.public import Version
from ..state.reader import GraphReader
from ..streams.images.pipeline import ImagePipeline
from ..streams.images.queries import BadPhoto
from . import api, recognizing, roads
from .assets import PAGE, package_folder, world_json
from .live import LiveGraph
from .uploads import Uploads

if TYPE_CHECKING:
    from ..suggest.service import Service

OpenPipeline = Callable[[int, str | None], AbstractAsyncContextManager[ImagePipeline]]
"""Given M and the model's name."""

OpenSuggestions = Callable[[ImagePipeline], AbstractAsyncContextManager["Service"]]

_PAGE_POLICY = "default-src 'self'; img-src * data: blob:; frame-ancestors 'none'"


@dataclass(frozen=True)
class Site:
    token: str | None = field(default=None, repr=False)
    tile_url: str | None = None
    tile_credit: str | None = None


def make_app(
    reader: GraphReader,
    open_pipeline: OpenPipeline,
    open_suggestions: OpenSuggestions,
    site: Site,
    read_reports: roads.ReadReports | None = None,
) -> FastAPI:
    live = LiveGraph(reader)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            opened: dict[tuple[int, str | None], ImagePipeline] = {}

            async def pipeline_for(version: Version) -> ImagePipeline:
                key = (version.method.top_categories, version.model)
                if key not in opened:
                    opened[key] = await stack.enter_async_context(open_pipeline(*key))
                return opened[key]

            services: dict[ImagePipeline, Service] = {}
            opening = asyncio.Lock()

            async def suggestions_for(pipeline: ImagePipeline) -> "Service":
                """Not before the first request, since it reads more than the public keys."""
                async with opening:
                    if pipeline not in services:
                        services[pipeline] = await stack.enter_async_context(
                            open_suggestions(pipeline)
                        )
                        stack.callback(asyncio.create_task(services[pipeline].follow()).cancel)
                return services[pipeline]

            app.state.pipeline_for, app.state.suggestions_for = pipeline_for, suggestions_for
            await live.poll()
            app.state.follower = asyncio.create_task(live.follow())
            stack.callback(app.state.follower.cancel)
            yield

    app = FastAPIOffline(
        title="placegraph",
        version=installed_version("placegraph"),
        lifespan=lifespan,
        redoc_url=None,
    )
    app.state.live, app.state.site = live, site
    app.state.uploads, app.state.read_reports = Uploads(), read_reports
    for router in (recognizing.router, api.router, roads.router):
        app.include_router(router, dependencies=[Depends(_guard)])
    app.add_middleware(GZipMiddleware, minimum_size=8192, compresslevel=3)
    for kind in (Outage, PlacegraphError):
        app.add_exception_handler(kind, _explain)
    _add_page(app)
    _add_probes(app, live)
    return app


async def _guard(
    request: Request,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    token = request.app.state.site.token
    if token and not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
        raise HTTPException(401, "This needs the bearer token.", {"WWW-Authenticate": "Bearer"})
    if not token and not _is_local(request.url.hostname or ""):
        # Some other site's page, whose name now resolves to loopback; or a proxy that exposes us.
        raise HTTPException(403, "Without --token, only requests to localhost are answered.")


def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _explain(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 422 if isinstance(error, BadPhoto) else 503)


def _add_page(app: FastAPI) -> None:
    """None of this holds any of the graph, so it needs no token."""

    @app.get("/", include_in_schema=False)
    def page() -> Response:
        return FileResponse(PAGE / "index.html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/world.json", include_in_schema=False)
    def world() -> Response:
        return Response(
            world_json(), headers={"Cache-Control": "max-age=86400"}, media_type="application/json"
        )

    app.mount("/page", StaticFiles(directory=PAGE, follow_symlink=True))
    app.mount("/leaflet", StaticFiles(directory=package_folder("xstatic.pkg.leaflet") / "data"))


def _add_probes(app: FastAPI, live: LiveGraph) -> None:
    @app.get("/healthz", include_in_schema=False)
    def healthz() -> Response:
        return Response(status_code=503 if app.state.follower.done() else 200)

    @app.get("/readyz", include_in_schema=False)
    def readyz() -> Response:
        """With Redis down, the last version is still worth serving."""
        return Response(status_code=503 if live.problem and not live.view else 200)
