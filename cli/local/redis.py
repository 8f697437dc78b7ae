"""The embedded Redis: durable, and shared by every command that uses its folder."""

from collections.abc import Sequence
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from .server import LOOPBACK, Server
from .tools import program


class RedisServer(Server):
    name = "Redis"

    @property
    def url(self) -> str:
        return f"redis://{self.address}"

    def command(self) -> Sequence[str | Path]:
        return [
            program("redis-server", "redis-server", least_version=7),
            *("--bind", LOOPBACK, "--port", str(self.port), "--dir", self.folder),
            *("--appendonly", "yes", "--save", "", "--maxmemory-policy", "noeviction"),
        ]

    def is_ready(self) -> bool:
        try:
            with redis.Redis(LOOPBACK, self.port, retry=Retry(NoBackoff(), 0)) as client:
                return bool(client.ping())
        except (redis.ConnectionError, redis.TimeoutError):
            return False
