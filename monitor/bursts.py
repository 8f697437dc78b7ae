"""The bursts that are going on, as metrics."""

import time
from collections.abc import Iterable

from ..concepts.errors import PlacegraphError
from ..concepts.tags import normalize_tag
from ..concepts.time.bursts import Burst
from ..concepts.time.days import utc_day
from . import metrics


def watched_tags(texts: Iterable[str]) -> list[str]:
    tags = {text: normalize_tag(text) for text in texts}
    for text, tag in tags.items():
        if not tag:
            raise PlacegraphError(f"--watch-tag {text!r} is not a tag: it has no letter or number.")
    return list(tags.values())


def measure_bursts(bursts: Iterable[Burst], watched: Iterable[str]) -> None:
    today = utc_day(time.time())
    going_on = [one for one in bursts if one.is_on(today) or one.is_on(today + 1)]  # in the east
    metrics.BURSTS.set(len(going_on))
    for tag in watched:
        metrics.BURST_USERS.labels(tag).set(sum(one.users for one in going_on if tag in one.tags))
