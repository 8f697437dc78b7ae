import ipaddress
import re
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import click

from ....concepts.errors import PlacegraphError
from ....state.connection import Connection
from ....state.reader import GraphReader
from ....streams.images.pipeline import ImagePipeline
from ...extras import extra
from ...images import fetch_policy, opened_pipeline, suggestion_service
from ...output import note
from ...redis_address import is_embedded
from ...roads import report_reader
from ...settings import Group, Items, Settings, option, with_settings
from ...stores import opened_store, store_url

if TYPE_CHECKING:
    from ....suggest.service import Service
    from ....web.app import OpenGallery
    from ....web.pictures.thumbnails import Sources

PORT = 8080


@click.command(short_help="Serve the map page and the HTTP API.")
@option("host", help="Address to listen on. Any but loopback needs --token.  [default: 127.0.0.1]")
@option("port", type=click.IntRange(0, 65535), help=f"0 takes any free one.  [default: {PORT}]")
@option("token", help="The bearer token that requests must carry. Prefer the variable.")
@option(
    "tile_url", help="Map tiles, as https://HOST/{z}/{x}/{y}.png.  [default: built-in outlines]"
)
@option("tile_credit", help="The credit that the tiles' provider asks for.")
@option(
    "pictures",
    is_flag=True,
    help="Show visitors small copies of users' photos, as examples of each concept. They come "
    "only from --picture-host, --s3-bucket and --image-root.",
)
@option(
    "picture_host",
    multiple=True,
    type=Items(),
    help="A host whose image links may be shown, such as *.example.org. Repeatable.",
)
@with_settings(Group.MODEL, Group.IMAGES, Group.IMAGE_ROOT, Group.SUGGESTIONS, Group.ROADS)
def serve(
    settings: Settings,
    host: str | None,
    port: int | None,
    token: str | None,
    tile_url: str | None,
    tile_credit: str | None,
    pictures: bool | None,
    picture_host: tuple[str, ...],
) -> None:
    """Serve the map page and the HTTP API, with its documentation at /docs.

    A Redis user that can read the published graph is enough for all but /api/suggest, --pictures
    and --roads.

    \b
    placegraph serve
    placegraph serve --pictures --image-root photos --picture-host live.staticflickr.com
    PLACEGRAPH_TOKEN=$(openssl rand -hex 24) placegraph serve --host 0.0.0.0
    """
    with extra("web"):
        import uvicorn

        from ....web.app import Site, make_app
    if token and not re.fullmatch(r"[ -~]+", token):
        raise PlacegraphError("--token may hold only printable ASCII, as any HTTP header.")
    sources = _picture_sources(settings, bool(pictures), picture_host)
    if settings.from_up and is_embedded(settings):
        # As one of its users, so that it outlasts this `up`, and the next finds it on its port.
        settings = replace(settings, redis_url=None)
    with (
        _listen(host or "127.0.0.1", PORT if port is None else port, token) as listener,
        store_url(settings) as url,
        closing(Connection(url)) if settings.roads or sources else nullcontext() as connection,
    ):
        site = Site(token, tile_url, tile_credit)
        app = make_app(
            GraphReader.connect(url, settings.prefix),
            partial(opened_pipeline, settings),
            partial(_opened_suggestions, settings),
            site,
            report_reader(connection, settings.prefix) if connection and settings.roads else None,
            _gallery(connection, settings.prefix, sources) if connection and sources else None,
        )
        address, number = listener.getsockname()[:2]
        note(f"The map is at http://{f'[{address}]' if ':' in address else address}:{number}/")
        config = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        sys.setswitchinterval(0.001)  # or each step of a request waits 5 ms behind a new version
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


@asynccontextmanager
async def _opened_suggestions(
    settings: Settings, pipeline: ImagePipeline
) -> AsyncIterator["Service"]:
    with opened_store(settings) as store:
        yield await suggestion_service(settings, store, pipeline)


def _picture_sources(settings: Settings, is_on: bool, hosts: tuple[str, ...]) -> "Sources | None":
    if not is_on:
        if hosts:
            raise PlacegraphError("--picture-host does nothing without --pictures.")
        return None
    if not (hosts or settings.s3_bucket or settings.image_root):
        raise PlacegraphError(
            "--pictures needs to be told whose images may be shown. Give --picture-host for "
            "links, --s3-bucket for s3:// references, or --image-root for paths."
        )
    for host in hosts:
        if not re.fullmatch(r"(\*\.)?[\w.-]+", host):
            raise PlacegraphError(
                "--picture-host should look like photos.example.org or *.example.org, "
                "with no scheme, port or path."
            )
    with extra("web"):
        from ....web.pictures.thumbnails import Sources
    return Sources(fetch_policy(settings, settings.image_root), [host.lower() for host in hosts])


def _gallery(connection: Connection, prefix: str, sources: "Sources") -> "OpenGallery":
    from ....web.pictures.gallery import opened_gallery

    return partial(opened_gallery, connection, prefix, sources)


def _listen(host: str, port: int, token: str | None) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not token and not ipaddress.ip_address(address[0]).is_loopback:
            raise PlacegraphError(f"Serving on {host} would be open to others. Give a --token too.")
        listener = socket.create_server(address, family=family)
        # Connections inherit this. Without it, each answer's body waits for a delayed ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        raise PlacegraphError(
            f"Cannot listen on {host}:{port}: {error.strerror}. See --host and --port."
        ) from None
