"""Getting an image's bytes from a URL, a bucket, a path or the event itself.

A failure is a value, never an exception, and its text never holds the URL, which may be signed.
"""

import asyncio
import base64
import re
from pathlib import Path

from aiohttp.abc import AbstractResolver

from ...concepts.events import SCHEME, Image, ImageFailure, is_url
from .download import Downloader
from .memory import Share
from .policy import MAX_IMAGE_BYTES, TOO_LARGE, FetchPolicy
from .s3 import Buckets


def without_secrets(reference: str) -> str:
    """A URL without its credentials and query, fit to be shown."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", reference) if is_url(reference) else reference


class Fetcher:
    def __init__(self, policy: FetchPolicy, resolver: AbstractResolver | None = None) -> None:
        self._policy = policy
        self._web = Downloader.guarded(policy, resolver)
        self._buckets = Buckets(policy)

    async def fetch(self, image: Image, share: Share) -> bytes | ImageFailure:
        """It waits until the share covers the bytes."""
        data = await self._get(image, share)
        await share.resize(len(data) if isinstance(data, bytes) else 0)
        return data

    def resting_hosts(self) -> list[str]:
        return self._web.resting_hosts()

    async def close(self) -> None:
        await self._web.close()
        await self._buckets.close()

    async def _get(self, image: Image, share: Share) -> bytes | ImageFailure:
        if image.base64 is not None:
            await share.resize(len(image.base64))
            return from_base64(image.base64)
        scheme = SCHEME.match(image.reference)
        match scheme and scheme[1].lower():
            case None:
                return await self._read(image.reference, share)
            case "http" | "https":
                return await self._web.get(image.reference, share)
            case "s3":
                return await self._buckets.get(image.reference, share)
            case other:
                return ImageFailure("refused", f"{other:.20}:// URLs are not supported", True)

    async def _read(self, reference: str, share: Share) -> bytes | ImageFailure:
        try:
            found = await asyncio.to_thread(self._find, reference)
            if isinstance(found, ImageFailure):
                return found
            path, size = found
            await share.resize(size)
            return await asyncio.to_thread(path.read_bytes)
        except OSError as error:
            return ImageFailure("unreachable", error.strerror or type(error).__name__)
        except (ValueError, RuntimeError):  # a NUL, or a loop of links
            return ImageFailure("refused", "not a valid path", True)

    def _find(self, reference: str) -> tuple[Path, int] | ImageFailure:
        if self._policy.root is None:
            return ImageFailure("refused", "the image is a path, and there is no --image-root")
        root = self._policy.root.resolve()
        path = (root / reference).resolve()
        if not path.is_relative_to(root):
            return ImageFailure("refused", "the path leads outside --image-root")
        if not path.is_file():  # a pipe or device would never end
            return ImageFailure("missing", "no such file")
        size = path.stat().st_size
        return TOO_LARGE if size > MAX_IMAGE_BYTES else (path, size)


def from_base64(text: str) -> bytes | ImageFailure:
    try:
        # Also as browsers and URL-safe encoders write it: after "data:...,", and without padding.
        return base64.b64decode(text.rpartition(",")[2] + "==", altchars="-_")
    except ValueError:
        return ImageFailure("corrupt", "`image_base64` is not base64", True)
