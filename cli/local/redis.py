"""The embedded Redis: durable, and shared by every command that uses its folder."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ...machine.tools import program
from .server import LOOPBACK, Server

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def default_maxmemory() -> int:
    """Half of the machine's or the container's. A refresher and Redis's fork need the rest."""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # no container, or "max"
        memory = min(memory, int(_CONTAINER_LIMIT.read_text()))
    return memory // 2


class RedisServer(Server):
    name = "Redis"

    @property
    def url(self) -> str:
        return f"redis://{self.address}"

    def command(self) -> Sequence[str | Path]:
        return [
            program("redis-server", "redis-server", least_version=7),
            *("--bind", LOOPBACK, "--port", str(self.port), "--dir", self.folder),
            *("--appendonly", "yes", "--save", ""),
            *("--rdbcompression", "no"),  # most of the data is compressed already
            *("--maxmemory", str(default_maxmemory()), "--maxmemory-policy", "noeviction"),
        ]

    def client(self) -> redis.Redis:
        return redis.Redis(LOOPBACK, self.port, retry=Retry(NoBackoff(), 0), socket_timeout=30)

    def is_ready(self) -> bool:
        """Not by PING, which a Redis with a full disk refuses although it can be read."""
        try:
            with self.client() as client:
                return not client.info("persistence")["loading"]
        except (redis.ConnectionError, redis.TimeoutError):
            return False

    def wait_until_ready(self) -> Self:
        """If a power cut tore its log, Redis skips the half-written script, but leaves it there.

        The start after this one would apply that half. So such a log is made anew.
        """
        super().wait_until_ready()
        if b"Truncating the AOF" in self.log.read_bytes():
            with suppress(redis.RedisError), self.client() as client:  # its users report an outage
                if not client.info("persistence")["aof_rewrites"]:
                    client.bgrewriteaof()
                while client.info("persistence")["aof_rewrite_in_progress"]:
                    time.sleep(0.02)
        return self

    def has_unsaved_writes(self) -> bool:
        """Redis answers a write before it finds that the disk will not take it."""
        with suppress(redis.RedisError), self.client() as client:  # its users report an outage
            while (info := client.info("persistence"))["aof_last_write_status"] == "ok":
                if not info.get("aof_buffer_length"):
                    return False
                time.sleep(0.02)
            return True
        return False
