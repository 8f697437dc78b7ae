"""The graph computed the plain way, from all photos at once.

This is the yardstick for the incremental path, so it does its own cutting and counting,
with sets and sorted lists. Only the formulas that are applied to the counts are shared.
"""

import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from .blocklist import Blocklist
from .events import Photo
from .graph import Counts, Graph, judge, most_related, published_cuts
from .meaning.interpret import with_meanings
from .meaning.usage import SAMPLE_USERS, Usage, summarise
from .method import Method
from .steps.areas import Cuts, Ints
from .steps.cells import middle_cells, user_cells
from .steps.looks import USER_WEIGHT
from .steps.places import find_places
from .steps.representatives import with_representatives
from .tables import user_rank
from .tags import SPELLING_GAP
from .time.bursts import Burst, find_bursts, strongest_first
from .time.days import date_of
from .time.peaks import Square, Uses, find_peaks, squares_of
from .time.stems import Stems

Owned = tuple[str, Photo]
"""A live photo and its user."""


def compute_graph(
    photos: Sequence[Owned], method: Method, cuts: Cuts | None = None, blocked: Collection[str] = ()
) -> Graph:
    """With `cuts`, the graph that a live version has while its cuts trail."""
    cuts, areas = split(photos, method.splits, cuts)
    concepts, by_tag, blocklist = {}, uses_by_tag(areas), Blocklist(blocked)
    for tag, uses in by_tag.items():
        if len({user for _, user, _ in uses}) >= method.min_users and tag not in blocklist:
            concept = judge(count_tag(uses, method), method)
            if concept.geospatial:
                concept = replace(concept, places=find_places(distinct_rows(uses), method))
            if concept.geospatial or concept.visual:
                concepts[tag] = concept
    shared = {
        (tag, other): users
        for tag in concepts
        for other, users in count_pairs(tag, by_tag[tag]).items()
        if other in concepts and users >= method.min_pair_users
    }
    partners: dict[str, dict[str, int]] = defaultdict(dict)
    for (a, b), users in shared.items():
        partners[a][b] = partners[b][a] = users
    concepts = {tag: replace(c, related=most_related(partners[tag])) for tag, c in concepts.items()}
    if method.edges == "paper":
        concepts = with_representatives(concepts, shared, method)
    usages = {tag: usage_of(tag, by_tag[tag]) for tag in concepts}
    concepts = with_meanings(concepts, usages, count_periods(photos), method, blocklist)
    return Graph(len(photos), published_cuts(cuts), concepts)


def compute_bursts(photos: Sequence[Owned], blocked: Collection[str] = ()) -> list[Burst]:
    users: dict[str, int] = {}
    tags: dict[str, int] = {}
    by_square: dict[Square, array[int]] = defaultdict(lambda: array("i"))
    for user, photo in photos:
        visit = users.setdefault(user, len(users)), photo.day, photo.lat, photo.lon
        for square in squares_of(photo.lat, photo.lon) if photo.day else ():
            for tag in photo.tags:
                by_square[square].extend((tags.setdefault(tag, len(tags)), *visit))
    stems, peaks = Stems(list(tags)), []
    for rows in by_square.values():
        uses = Uses(*np.array(rows, np.int64).reshape(-1, 5).T)
        peaks += find_peaks(uses, stems, range(sys.maxsize))
    return strongest_first(filter(None, find_bursts(peaks, Blocklist(blocked))))


def count_periods(photos: Iterable[Owned]) -> Counter[int]:
    visits = {(user, photo.day) for user, photo in photos if photo.day}
    dates = ((user, date_of(day)) for user, day in visits)
    periods = {(user, 12 * (one.year - 1970) + one.month - 1) for user, one in dates}
    return Counter(period for _, period in periods)


def split(
    photos: Sequence[Owned], splits: int, at: Cuts | None = None
) -> tuple[Cuts, list[list[Owned]]]:
    """Return the cuts and the photos of each area. The cuts are the medians, unless given."""
    cuts: list[int] = []
    parts = [list(photos)]
    for level in range(splits):
        halves = []
        for part in parts:
            values = [photo.lon if level % 2 else photo.lat for _, photo in part]
            median = sorted(values)[len(values) // 2] if values else 0
            cut = at[len(cuts)] if at else median
            cuts.append(cut)
            halves.append([one for one, value in zip(part, values, strict=True) if value < cut])
            halves.append([one for one, value in zip(part, values, strict=True) if value >= cut])
        parts = halves
    return tuple(cuts), parts


Use = tuple[int, str, Photo]
"""An area, a user, and a photo of theirs there."""


def uses_by_tag(areas: Sequence[Sequence[Owned]]) -> dict[str, list[Use]]:
    uses = defaultdict(list)
    for area, photos in enumerate(areas):
        for user, photo in photos:
            use = (area, user, photo)
            for tag in photo.tags:
                uses[tag].append(use)
    return uses


def count_tag(uses: Sequence[Use], method: Method) -> Counts:
    area_users = Counter(area for area, _ in {(area, user) for area, user, _ in uses})
    return Counts(
        users=len({user for _, user, _ in uses}),
        photos=len(uses),
        area_users=tuple(area_users[area] for area in range(method.areas)),
        classified=sum(1 for _, _, photo in uses if photo.categories),
        categories=Counter(chain.from_iterable(photo.categories for _, _, photo in uses)),
    )


def count_pairs(tag: str, uses: Sequence[Use]) -> Counter[str]:
    """For each greater tag, the users who put the two on one photo."""
    greater: dict[str, set[str]] = defaultdict(set)
    for _, user, photo in uses:
        greater[user].update(photo.tags[photo.tags.index(tag) + 1 :])
    return Counter(chain.from_iterable(greater.values()))


def distinct_rows(uses: Sequence[Use]) -> Ints:
    numbers: dict[str, int] = {}
    rows = {(numbers.setdefault(user, len(numbers)), p.lat, p.lon) for _, user, p in uses}
    return np.array(list(rows))


def usage_of(tag: str, uses: Sequence[Use]) -> Usage:
    by_user, spellers = defaultdict(list), defaultdict(set)
    for _, user, photo in uses:
        by_user[user].append(photo)
        if photo.spellings:
            typed = dict(zip(photo.tags, photo.spellings.split(SPELLING_GAP), strict=False))
            if typed.get(tag):
                spellers[typed[tag]].add(user)
    last = sorted(map(user_rank, by_user))[:SAMPLE_USERS][-1]
    sample = [photos for user, photos in by_user.items() if user_rank(user) <= last]
    companions: Counter[str] = Counter()
    weights: Counter[int] = Counter()
    for photos in sample:
        companions.update(set().union(*{photo.tags for photo in photos}) - {tag})
        theirs = Counter(chain.from_iterable(photo.categories for photo in photos))
        total = theirs.total()
        for category, count in theirs.items():
            weights[category] += count * (USER_WEIGHT // total)
    rows = {(user, p.lat, p.lon) for user, photos in enumerate(sample) for p in photos}
    return summarise(
        users=len(by_user),
        cells=middle_cells(user_cells(np.array(list(rows)))),
        companions=companions,
        weights=weights,
        lookers=sum(any(photo.categories for photo in photos) for photos in sample),
        spellers={text: len(users) for text, users in spellers.items()},
        periods=count_periods((user, photo) for _, user, photo in uses),
    )
