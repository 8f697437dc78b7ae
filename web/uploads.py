"""Receiving photos in bounded memory, so that no slow sender keeps the others waiting.

An upload takes memory only as its bytes arrive. When there is none left, the slow upload that
holds the most is dropped. If none is slow, the others wait for room. The oldest never waits, so
half-received photos cannot all wait for each other.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from fastapi import Request
from starlette.requests import ClientDisconnect

from ..inference.images.policy import MAX_IMAGE_BYTES, TOO_LARGE
from .errors import Refusal

_MOST_BYTES = 4 * MAX_IMAGE_BYTES
_DECODED_AT_ONCE = 4
_UPLOAD_SECONDS = 120
_SECONDS_UNTIL_SLOW = 3.0


@dataclass(eq=False)
class _Upload:
    slow_at: float
    deadline: asyncio.Timeout | None
    """None once the photo is whole."""
    size: int = 0


class Uploads:
    def __init__(self) -> None:
        self._holders: list[_Upload] = []  # in the order of their first bytes
        self._held = 0
        self._turns = asyncio.Semaphore(_DECODED_AT_ONCE)

    @asynccontextmanager
    async def photo(self, request: Request) -> AsyncIterator[bytes]:
        """The request's body, and a turn to work on it."""
        _check_size(int(request.headers.get("content-length", 0)))
        if request.headers.get("content-type", "").startswith("multipart/"):
            raise Refusal(
                415,
                "bad_request",
                "Send the photo itself as the body, as with curl --data-binary @FILE.",
            )
        upload = _Upload(time.monotonic() + _SECONDS_UNTIL_SLOW, None)
        try:
            photo = await self._receive(request, upload)
            async with self._turns:
                yield photo
        finally:
            self._held -= upload.size
            if upload in self._holders:
                self._holders.remove(upload)

    async def _receive(self, request: Request, upload: _Upload) -> bytes:
        photo = bytearray()
        try:
            async with asyncio.timeout(_UPLOAD_SECONDS) as upload.deadline:
                async for chunk in request.stream():
                    _check_size(len(photo) + len(chunk))
                    if chunk:
                        await self._take_room(upload, len(chunk))
                        photo += chunk
            return bytes(photo)
        except (TimeoutError, ClientDisconnect):
            raise Refusal(408, "too_slow", "The photo took too long to arrive.") from None
        finally:
            upload.deadline = None
            photo.clear()  # an error's traceback would keep it

    async def _take_room(self, upload: _Upload, size: int) -> None:
        if not upload.size:
            self._holders.append(upload)
        while self._held + size > _MOST_BYTES and upload is not self._holders[0]:
            began = time.monotonic()
            self._drop_a_slow_one(began, upload)
            await asyncio.sleep(0.05)
            upload.slow_at += time.monotonic() - began  # this wait is not the sender's doing
        upload.size += size
        self._held += size

    def _drop_a_slow_one(self, now: float, but: _Upload) -> None:
        slow = [u for u in self._holders if u.deadline and u.slow_at < now and u is not but]
        victim = max(slow, key=lambda upload: upload.size, default=None)
        if victim and victim.deadline and not victim.deadline.expired():
            victim.deadline.reschedule(0)


def _check_size(size: int) -> None:
    if size > MAX_IMAGE_BYTES:
        raise Refusal(413, "too_large", f"The photo has {TOO_LARGE.detail}.")
