"""Images in S3, or in a store that speaks its protocol.

botocore finds the credentials and signs. The download is ours, so the same limits apply. Anyone
who can upload chooses the reference, so only the buckets that the operator names are read.
"""

import asyncio
from typing import Any

from yarl import URL

from ..concepts.errors import PlacegraphError
from ..concepts.events import ImageFailure
from .download import Downloader
from .policy import FetchPolicy


def s3_client(endpoint: str | None) -> Any:
    """Credentials and region come from the usual AWS variables, files or role."""
    try:
        from botocore.config import Config
        from botocore.session import get_session
    except ModuleNotFoundError:
        raise PlacegraphError(
            "Reading s3:// images needs botocore. In a checkout, run: pip install '.[worker]'"
        ) from None
    config = Config(
        signature_version="s3v4",
        s3={"addressing_style": "path" if endpoint else "virtual"},
        connect_timeout=5,
        retries={"total_max_attempts": 1},
    )
    try:
        return get_session().create_client("s3", endpoint_url=endpoint, config=config)
    except ValueError:
        raise PlacegraphError("--s3-endpoint should look like https://HOST:PORT.") from None


class Buckets:
    def __init__(self, policy: FetchPolicy) -> None:
        self._allowed = policy.buckets
        self._client = s3_client(policy.s3_endpoint) if policy.buckets else None
        self._downloader = Downloader(policy)  # unguarded: the operator chose the endpoint

    async def get(self, reference: str) -> bytes | ImageFailure:
        bucket, _, key = reference[len("s3://") :].partition("/")
        if bucket not in self._allowed:
            return ImageFailure("refused", f"the bucket {bucket!r:.70} is not an --s3-bucket")
        if not key or ".." in key.split("/"):  # a proxy could resolve it into another bucket
            return ImageFailure("refused", "not a valid key", True)
        signed = await asyncio.to_thread(self._sign, bucket, key)
        if isinstance(signed, ImageFailure):
            return signed
        return await self._downloader.get(URL(signed, encoded=True), redirects=False)

    async def close(self) -> None:
        await self._downloader.close()

    def _sign(self, bucket: str, key: str) -> str | ImageFailure:
        """It may block, to renew a role's credentials."""
        from botocore.exceptions import BotoCoreError, ClientError

        assert self._client is not None
        try:
            return str(
                self._client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key})
            )
        except (BotoCoreError, ClientError) as error:
            return ImageFailure("unreachable", f"S3: {type(error).__name__}")
