"""Where a command finds Redis: at the given URL, or embedded in the data folder."""

import errno
import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..concepts.errors import PlacegraphError
from .local.redis import RedisServer
from .local.redis_copy import copy_of
from .settings import Settings

_ROOM_TO_START = 1 << 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundRedis:
    url: str
    server: RedisServer | None = None
    """The embedded Redis. If its folder cannot be written, it is a copy in memory that nothing
    outlives, and only its own URL allows writes."""


@contextmanager
def redis_url(settings: Settings, create: bool = False) -> Iterator[str]:
    with found_redis(settings, create) as found:
        yield found.url


@contextmanager
def found_redis(settings: Settings, create: bool = False) -> Iterator[FoundRedis]:
    """The given Redis, or the embedded one, which runs until the block ends.

    A block whose writes could not reach the disk ends in an error that says why.
    """
    if settings.redis_url:
        yield FoundRedis(settings.redis_url)
        return
    if not create and not settings.has_store:
        raise PlacegraphError(
            f"There is no graph in {settings.data_dir}. Make one with `placegraph ingest FILE` or "
            "`placegraph up`, or give --data-dir or --redis-url."
        )
    server = RedisServer(settings.data_dir / "redis")
    why = _why_unwritable(server.folder)
    if why is None or (server.is_running() and not create):
        with _shared(settings, server):
            yield FoundRedis(server.url, server)
        return
    refusal = PlacegraphError(
        f"The store in {settings.data_dir} cannot be written: {why}. Nothing was changed. "
        "Make room or allow writing there, or copy the folder and give --data-dir."
    )
    if create:
        raise refusal
    log.warning("Reading the store as it is now, since its folder cannot be written: %s.", why)
    with copy_of(server) as copy, _failing_if(copy.has_refused_a_write, refusal):
        yield FoundRedis(copy.reader_url, copy)


def is_embedded(settings: Settings) -> bool:
    """Also if the URL is that of the one in the data folder, as it is for the worker of `up`."""
    if not settings.redis_url:
        return True
    server = RedisServer(settings.data_dir / "redis")
    if not server.is_running():
        return False
    with server:
        return server.url == settings.redis_url


def can_rewrite_files(settings: Settings) -> bool:
    return is_embedded(settings) and not _why_unwritable(settings.data_dir / "redis")


@contextmanager
def _shared(settings: Settings, server: RedisServer) -> Iterator[None]:
    settings.folder.create()
    with server:
        server.wait_until_ready()
        if settings.redis_maxmemory:
            with server.client() as client:
                client.config_set("maxmemory", settings.redis_maxmemory)
        refuses_writes = server.has_unsaved_writes()  # then it says why to each writer itself
        loss = PlacegraphError(
            f"The disk of {settings.data_dir} is full or failing, and the last changes to the "
            "store are not saved. Make room, and run the command again."
        )
        with _failing_if(lambda: not refuses_writes and server.has_unsaved_writes(), loss):
            yield


@contextmanager
def _failing_if(has_failed: Callable[[], bool], error: PlacegraphError) -> Iterator[None]:
    """The error takes the place of the block's success, and of whatever the failure led to."""
    try:
        yield
    except BaseException:
        if not has_failed():
            raise
        raise error from None
    if has_failed():
        raise error


def _why_unwritable(folder: Path) -> str | None:
    """Found by trying, in the folder or where it would be made."""
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(bytes(_ROOM_TO_START))
    except OSError as error:
        return error.strerror
    is_ours = all(os.access(path, os.W_OK) for path in folder.glob("appendonlydir/*"))
    return None if is_ours else os.strerror(errno.EACCES)
