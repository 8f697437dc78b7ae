"""Moving the cuts to the medians, and the area counters with them.

The difference is worked out while writes go on. They are held back only to count again the users
who wrote in the last moment, and to apply it.
"""

from collections.abc import Generator
from typing import TYPE_CHECKING

import numpy as np

from ..concepts.steps.areas import Cuts
from ..concepts.steps.recutting import Recount, find_cuts
from ..state.counters.entries import FIRST_AREA, TagAmounts
from ..state.photos.changes import Change
from ..state.photos.plan import Plan, new_token
from ..state.shard import cuts_to_text
from ..state.store import Store

if TYPE_CHECKING:
    from .mirror import Mirror

_SECONDS_TO_GET_A_HOLD = 0.5
_PAUSING_TURNS, _LAST_TURNS = 5, 2


def recut(mirror: "Mirror", store: Store) -> Generator[None, None, bool]:
    """For the photos at its start. False if it could not hold back the writes for long enough."""
    table = mirror.sightings
    cuts = yield from find_cuts(table, len(table), store.method.splits)
    if cuts == mirror.cuts:
        return True
    old = mirror.shard_cuts
    recount = Recount(table, mirror.user_shards, old, cuts)
    for _ in range(_PAUSING_TURNS):
        yield from recount.catch_up()
    for _ in range(_LAST_TURNS):
        _catch_up(mirror, recount)
    hold = store.hold()
    try:
        if not hold.take(within=_SECONDS_TO_GET_A_HOLD):
            return False
        _catch_up(mirror, recount)
        is_done = mirror.shard_cuts == old and _apply(mirror, store, recount, cuts, hold.token)
    finally:
        hold.release()
    mirror.catch_up()
    return is_done


def _catch_up(mirror: "Mirror", recount: Recount) -> None:
    mirror.catch_up()
    for _ in recount.catch_up():
        mirror.progress()


def _apply(mirror: "Mirror", store: Store, recount: Recount, cuts: Cuts, holder: str) -> bool:
    """False if the hold ran out, as in an outage. The next re-cut does the other shards."""
    changes = recount.changes()
    for number, (shard, head) in enumerate(zip(store.shards, mirror.heads, strict=True)):
        _, tag, area, users = (column[changes.group == number] for column in changes)
        tags, tag = np.unique(tag, return_inverse=True)
        amounts = TagAmounts(mirror.tables.sets.names.of(tags), tag, FIRST_AREA + area, users)
        plan = Plan(
            holder=holder, expected_head=head.token, token=new_token(), new_cuts=cuts_to_text(cuts)
        )
        if shard.write(plan, Change(amounts=amounts)).verdict != "done":
            return False
    return True
