"""Getting erased users off Redis's disk. Its files hold every write until they are made anew."""

import time
from typing import Any

from redis.exceptions import ResponseError

from ..concepts.errors import PlacegraphError
from . import kvrocks
from .connection import Connection
from .store import Store
from .upkeep import tidy


class NotRewritten(PlacegraphError):
    pass


def purge_erasures(store: Store) -> bool:
    """Rewrite the files if an erasure has come since they last were.

    False if it is too early, because the refresher has yet to take the erasure off a shard's log.
    """
    call, due = store.connection.call, {}
    for shard in store.shards:
        erased, purged = (int(n or 0) for n in call("hmget", shard.keys.meta, "erased", "purged"))
        if erased > purged:
            if not store.has_refresher():
                tidy(store)
            if shard.status().erasing:
                return False
            due[shard.keys.meta] = erased
    if due:
        rewrite_files(store.connection)
    for meta, erased in due.items():
        call("hset", meta, "purged", erased)
    return True


def rewrite_files(connection: Connection) -> None:
    try:
        if connection.is_kvrocks:
            kvrocks.rewrite_files(connection.call)
        else:
            for node in connection.primaries():
                _rewrite_node(connection, node)
    except (ResponseError, PlacegraphError) as error:  # a managed Redis withholds these
        raise NotRewritten(f"Redis did not rewrite its files: {error}") from None


def _rewrite_node(connection: Connection, node: dict[str, Any]) -> None:
    """Its append-only file, and its snapshot if it makes them."""
    info = _when_idle(connection, node)
    if info.get("aof_enabled"):
        _rewrite(connection, node, "BGREWRITEAOF", "aof_last_bgrewrite_status")
    if info.get("rdb_saves") or _makes_snapshots(connection, node):
        _rewrite(connection, node, "BGSAVE", "rdb_last_bgsave_status")


def _makes_snapshots(connection: Connection, node: dict[str, Any]) -> bool:
    return any(connection.call("config_get", "save", **node).values())


def _rewrite(connection: Connection, node: dict[str, Any], command: str, verdict: str) -> None:
    """One that is already under way began too early, so it does not count."""
    while True:
        try:
            connection.call("execute_command", command, **node)
            break
        except ResponseError as error:
            if "in progress" not in str(error) and "is active" not in str(error):
                raise
            _when_idle(connection, node)
    if _when_idle(connection, node)[verdict] != "ok":
        raise PlacegraphError(f"{command} failed. Is its disk full?")


def _when_idle(connection: Connection, node: dict[str, Any]) -> dict[str, Any]:
    busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
    while True:
        info: dict[str, Any] = connection.call("info", "persistence", **node)
        if not any(map(info.get, busy)):
            return info
        time.sleep(0.05)
