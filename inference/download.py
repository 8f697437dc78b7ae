"""HTTP downloads, within limits on time, size and requests in flight to each host."""

import asyncio
import time
from collections.abc import Sequence
from typing import Self
from weakref import WeakValueDictionary

import aiohttp
from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
from aiohttp.abc import AbstractResolver
from yarl import URL

from ..concepts.events import ImageFailure
from .addresses import AddressGuard, Refused
from .policy import MAX_IMAGE_BYTES, TOO_LARGE, FetchPolicy

_TIMEOUTS_BEFORE_RESTING = 8
_REST_SECONDS = 30.0
_FORGET_SECONDS = 600.0


class Downloader:
    def __init__(
        self,
        policy: FetchPolicy,
        resolver: AbstractResolver | None = None,
        middlewares: Sequence[ClientMiddlewareType] = (),
    ) -> None:
        self._policy = policy
        self._session = aiohttp.ClientSession(
            # The connector's limit also holds for the host at the end of a redirect.
            connector=aiohttp.TCPConnector(resolver=resolver, limit_per_host=policy.per_host),
            middlewares=middlewares,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "placegraph"},
        )
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        """Waiting for a turn, unlike waiting for the connector, does not count against the time."""
        self._timeouts: dict[str, tuple[int, float]] = {}
        """For a host: its timeouts in a row, and the time of the last."""

    @classmethod
    def guarded(cls, policy: FetchPolicy, resolver: AbstractResolver | None = None) -> Self:
        """For URLs that anybody may have written."""
        guard = AddressGuard(resolver or aiohttp.ThreadedResolver(), policy.allowed_hosts)

        async def authorize(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
            """Runs for each hop, so the header never follows a redirect to another host."""
            url = request.url
            header = policy.authorizations.get(f"{url.raw_host}:{url.port}")
            header = header or policy.authorizations.get(url.raw_host or "")
            if header and (url.scheme == "https" or guard.allows(url.raw_host or "")):
                request.headers["Authorization"] = header
            return await send(request)

        return cls(policy, guard, [guard.check_request, authorize])

    async def get(self, link: str | URL, redirects: bool = True) -> bytes | ImageFailure:
        try:
            url = URL(link)
            host = url.host_port_subcomponent or ""
            async with self._turns.setdefault(host, asyncio.Semaphore(self._policy.per_host)):
                return await self._get_unless_resting(host, url, redirects)
        except Refused as error:
            return ImageFailure("refused", str(error))
        except (aiohttp.ClientError, OSError) as error:
            return ImageFailure("unreachable", type(error).__name__)
        except ValueError:
            return ImageFailure("refused", "not a valid URL", True)

    async def close(self) -> None:
        await self._session.close()

    async def _get_unless_resting(
        self, host: str, url: URL, redirects: bool
    ) -> bytes | ImageFailure:
        """A host that only hangs is left alone for a while, or its links would set our pace."""
        count, last = self._timeouts.get(host, (0, 0.0))
        if count >= _TIMEOUTS_BEFORE_RESTING and time.monotonic() - last < _REST_SECONDS:
            return ImageFailure("timeout", f"{host} has stopped answering")
        try:
            async with asyncio.timeout(self._policy.seconds):
                result = await self._download(url, redirects)
        except TimeoutError:
            now = time.monotonic()
            self._timeouts = {
                h: t for h, t in self._timeouts.items() if now - t[1] < _FORGET_SECONDS
            }
            self._timeouts[host] = (self._timeouts.get(host, (0, now))[0] + 1, now)
            return ImageFailure("timeout", f"more than the limit of {self._policy.seconds:g} s")
        self._timeouts.pop(host, None)
        return result

    async def _download(self, url: URL, redirects: bool) -> bytes | ImageFailure:
        async with self._session.get(url, allow_redirects=redirects) as response:
            if response.status != 200:
                gone = response.status in (404, 410)
                return ImageFailure("missing" if gone else "unreachable", f"HTTP {response.status}")
            if (response.content_length or 0) > MAX_IMAGE_BYTES:
                return TOO_LARGE
            data = bytearray()
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > MAX_IMAGE_BYTES:
                    return TOO_LARGE
            return bytes(data)
