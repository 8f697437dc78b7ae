"""A loopback server of images, whose paths say how it behaves."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from .pictures import photo


@asynccontextmanager
async def image_host(body=None):
    """`.requests` holds each request's path and query as it arrived."""
    body = body or photo()

    async def handle(request):
        server.requests.append(request.raw_path)
        server.user_agent = request.headers["User-Agent"]
        match request.path.split("/")[1:]:
            case ["hang", *_]:
                await server.released.wait()
            case ["busy", seconds, refusals, *_] if len(server.requests) <= int(refusals):
                return web.Response(status=429, headers={"Retry-After": seconds})
            case ["moved", *_]:
                return web.Response(status=302, headers={"Location": server.location})
        return web.Response(body=body)

    app = web.Application()
    app.router.add_get("/{path:.*}", handle)
    async with TestServer(app, host="127.0.0.1", access_log=None) as server:
        server.requests, server.released = [], asyncio.Event()
        server.loop = asyncio.get_running_loop()
        server.url = f"http://127.0.0.1:{server.port}"
        try:
            yield server
        finally:
            server.released.set()
