"""One way to talk to Redis, a Cluster or Kvrocks, that tells an outage from a fault."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.resources import files
from math import inf
from typing import Any, TypeVar

import msgspec
import redis
from redis import exceptions

from ..concepts.errors import Outage, PlacegraphError
from . import kvrocks
from .client import make_client, translated_errors

Command = Sequence[str | int]
"""A command's name, its one key, and any other arguments."""
FIELDS_A_READ = 500
"""The most to name in one command of `read`. Lua unpacks only about 8,000 values."""

T = TypeVar("T")

_HANDOVERS = (exceptions.ClusterError, exceptions.ReadOnlyError, exceptions.TryAgainError)
_HANDOVER_SECONDS = 5.0

Handler = Callable[[Outage, float], None]
"""It is told for how many seconds the call has been failing."""

_handler: ContextVar[Handler | None] = ContextVar("handler", default=None)


@contextmanager
def outages_handled_by(handler: Handler | None) -> Iterator[None]:
    """Here a call that meets an outage runs the handler, and is made again unless that raises.

    It suits work that is too costly to start again, and whose calls are safe to repeat.
    """
    token = _handler.set(handler)
    try:
        yield
    finally:
        _handler.reset(token)


class Connection:
    def __init__(self, url: str) -> None:
        self.client = make_client(url)
        self.is_cluster = isinstance(self.client, redis.RedisCluster)
        infos = self.node_infos()
        self.is_kvrocks = kvrocks.is_kvrocks(infos[0])
        for info in infos:
            if self.is_kvrocks:
                kvrocks.require_sound(info, self.call)
            else:
                _check_server(info)
        self._scripts: dict[str, Any] = {}

    def call(self, method: str, *args: Any, **kwargs: Any) -> Any:
        """Call a method of the redis-py client."""
        return self._attempt(lambda: getattr(self.client, method)(*args, **kwargs))

    def run(self, script: str, keys: Sequence[str], *args: bytes | memoryview | str | int) -> Any:
        """Run a script from the `lua` folder. `keys` must name all that it touches."""
        if script not in self._scripts:
            text = kvrocks.adapted(_script(script)) if self.is_kvrocks else _script(script)
            self._scripts[script] = self.client.register_script(text)
        if self.is_kvrocks:
            known = self._scripts[script]
            return self._attempt(lambda: kvrocks.run_whole(self.client, known, keys, args))
        return self._attempt(lambda: self._scripts[script](keys, args))

    def read(self, commands: Sequence[Command]) -> list[Any]:
        """The raw replies of read-only commands on one slot, all from the same instant."""
        keys = list({str(command[1]) for command in commands})
        return list(self.run("read", keys, msgspec.msgpack.encode(commands)))

    def scan(self, prefix: str) -> list[str]:
        """What follows the prefix in each key that has it. This walks the whole keyspace."""
        keys = self._attempt(lambda: set(self.client.scan_iter(match=prefix + "*", count=5000)))
        return sorted(key.decode().removeprefix(prefix) for key in keys)

    def primaries(self) -> list[dict[str, Any]]:
        """For each primary, the keywords that send a `call` to it."""
        if not self.is_cluster:
            return [{}]
        return [{"target_nodes": node} for node in self.call("get_primaries")]

    def node_infos(self) -> list[dict[str, Any]]:
        """INFO from each primary."""
        return [self.call("info", **node) for node in self.primaries()]

    def memory_ratio(self) -> float:
        """How full the fullest node is. A managed Redis may report no limit at all: then 0."""
        if self.is_kvrocks:
            return kvrocks.fullness(self.call("info"))
        return max(
            float(
                info["used_memory"]
                / (info.get("maxmemory") or info.get("total_system_memory") or inf)
            )
            for info in self.node_infos()
        )

    def close(self) -> None:
        self.client.close()

    def _attempt(self, action: Callable[[], T]) -> T:
        """A slot that is moving, or a primary that is stepping down, is waited for a little."""
        began = time.monotonic()
        while True:
            try:
                with translated_errors():
                    return action()
            except Outage as outage:
                if not self.is_cluster:  # its address may lead to another server by now
                    self.client.connection_pool.disconnect(inuse_connections=False)
                waited = time.monotonic() - began
                if waited < _HANDOVER_SECONDS and isinstance(outage.__cause__, _HANDOVERS):
                    time.sleep(0.05)
                elif handler := _handler.get():
                    handler(outage, waited)
                else:
                    raise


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
