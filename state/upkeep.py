"""Chores that change how things are stored, and nothing that they say."""

import time

from .counters.folding import fold
from .keys import UserKey
from .log import drop_silent_followers
from .photos.plan import Edit, Plan, new_token
from .photos.records import decode
from .photos.user_photos import awaits_its_image
from .photos.users import REVISION_LENGTH
from .shard import Shard
from .store import Store

LOOSE_SECONDS = 30
"""A classified photo waits so long for the rest of its outing, before it goes in a block."""

_AT_ONCE = 200


def tidy(store: Store, loose_seconds: float = LOOSE_SECONDS) -> None:
    """Rid the log and the counters of erased users' traces, and pack classified photos."""
    call = store.connection.call
    for shard in store.shards:
        keys = shard.keys
        if shard.status().erasing:
            drop_silent_followers(shard)
            erased = int(call("hget", keys.meta, "erased") or 0)
            while names := call("zrangebyscore", keys.unfolded, 0, erased, 0, _AT_ONCE):
                fold(shard, [name.decode() for name in names])
        due = call("zrangebyscore", keys.unpacked, 0, time.time() - loose_seconds)
        for start in range(0, len(due), _AT_ONCE):
            _pack(shard, [UserKey(user.decode()) for user in due[start : start + _AT_ONCE]])


def _pack(shard: Shard, users: list[UserKey]) -> None:
    """It needs no check of the records: only a new revision changes one that has its categories."""
    shard.connection.call("zrem", shard.keys.unpacked, *users)
    for user, stored in zip(users, shard.stored_photos(users)[1], strict=True):
        loose = {photo_id: stored.packed[photo_id] for photo_id in stored.loose}
        if done := {key: one for key, one in loose.items() if not awaits_its_image(decode(one))}:
            plan = Plan(revisions={user: stored.revision})
            edit = Edit(user, revision=stored.revision[:REVISION_LENGTH] + new_token())
            values = plan.edit(edit, stored.change(dict(done)))
            if shard.write(plan, values=values).verdict != "done":
                shard.connection.call("zadd", shard.keys.unpacked, {user: time.time()})
