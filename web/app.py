"""The web application: the API behind its guard, the page, and the probes."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from importlib.metadata import version as installed_version
from typing import TYPE_CHECKING

from fastapi import Depends, FastAPI, Response
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi_offline import FastAPIOffline

from ..state.graph.public import Version
from ..state.reader import GraphReader
from ..streams.images.pipeline import ImagePipeline
from . import api, recognizing, roads, viewing
from .errors import Error, explain_errors
from .guard import guard
from .hosting import add_page
from .live import LiveGraph
from .uploads import Uploads

if TYPE_CHECKING:
    from ..suggest.service import Service
    from .pictures.gallery import Gallery

OpenPipeline = Callable[[int, str | None], AbstractAsyncContextManager[ImagePipeline]]
"""Given M and the model's name."""

OpenSuggestions = Callable[[ImagePipeline], AbstractAsyncContextManager["Service"]]

OpenGallery = Callable[[LiveGraph], AbstractAsyncContextManager["Gallery"]]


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
    open_gallery: OpenGallery | None = None,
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
            app.state.gallery = open_gallery and await stack.enter_async_context(open_gallery(live))
            yield

    app = FastAPIOffline(
        title="placegraph",
        version=installed_version("placegraph"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        static_url="/swagger",
        servers=[{"url": "."}],
        redirect_slashes=False,
        responses={"4XX": {"model": Error}, "5XX": {"model": Error}},
    )
    app.state.live, app.state.site = live, site
    app.state.uploads, app.state.read_reports = Uploads(), read_reports
    for router in (recognizing.router, api.router, roads.router, viewing.router):
        app.include_router(router, dependencies=[Depends(guard)])
    app.add_middleware(GZipMiddleware, minimum_size=8192, compresslevel=3)
    explain_errors(app)
    _add_docs(app)
    add_page(app)
    _add_probes(app, live)
    return app


def _add_docs(app: FastAPI) -> None:
    """With relative addresses, like the page, so that a proxy may put it under any prefix."""

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return get_swagger_ui_html(
            title="placegraph's API",
            openapi_url="openapi.json",
            swagger_js_url="swagger/swagger-ui-bundle.js",
            swagger_css_url="swagger/swagger-ui.css",
            swagger_favicon_url="swagger/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},  # it would send our address elsewhere
        )


def _add_probes(app: FastAPI, live: LiveGraph) -> None:
    @app.get("/healthz", include_in_schema=False)
    def healthz() -> Response:
        return Response(status_code=503 if app.state.follower.done() else 200)

    @app.get("/readyz", include_in_schema=False)
    def readyz() -> Response:
        """With Redis down, the last version is still worth serving."""
        return Response(status_code=503 if live.problem and not live.view else 200)
