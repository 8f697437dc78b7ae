"""All that Apache Kvrocks needs done otherwise than Redis. docs/kvrocks.md has the whole story."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from redis.exceptions import NoScriptError, ResponseError

from ..concepts.errors import PlacegraphError

Info = Mapping[str, Any]
Call = Callable[..., Any]

_LEAST_VERSION = (2, 14)
_TORN = "can keep a part of a write, which would leave the counters wrong"
_ARCHIVED = "keeps erased users in its old logs"


class Need(NamedTuple):
    setting: str
    value: str
    otherwise: str

    def __str__(self) -> str:
        return f"Kvrocks {self.otherwise}. Set `{self.setting} {self.value}` in its kvrocks.conf."


_FOR_WHOLE_WRITES = (
    Need("rocksdb.write_options.disable_wal", "no", _TORN),
    Need("rocksdb.write_options.write_batch_max_bytes", "0", _TORN),
)
_FOR_ERASURE = (
    Need("rocksdb.wal_ttl_seconds", "0", _ARCHIVED),
    Need("rocksdb.wal_size_limit_mb", "0", _ARCHIVED),
    Need("rocksdb.enable_blob_files", "no", "keeps erased users in its blob files"),
)
_SCHEDULE = Need("compact-cron", "0 3 * * *", "keeps users erased by an event on its disk")


def is_kvrocks(info: Info) -> bool:
    return "kvrocks_version" in info


def require_sound(info: Info, call: Call) -> None:
    """Refuse a server on which results could be wrong."""
    version = tuple(map(int, re.findall(r"\d+", str(info["kvrocks_version"]))))
    if version < _LEAST_VERSION:
        raise PlacegraphError(
            f"A release of Kvrocks from 2.14 on is needed, and this is {info['kvrocks_version']}."
        )
    if info.get("cluster_enabled"):
        raise PlacegraphError("Kvrocks is supported as one primary. Set `cluster-enabled no`.")
    if unmet := _unmet(_FOR_WHOLE_WRITES, _settings(call)):
        raise PlacegraphError(" ".join(map(str, unmet)))


def advice(call: Call) -> list[str]:
    """What should be mended, although the graph is right without."""
    if not (settings := _settings(call)):
        return [
            "Kvrocks does not show its settings to this user, so none is checked, and `erase` "
            "cannot clear its disk. Use its `requirepass`, and not a namespace's token."
        ]
    unscheduled = [] if settings.get(_SCHEDULE.setting) else [_SCHEDULE]
    return list(map(str, _unmet(_FOR_ERASURE, settings) + unscheduled))


def adapted(script: str) -> str:
    """It has no limit of memory to be let past, and refuses the flag."""
    return script.replace(" flags=allow-oom", "", 1)


def run_whole(client: Any, script: Any, keys: Sequence[str], args: Sequence[Any]) -> Any:
    """Kvrocks writes each command of a script by itself, so a crash would keep the first ones.

    Only a transaction is written as one. It also runs alone, whatever the settings are.
    """
    with client.pipeline(transaction=True) as transaction:
        transaction.evalsha(script.sha, len(keys), *keys, *args)
        (reply,) = transaction.execute(raise_on_error=False)  # or it would quote the arguments
    if isinstance(reply, NoScriptError):
        client.script_load(script.script)
        return run_whole(client, script, keys, args)
    if isinstance(reply, Exception):
        raise reply
    return reply


def fullness(info: Info) -> float:
    """Of its disk, or of its `max-db-size` if that is nearer."""
    of_limit = info["used_db_size"] / info["max_db_size"] if info.get("max_db_size") else 0
    return float(max(of_limit, info.get("used_disk_size", 0) / info.get("disk_capacity", 1)))


def rewrite_files(call: Call) -> None:
    """A compaction that is already under way began too early, so it does not count."""
    while True:
        errors = _when_idle(call)["num_background_errors"]
        try:
            call("execute_command", "COMPACT")
            break
        except ResponseError as error:
            if "in-progress" not in str(error):
                raise
    if _when_idle(call)["num_background_errors"] > errors:
        raise PlacegraphError("COMPACT failed. Is its disk full?")
    if unmet := _unmet(_FOR_ERASURE, _settings(call)):
        raise PlacegraphError(" ".join(map(str, unmet)))


def _when_idle(call: Call) -> Info:
    while (info := call("info", "rocksdb"))["is_compacting"] == "yes":
        time.sleep(0.05)
    return dict(info)


def _settings(call: Call) -> dict[str, str]:
    try:
        return dict(call("config_get", "*"))
    except ResponseError:  # only its administrator may ask
        return {}


def _unmet(needs: Sequence[Need], settings: Mapping[str, str]) -> list[Need]:
    return [need for need in needs if settings.get(need.setting, need.value) != need.value]
