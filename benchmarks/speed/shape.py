"""How long-tailed and bursty some uploads are, in the measures that decide what they cost."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations, groupby
from pathlib import Path

import msgspec
import numpy as np

from placegraph.concepts.tags import normalize_tags
from support.events import read_rows

from .generator import UPLOADS, Upload, Year
from .many_years import Decade
from .rig import table


def run(data: Path) -> None:
    sources = read_rows(data / "parks.jsonl.gz"), Year().uploads(), decade_uploads(UPLOADS)
    shapes = list(map(shape, sources))
    rows = ([measure, *(one[measure] for one in shapes)] for measure in shapes[0])
    table("The data", ["", "parks", "the generated year", "a decade of the year's size"], rows)


def decade_uploads(count: int) -> Iterable[Upload]:
    """With its edits."""
    for events in Decade(count).events():
        yield from (event for event in msgspec.to_builtins(events) if "op" not in event)


def shape(uploads: Iterable[Upload]) -> dict[str, str]:
    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    tag_sets, order, lengths, sightings = defaultdict(set), [], [], set()
    for upload in uploads:
        tags = tuple(numbers[tag] for tag in normalize_tags(upload.get("tags") or ()))
        tag_sets[upload["user"]].add(tags)
        sightings.add(hash((upload["user"], upload.get("lat"), upload.get("lon"), tags)))
        order.append(upload["user"])
        lengths.append(len(tags))
    count = len(order)
    tag_users = np.bincount([t for sets in tag_sets.values() for t in set().union(*sets)])
    user_pairs = np.concatenate(
        [
            np.fromiter({a << 32 | b for tags in sets for a, b in combinations(tags, 2)}, np.int64)
            for sets in tag_sets.values()
        ]
    )
    _, pair_users = np.unique(user_pairs, return_counts=True)
    sizes = np.sort(list(Counter(order).values()))
    windows = [len(set(order[start : start + 5000])) for start in range(0, count - 4999, 5000)]
    return {
        "uploads": f"{count:,}",
        "users": f"{len(sizes):,}",
        "tag uses": f"{sum(lengths):,}",
        "tags": f"{len(tag_users):,}",
        "tags with five users": f"{(tag_users >= 5).sum():,}",
        "tags with one user": f"{(tag_users == 1).mean():.0%}",
        "letters in a tag": f"{np.mean([len(tag) for tag in numbers]):.1f}",
        "a user's uploads: median, p99, most": _quantiles(sizes, 50, 99, 100),
        "uploads from the busiest 1% of users": f"{sizes[-len(sizes) // 100 :].sum() / count:.0%}",
        "tags on an upload: median, p90, p99": _quantiles(lengths, 50, 90, 99),
        "uploads that follow one by the same user": f"{1 - len(list(groupby(order))) / count:.0%}",
        "users in 5,000 consecutive uploads": f"{np.mean(windows):,.0f}",
        "uploads with tags new for their user": f"{sum(map(len, tag_sets.values())) / count:.0%}",
        "uploads with new tags or a new position": f"{len(sightings) / count:.0%}",
        "pair increments an upload": f"{len(user_pairs) / count:.1f}",
        "distinct pairs an upload": f"{len(pair_users) / count:.1f}",
        "pairs with a second user": f"{(pair_users > 1).mean():.0%}",
    }


def _quantiles(values: Iterable[int], *percents: int) -> str:
    return "; ".join(f"{value:,.0f}" for value in np.percentile(list(values), percents))
