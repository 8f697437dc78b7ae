"""From a URL to a redis-py client: for one server, a Cluster, or a primary named by Sentinels."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote, urlsplit

import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry
from redis.sentinel import Sentinel

from ..concepts.errors import Outage, PlacegraphError

_SENTINEL_PORT = 26379
_SENTINEL_URL = "redis+sentinel://HOST:PORT,HOST:PORT/NAME"

_SILENCES = (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.RedisClusterException)
_REFUSALS = (
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
)
_PASSING_REPLIES = ("BUSY", "MISCONF", "NOREPLICAS", "IO error")  # the last is Kvrocks's full disk


def make_client(url: str) -> Any:
    try:
        with translated_errors():
            return _through_sentinels(url) if "+sentinel://" in url else _to_whatever_answers(url)
    except (ValueError, TypeError):
        raise PlacegraphError(
            "The Redis URL should look like redis://HOST:6379, rediss://HOST:6379 for TLS, "
            f"or {_SENTINEL_URL}."
        ) from None


def _options() -> dict[str, Any]:
    # The client's own retries are off: it would repeat a timed-out write behind our back.
    # Protocol 2 is the one that every server speaks alike.
    timeouts = {"socket_connect_timeout": 5, "socket_timeout": 30}
    return {"retry": Retry(NoBackoff(), 0), "protocol": 2, **timeouts}


def _to_whatever_answers(url: str) -> Any:
    single: Any = redis.Redis.from_url(url, **_options())
    hello = single.execute_command("HELLO")
    mode = (hello if isinstance(hello, dict) else as_dict(hello))[b"mode"]
    if mode == b"sentinel":
        with single:
            names = sorted(single.sentinel_masters())
        raise PlacegraphError(
            f"The Redis URL names a Sentinel, which watches: {', '.join(names) or 'nothing'}. "
            f"Give all the Sentinels and that name, as {_SENTINEL_URL}."
        )
    if mode != b"cluster":
        return single
    single.close()
    return redis.RedisCluster.from_url(url, **_options())


def _through_sentinels(url: str) -> Any:
    """The URL's credentials are the primary's. The Sentinels' own are in its query."""
    parts = urlsplit(url)
    credentials, _, hosts = parts.netloc.rpartition("@")
    name, _, database = parts.path.strip("/").partition("/")
    scheme = parts.scheme.removesuffix("+sentinel")
    plain = f"{scheme}://{credentials}@primary/{database}?{parts.query}"
    options = _options() | parse_url(plain)  # type: ignore[no-untyped-call]
    del options["host"]
    options["ssl"] = options.pop("connection_class", None) is not None
    theirs = {key: value for key, value in options.items() if key.startswith(("ssl", "retry"))}
    theirs |= {key: options.pop(f"sentinel_{key}", None) for key in ("username", "password")}
    theirs |= {"socket_connect_timeout": 2, "socket_timeout": 2}  # there are others to ask
    addresses = [urlsplit(f"//{host}") for host in hosts.split(",")]
    if not name or not all(address.hostname for address in addresses):
        raise ValueError
    sentinels: Any = Sentinel(
        [(str(address.hostname), address.port or _SENTINEL_PORT) for address in addresses],
        sentinel_kwargs=theirs,
    )
    return sentinels.master_for(unquote(name), **options)


def as_dict(reply: Sequence[bytes]) -> dict[bytes, bytes]:
    """HGETALL's raw reply."""
    return dict(zip(reply[::2], reply[1::2], strict=True))


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
        raise PlacegraphError(f"Redis refused the credentials in its URL: {error}") from None
    except _SILENCES as error:
        raise Outage("Redis", error) from error
    except _REFUSALS as error:
        raise Outage("Redis", error, is_refusal=True) from error
    except exceptions.ResponseError as error:
        if str(error).startswith(_PASSING_REPLIES):
            raise Outage("Redis", error, is_refusal=True) from error
        raise
