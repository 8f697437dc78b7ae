"""Waiting until the graph is published, and doing that work if nobody else does."""

import time

from ..monitor.outages import COMMAND_OUTAGE_SECONDS
from ..state.graph.high_water import require_whole
from ..state.graph.public import Version
from ..state.graph.published import read_version
from ..state.graph.standing import Differs, Standing, compare, is_current
from ..state.photos.expiry import expire
from ..state.photos.writer import Writer
from ..state.store import Store
from ..state.upkeep import tidy
from .loop import RefreshLoop
from .pace import Pace


def settle(store: Store, today: int | None = None, wait_for_exact: bool = True) -> Version:
    """Return once all that has been written so far is published.

    This process does the work unless a worker is the refresher. The version is exact, unless other
    writers keep the store moving: then it is the first to take in every earlier write. Without
    `wait_for_exact` that is also enough if a worker is there to go on.
    """
    Writer(store).finish_erasures()
    expire(store, today)
    tidy(store, loose_seconds=0)
    written = store.statuses()
    with RefreshLoop(store, Pace(quiet_seconds=0), COMMAND_OUTAGE_SECONDS) as loop:
        while True:
            require_whole(store)
            loop.turn()
            expire(store, today)  # a Redis that has lost its last second needs it again
            tidy(store)
            version, statuses = read_version(store), store.statuses()
            if version and is_current(version, store, statuses):
                return version
            pairs = zip(statuses, written, strict=True)
            is_moving = any(now.writes != then.writes for now, then in pairs)
            differs = compare(version, Standing.of_store(store, written))
            is_enough = is_moving or not (wait_for_exact or loop.is_leading)
            if version and is_enough and not differs & (Differs.BEHIND | Differs.RULES):
                return version
            time.sleep(0 if loop.is_settling else 0.05)
