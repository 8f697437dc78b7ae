"""Getting an image's bytes from a URL, a path or the event itself.

A failure is a value, never an exception, and its text never holds the URL, which may be signed.
"""

import asyncio
import base64
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver
from msgspec import Struct

from ..concepts.events import Image, ImageFailure
from .addresses import AddressGuard, Refused

MAX_IMAGE_BYTES = 64 << 20

_TOO_LARGE = ImageFailure("too_large", f"more than the limit of {MAX_IMAGE_BYTES:,} bytes", True)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
_TIMEOUTS_BEFORE_RESTING = 8
_REST_SECONDS = 30.0


class FetchPolicy(Struct, frozen=True):
    root: Path | None = None
    """Relative paths start here, and no path may lead outside. With None, paths are refused."""
    allowed_hosts: tuple[str, ...] = ()
    seconds: float = 15.0


def is_url(reference: str) -> bool:
    return _SCHEME.match(reference) is not None


def without_secrets(reference: str) -> str:
    """A URL without its credentials and query, fit to be shown."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", reference) if is_url(reference) else reference


class Fetcher:
    def __init__(self, policy: FetchPolicy, resolver: AbstractResolver | None = None) -> None:
        self._policy = policy
        guard = AddressGuard(resolver or aiohttp.ThreadedResolver(), policy.allowed_hosts)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=guard),
            middlewares=[guard.check_request],
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "placegraph"},
        )
        self._timeouts: dict[str, tuple[int, float]] = {}
        """For a host: its timeouts in a row, and the time of the last."""

    async def fetch(self, image: Image) -> bytes | ImageFailure:
        if image.base64 is not None:
            return _from_base64(image.base64)
        scheme = _SCHEME.match(image.reference)
        if scheme is None:
            return await asyncio.to_thread(self._read, image.reference)
        if scheme[1].lower() not in ("http", "https"):
            return ImageFailure("refused", f"{scheme[0]:.20} URLs are not supported", True)
        try:
            return await self._download_unless_resting(image.reference)
        except Refused as error:
            return ImageFailure("refused", str(error))
        except (aiohttp.ClientError, OSError) as error:
            return ImageFailure("unreachable", type(error).__name__)
        except ValueError:
            return ImageFailure("refused", "not a valid URL", True)

    async def close(self) -> None:
        await self._session.close()

    async def _download_unless_resting(self, url: str) -> bytes | ImageFailure:
        """A host that only hangs is left alone for a while, or its links would set our pace."""
        host, now = urlsplit(url).netloc.rpartition("@")[2], time.monotonic()
        count, last = self._timeouts.get(host, (0, now))
        if count >= _TIMEOUTS_BEFORE_RESTING and now - last < _REST_SECONDS:
            return ImageFailure("timeout", f"{host} has stopped answering")
        try:
            async with asyncio.timeout(self._policy.seconds):
                result = await self._download(url)
        except TimeoutError:
            now = time.monotonic()
            self._timeouts = {h: t for h, t in self._timeouts.items() if now - t[1] < 600}
            self._timeouts[host] = (self._timeouts.get(host, (0, now))[0] + 1, now)
            return ImageFailure("timeout", f"more than the limit of {self._policy.seconds:g} s")
        self._timeouts.pop(host, None)
        return result

    async def _download(self, url: str) -> bytes | ImageFailure:
        async with self._session.get(url) as response:
            if response.status != 200:
                gone = response.status in (404, 410)
                return ImageFailure("missing" if gone else "unreachable", f"HTTP {response.status}")
            if (response.content_length or 0) > MAX_IMAGE_BYTES:
                return _TOO_LARGE
            data = bytearray()
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > MAX_IMAGE_BYTES:
                    return _TOO_LARGE
            return bytes(data)

    def _read(self, reference: str) -> bytes | ImageFailure:
        if self._policy.root is None:
            return ImageFailure("refused", "the image is a path, and there is no --image-root")
        try:
            root = self._policy.root.resolve()
            path = (root / reference).resolve()
            if not path.is_relative_to(root):
                return ImageFailure("refused", "the path leads outside --image-root")
            if not path.is_file():  # a pipe or device would never end
                return ImageFailure("missing", "no such file")
            return _TOO_LARGE if path.stat().st_size > MAX_IMAGE_BYTES else path.read_bytes()
        except OSError as error:
            return ImageFailure("unreachable", error.strerror or type(error).__name__)
        except (ValueError, RuntimeError):  # a NUL, or a loop of links
            return ImageFailure("refused", "not a valid path", True)


def _from_base64(text: str) -> bytes | ImageFailure:
    try:
        # Also as browsers and URL-safe encoders write it: after "data:...,", and without padding.
        return base64.b64decode(text.rpartition(",")[2] + "==", altchars="-_")
    except ValueError:
        return ImageFailure("corrupt", "`image_base64` is not base64", True)
