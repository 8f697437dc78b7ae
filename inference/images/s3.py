"""Images in S3, or in a store that speaks its protocol.

botocore finds the credentials and signs. The download is ours, so the same limits apply. Anyone
who can upload chooses the reference, so only the buckets that the operator names are read.
"""

import asyncio
import math
import time
from collections import defaultdict
from typing import Any

from ...concepts.errors import PlacegraphError
from ...concepts.events import ImageFailure
from .download import Downloader
from .memory import Memory, Share
from .policy import FetchPolicy

_WRONG_REGION = ("HTTP 301", "HTTP 307", "HTTP 400")
_SECONDS_BETWEEN_SEARCHES = 60.0


def s3_client(endpoint: str | None, region: str | None = None) -> Any:
    """Credentials, and the region if none is given, come from the usual AWS settings."""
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
        read_timeout=15,
        retries={"total_max_attempts": 1},
    )
    try:
        return get_session().create_client("s3", region, endpoint_url=endpoint, config=config)
    except ValueError:
        raise PlacegraphError("--s3-endpoint should look like https://HOST:PORT.") from None


class Buckets:
    def __init__(self, policy: FetchPolicy) -> None:
        self._endpoint = policy.s3_endpoint
        client = s3_client(self._endpoint) if policy.buckets else None
        self._clients: dict[str, Any] = dict.fromkeys(policy.buckets, client)
        """For each bucket that may be read, the client for its region as far as that is known."""
        self._searches: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._searched_at: dict[str, float] = {}
        self._downloader = Downloader(policy)  # unguarded: the operator chose the endpoint

    async def get(self, reference: str, share: Share) -> bytes | ImageFailure:
        bucket, _, key = reference[len("s3://") :].partition("/")
        if bucket not in self._clients:
            return ImageFailure("refused", f"the bucket {bucket!r:.70} is not an --s3-bucket")
        if not key or ".." in key.split("/"):  # a proxy could resolve it into another bucket
            return ImageFailure("refused", "not a valid key", True)
        client = self._clients[bucket]
        result = await self._download(client, bucket, key, share)
        if isinstance(result, ImageFailure) and result.detail in _WRONG_REGION:
            await self._search_for_region(bucket)
            if self._clients[bucket] is not client:
                return await self._download(self._clients[bucket], bucket, key, share)
        return result

    async def close(self) -> None:
        await self._downloader.close()

    async def _download(
        self, client: Any, bucket: str, key: str, share: Share
    ) -> bytes | ImageFailure:
        signed = await asyncio.to_thread(_sign, client, bucket, key)
        if isinstance(signed, ImageFailure):
            return signed
        return await self._downloader.get(signed, share, redirects=False)

    async def _search_for_region(self, bucket: str) -> None:
        """A signature holds for one region only, so the redirect itself is of no use."""
        async with self._searches[bucket]:
            last = self._searched_at.get(bucket, -math.inf)
            if time.monotonic() - last > _SECONDS_BETWEEN_SEARCHES:
                if region := await asyncio.to_thread(_region_of, self._clients[bucket], bucket):
                    client = await asyncio.to_thread(s3_client, self._endpoint, region)
                    self._clients[bucket] = client
                self._searched_at[bucket] = time.monotonic()


async def check_bucket(policy: FetchPolicy, bucket: str) -> None:
    """Fetch one object as a worker would. Raise PlacegraphError, with the remedy, if that fails."""
    key = await asyncio.to_thread(_any_key, s3_client(policy.s3_endpoint), bucket)
    buckets = Buckets(policy)
    try:
        result = await buckets.get(f"s3://{bucket}/{key or 'absent'}", Memory().share())
    finally:
        await buckets.close()
    # An object that is too large was reached, and so was an empty bucket that says "no such key".
    if isinstance(result, ImageFailure) and result.reason != ("too_large" if key else "missing"):
        raise PlacegraphError(
            f"It can be listed, but fetching {key or 'an object'!r} fails ({result.detail}). "
            "Check --s3-endpoint, AWS_DEFAULT_REGION and the credentials, with s3:GetObject."
        )


def _any_key(client: Any, bucket: str) -> str | None:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        objects = client.list_objects_v2(Bucket=bucket, MaxKeys=100).get("Contents", [])
    except (BotoCoreError, ClientError) as error:
        raise PlacegraphError(
            f"{str(error).rstrip('.')}. "
            "Check --s3-endpoint, AWS_DEFAULT_REGION and the credentials, with s3:ListBucket."
        ) from None
    return next((str(one["Key"]) for one in objects if one["Size"]), None)


def _sign(client: Any, bucket: str, key: str) -> str | ImageFailure:
    """It may block, to renew a role's credentials."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        return str(client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}))
    except (BotoCoreError, ClientError) as error:
        return ImageFailure("unreachable", f"S3: {type(error).__name__}")


def _region_of(client: Any, bucket: str) -> str | None:
    """S3 names it even to someone who may not list the bucket."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        answer = client.head_bucket(Bucket=bucket)
    except ClientError as error:
        answer = error.response
    except BotoCoreError:
        return None
    region: str | None = answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region")
    return region
