"""Getting an image's bytes from a URL, a bucket, a path or the event itself.

A failure is a value, never an exception, and its text never holds the URL, which may be signed.
"""

import asyncio
import base64
import re

from aiohttp.abc import AbstractResolver

from ..concepts.events import Image, ImageFailure
from .download import Downloader
from .policy import MAX_IMAGE_BYTES, TOO_LARGE, FetchPolicy
from .s3 import Buckets

_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)


def is_url(reference: str) -> bool:
    return _SCHEME.match(reference) is not None


def without_secrets(reference: str) -> str:
    """A URL without its credentials and query, fit to be shown."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", reference) if is_url(reference) else reference


class Fetcher:
    def __init__(self, policy: FetchPolicy, resolver: AbstractResolver | None = None) -> None:
        self._policy = policy
        self._web = Downloader.guarded(policy, resolver)
        self._buckets = Buckets(policy)

    async def fetch(self, image: Image) -> bytes | ImageFailure:
        if image.base64 is not None:
            return from_base64(image.base64)
        scheme = _SCHEME.match(image.reference)
        match scheme and scheme[1].lower():
            case None:
                return await asyncio.to_thread(self._read, image.reference)
            case "http" | "https":
                return await self._web.get(image.reference)
            case "s3":
                return await self._buckets.get(image.reference)
            case other:
                return ImageFailure("refused", f"{other:.20}:// URLs are not supported", True)

    async def close(self) -> None:
        await self._web.close()
        await self._buckets.close()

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
            return TOO_LARGE if path.stat().st_size > MAX_IMAGE_BYTES else path.read_bytes()
        except OSError as error:
            return ImageFailure("unreachable", error.strerror or type(error).__name__)
        except (ValueError, RuntimeError):  # a NUL, or a loop of links
            return ImageFailure("refused", "not a valid path", True)


def from_base64(text: str) -> bytes | ImageFailure:
    try:
        # Also as browsers and URL-safe encoders write it: after "data:...,", and without padding.
        return base64.b64decode(text.rpartition(",")[2] + "==", altchars="-_")
    except ValueError:
        return ImageFailure("corrupt", "`image_base64` is not base64", True)
