"""HTTP downloads, within limits on time, size and memory."""

import asyncio
import re
import string
import time
from collections import OrderedDict
from collections.abc import Sequence
from typing import Self
from urllib.parse import quote, urljoin

import aiohttp
from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
from aiohttp.abc import AbstractResolver
from yarl import URL

from ...concepts.events import ImageFailure, host_of
from .addresses import AddressGuard, Refused
from .hosts import Host
from .memory import FREE_BYTES, Share
from .policy import MAX_IMAGE_BYTES, TOO_LARGE, FetchPolicy

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_REQUESTS = 10
_HOSTS_REMEMBERED = 2048
_ORIGIN_AND_REST = re.compile(r"([^/?#]*(?://[^/?#]*)?)([^#]*)")


def as_given(link: str) -> URL:
    """A signature covers the path and query as written, so only what cannot be sent is quoted."""
    parts = _ORIGIN_AND_REST.match(link)
    assert parts is not None
    rest = quote(parts[2], safe=string.punctuation, errors="surrogateescape")
    return URL(f"{URL(parts[1])}{rest}", encoded=True)


class Downloader:
    def __init__(
        self,
        policy: FetchPolicy,
        resolver: AbstractResolver | None = None,
        middlewares: Sequence[ClientMiddlewareType] = (),
    ) -> None:
        self._policy = policy
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=resolver, limit=0),
            middlewares=middlewares,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": policy.user_agent},
            timeout=aiohttp.ClientTimeout(),
            read_bufsize=FREE_BYTES // 4,
        )
        self._hosts: OrderedDict[str, Host] = OrderedDict()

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

    def resting_hosts(self) -> list[str]:
        return [name for name, host in self._hosts.items() if host.rest_left]

    async def get(self, link: str, share: Share, redirects: bool = True) -> bytes | ImageFailure:
        """Each request, also after a redirect, takes a turn of its own host."""
        download = _Download(share, self._policy.seconds, redirects)
        try:
            for _ in range(_MOST_REQUESTS):
                result = await self._request(link, download)
                if not isinstance(result, str):
                    return result
                link = result
            return ImageFailure("unreachable", "too many redirects or refusals")
        except Refused as error:
            return ImageFailure("refused", str(error))
        except ValueError:
            return ImageFailure("refused", "not a valid URL", True)

    async def close(self) -> None:
        await self._session.close()

    async def _request(self, link: str, download: "_Download") -> bytes | ImageFailure | str:
        """Returns text if that link is to be asked for next."""
        name = host_of(link)
        host = self._hosts.get(name) or Host(name, self._policy.per_host)
        self._hosts[name] = host
        self._hosts.move_to_end(name)
        if len(self._hosts) > _HOSTS_REMEMBERED:
            self._hosts.popitem(last=False)
        async with host.turns:
            if failure := await host.wait_for_its_rest():
                return failure
            try:
                return await download.run(self._session, link, host)
            except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
                raise ValueError from None
            except TimeoutError:
                failure = ImageFailure(
                    "timeout", f"more than the limit of {self._policy.seconds:g} s"
                )
            except (aiohttp.ClientError, OSError) as error:
                failure = ImageFailure("unreachable", type(error).__name__)
            if download.has_paused and failure.reason != "timeout":
                return link  # it hung up while we waited for memory, which we now have
            host.note_failure(failure.reason)
            return failure


class _Download:
    """One image's requests. They share its time, which stands still while it waits for memory."""

    def __init__(self, share: Share, seconds: float, redirects: bool) -> None:
        self.has_paused = False
        self._share = share
        self._seconds = seconds
        self._redirects = redirects

    async def run(
        self, session: aiohttp.ClientSession, link: str, host: Host
    ) -> bytes | ImageFailure | str:
        self.has_paused, began = False, time.monotonic()
        async with (
            asyncio.timeout(self._seconds) as deadline,
            session.get(as_given(link), allow_redirects=False) as response,
        ):
            if response.status == 200:
                data = await self._read(response, deadline)
                host.note_answer()
                return data
        self._seconds -= time.monotonic() - began
        return self._after(response, link, host)

    def _after(self, response: ClientResponse, link: str, host: Host) -> ImageFailure | str:
        status, headers = response.status, response.headers
        if status == 429 or (status == 503 and "Retry-After" in headers):
            host.note_refusal(headers.get("Retry-After", ""))
            if host.is_worth_waiting_for:
                return link
        elif status >= 500:
            host.note_failure("unreachable")
        else:
            host.note_answer()
            if self._redirects and status in _REDIRECTS and "Location" in headers:
                return urljoin(link, headers["Location"])
        reason = "missing" if status in (404, 410) else "unreachable"
        return ImageFailure(reason, f"HTTP {status}", rest_seconds=host.rest_left)

    async def _read(
        self, response: ClientResponse, deadline: asyncio.Timeout
    ) -> bytes | ImageFailure:
        if (response.content_length or 0) > MAX_IMAGE_BYTES:
            return TOO_LARGE
        chunks, size = [], 0
        async for chunk in response.content.iter_any():
            chunks.append(chunk)
            size += len(chunk)
            if size > MAX_IMAGE_BYTES:
                return TOO_LARGE
            if size > max(FREE_BYTES, self._share.size):
                declared = response.content_length or 0  # less, if it comes compressed
                await self._pause_for(declared if declared >= size else MAX_IMAGE_BYTES, deadline)
        return b"".join(chunks)

    async def _pause_for(self, size: int, deadline: asyncio.Timeout) -> None:
        began, ends = time.monotonic(), deadline.when() or 0.0
        deadline.reschedule(None)
        await self._share.resize(size)
        waited = time.monotonic() - began
        deadline.reschedule(ends + waited)
        self.has_paused = waited > 0.5
