"""A worker's duty on the embedded Redis: having its files rewritten after each erasure."""

import asyncio
import logging
import time
from collections.abc import Callable

from ..concepts.errors import Outage
from ..state.disk import NotRewritten, purge_erasures
from ..state.store import Store

_LEAST_REST_SECONDS = 1.0
_RESTS_A_REWRITE = 10  # so that a stream of erasures keeps Redis rewriting a tenth of the time

log = logging.getLogger(__name__)


async def keep_purging(store: Store, is_leading: Callable[[], bool]) -> None:
    while True:
        began = time.monotonic()
        if is_leading():
            await try_to_purge(store)
        await asyncio.sleep(max(_LEAST_REST_SECONDS, _RESTS_A_REWRITE * (time.monotonic() - began)))


async def try_to_purge(store: Store) -> None:
    try:
        await asyncio.to_thread(purge_erasures, store)
    except (NotRewritten, Outage) as error:
        log.warning("Any erased users are still on the disk, for now: %s", error)
