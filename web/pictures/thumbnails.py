"""Small copies of images, made here so that a visitor is given pixels and nothing else.

A link may be signed or name its user, and the file behind it may hold the exact position.
"""

import asyncio
import base64
import io
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from async_lru import alru_cache

from ...concepts.events import INLINE, Image, ImageFailure, host_of, is_url
from ...inference.images.decode import decode
from ...inference.images.download import as_given
from ...inference.images.fetch import Fetcher
from ...inference.images.memory import Memory
from ...inference.images.policy import FetchPolicy
from ..errors import warn

SIDE = 320
_KEPT, _SECONDS_KEPT = 1000, 600
_SECONDS_TO_FETCH = 3
_DECODED_AT_ONCE = 2


class Sources:
    """Where the operator lets pictures come from."""

    def __init__(self, policy: FetchPolicy, hosts: Sequence[str]) -> None:
        self.policy, self._hosts = policy, hosts
        self._allows_origin = lru_cache(maxsize=4096)(self._is_named)

    def allow(self, reference: str) -> bool:
        """Whether a path is inside the root is found when it is read."""
        if is_url(reference):
            return self._allows_origin("/".join(reference.split("/", 3)[:3]))
        return bool(self.policy.root and reference and not reference.startswith(INLINE))

    def _is_named(self, origin: str) -> bool:
        if origin.lower().startswith("s3:"):
            return host_of(origin) in self.policy.buckets
        try:
            host = as_given(origin).host or ""  # as the download will read it
        except ValueError:
            return False
        return any(fnmatchcase(host, pattern) for pattern in self._hosts)


class Thumbnails:
    def __init__(self, policy: FetchPolicy) -> None:
        self._fetcher, self._memory = Fetcher(policy), Memory()
        self._turns = asyncio.Semaphore(_DECODED_AT_ONCE)
        self.get = alru_cache(_KEPT, ttl=_SECONDS_KEPT)(self._make)

    async def close(self) -> None:
        await self.get.cache_close()
        await self._fetcher.close()

    async def _make(self, reference: str, _edition: object) -> str | None:
        """A `data:` URL. A photo that is sent again may have other pixels at the same address."""
        with self._memory.share() as share:
            try:
                async with asyncio.timeout(_SECONDS_TO_FETCH):
                    made: bytes | ImageFailure = await self._fetcher.fetch(Image(reference), share)
            except TimeoutError:
                made = ImageFailure("timeout", f"it took more than {_SECONDS_TO_FETCH} s")
            if isinstance(made, bytes):
                async with self._turns:
                    made = await asyncio.to_thread(_small_jpeg, made)
        if isinstance(made, ImageFailure):
            warn(f"An example picture is left out: {made.detail}.")
            return None
        return "data:image/jpeg;base64," + base64.b64encode(made).decode()


def _small_jpeg(data: bytes) -> bytes | ImageFailure:
    picture = decode(data, SIDE)  # a new picture, which has none of the file's metadata
    if isinstance(picture, ImageFailure):
        return picture
    picture.thumbnail((SIDE, SIDE))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()
