"""Moving the shards' horizons, and sweeping away what then lies beyond them."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from ...concepts.time.days import utc_day
from ..keys import UserKey
from ..shard import Shard
from ..store import Store
from .horizon import Horizon
from .plan import Plan
from .records import Live, unhidden
from .user_photos import UserPhotos
from .writer import Writer


def expire(store: Store, today: int | None = None) -> None:
    """It reads every record once a day. If it is interrupted, the next call starts again."""
    today = utc_day(time.time()) if today is None else today
    days = store.method.retention_days
    for shard in store.shards:
        while (found := shard.status().horizon) != (
            wanted := Horizon(today, days, True, found.has_forgotten)
        ):
            if found.is_swept or replace(found, is_swept=True) != wanted:
                _move(shard, found, replace(wanted, is_swept=False))
                continue
            for users in _users_to_sweep(shard, found):
                Writer(store).sweep(users)
            found = shard.status().horizon
            if (found.today, found.retention_days) == (today, days):
                _move(shard, found, replace(found, is_swept=True))
            else:
                return  # another process knows a later day, or newer settings


def photos_past(store: Store, days: int) -> int:
    """How many a retention of so many days would delete now."""
    horizon = Horizon(utc_day(time.time()), days)
    return sum(
        isinstance(photo := unhidden(record), Live) and horizon.is_past(photo.stamp, photo.day)
        for shard in store.shards
        for _, _, stored in shard.scan_users()
        for _, record in stored.records()
    )


def _move(shard: Shard, old: Horizon, new: Horizon) -> None:
    if shard.write(Plan(expected_horizon=old.text, new_horizon=new.text)).verdict == "held":
        shard.wait_while_held()


def _users_to_sweep(shard: Shard, horizon: Horizon) -> Iterator[list[UserKey]]:
    for users in shard.user_pages():
        pairs = zip(users, shard.stored_photos(users)[1], strict=True)
        if some := [user for user, stored in pairs if _has_expired(stored, horizon)]:
            yield some


def _has_expired(stored: UserPhotos, horizon: Horizon) -> bool:
    return any(horizon.left_of(record) is not record for _, record in stored.records())
