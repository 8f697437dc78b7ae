"""One way to talk to Redis, single or Cluster, that tells an outage from a fault."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from math import inf
from typing import Any

import msgspec
import redis
from redis import exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from ..concepts.errors import Outage, PlacegraphError

Command = Sequence[str | int]
FIELDS_A_READ = 500
"""The most to name in one command of `read`. Lua unpacks only about 8,000 values."""

_OUTAGES = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.TryAgainError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
)
_SCRIPTS = ("entropy", "lease", "publish", "read", "shelve", "write")
_PASSING_REPLIES = ("BUSY", "MISCONF", "NOREPLICAS")


def make_client(url: str) -> Any:
    """A redis-py client: one for a Cluster if the URL is any node of one."""
    # The client's own retries are off: it would repeat a timed-out write behind our back.
    options: dict[str, Any] = {
        "retry": Retry(NoBackoff(), 0),
        "socket_connect_timeout": 5,
        "socket_timeout": 30,
    }
    try:
        single = redis.Redis.from_url(url, **options)
    except ValueError:
        raise PlacegraphError(
            "The Redis URL should look like redis://HOST:6379, or rediss://HOST:6379 for TLS."
        ) from None
    with translated_errors():
        hello = single.execute_command("HELLO")  # type: ignore[no-untyped-call]
        if (hello if isinstance(hello, dict) else as_dict(hello))[b"mode"] != b"cluster":
            return single
        single.close()
        return redis.RedisCluster.from_url(url, **options)


class Connection:
    def __init__(self, url: str) -> None:
        self.client = make_client(url)
        self.is_cluster = isinstance(self.client, redis.RedisCluster)
        for info in self.node_infos():
            _check_server(info)
        self._scripts = {name: self.client.register_script(_script(name)) for name in _SCRIPTS}

    def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of the redis-py client."""
        with translated_errors():
            return getattr(self.client, method)(*args, **kwargs)

    def run(self, script: str, keys: Sequence[str], *args: bytes | str | int) -> Any:
        """Run a script from the `lua` folder."""
        with translated_errors():
            return self._scripts[script](keys, args)

    def read(self, commands: Sequence[Command]) -> list[Any]:
        """The raw replies of read-only commands on one slot, all from the same instant."""
        slot = str(commands[0][1])
        return list(self.run("read", [slot], msgspec.msgpack.encode(commands)))

    def scan(self, prefix: str) -> list[str]:
        """What follows the prefix in each key that has it. This walks the whole keyspace."""
        with translated_errors():
            keys = set(self.client.scan_iter(match=prefix + "*", count=5000))
        return sorted(key.decode().removeprefix(prefix) for key in keys)

    def node_infos(self) -> list[dict[str, Any]]:
        """INFO from each primary."""
        if not self.is_cluster:
            return [self.call("info")]
        return [self.call("info", target_nodes=node) for node in self.call("get_primaries")]

    def memory_ratio(self) -> float:
        """How full the fullest node is. A managed Redis may report no limit at all: then 0."""
        return max(
            float(
                info["used_memory"]
                / (info.get("maxmemory") or info.get("total_system_memory") or inf)
            )
            for info in self.node_infos()
        )

    def close(self) -> None:
        self.client.close()


def as_dict(reply: Sequence[bytes]) -> dict[bytes, bytes]:
    """HGETALL's raw reply."""
    return dict(zip(reply[::2], reply[1::2], strict=True))


def _script(name: str) -> str:
    """Redis has no `require`, so a line `--include NAME.lua` stands for that file."""
    text = files(__package__).joinpath("lua", f"{name}.lua").read_text()
    return re.sub(r"(?m)^--include (\w+)\.lua$", lambda found: _script(found[1]), text)


def _check_server(info: dict[str, Any]) -> None:
    if int(str(info["redis_version"]).split(".")[0]) < 7:
        raise PlacegraphError(f"Redis 7 or later is needed, and this is {info['redis_version']}.")
    if str(info.get("maxmemory_policy")).startswith("allkeys"):
        raise PlacegraphError(
            f"Redis has maxmemory-policy {info['maxmemory_policy']}, which would silently drop "
            "photos and counters. Set it to noeviction."
        )


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except (exceptions.AuthenticationError, exceptions.NoPermissionError) as error:
        raise PlacegraphError(f"Redis refused the credentials in its URL: {error}") from None
    except _OUTAGES as error:
        raise Outage("Redis", error) from error
    except exceptions.ResponseError as error:
        if str(error).startswith(_PASSING_REPLIES):
            raise Outage("Redis", error) from error
        raise
