from collections import Counter
from itertools import combinations
from random import Random

import numpy as np
import pytest

from placegraph.concepts.rows import PhotoRows
from placegraph.concepts.steps.areas import area_of, empty_cuts
from placegraph.state.counters.arena import Arena
from placegraph.state.counters.counting import Counting, count_anew
from placegraph.state.counters.entries import FIRST_AREA, USERS
from placegraph.state.counters.pairs import tag_numbers
from placegraph.state.counters.user_counts import UserCounts
from placegraph.state.photos.records import Live
from placegraph.state.photos.users import UserCache
from placegraph.state.photos.writer import Writer
from placegraph.state.store import Store
from support.events import upload
from support.stores import write

TAGS = [f"t{n}" for n in range(200)]
LONG_TAIL = [1 / rank for rank in range(1, len(TAGS) + 1)]
NUMBERS = dict(zip(TAGS, tag_numbers(TAGS).tolist(), strict=True))


def any_photo(random):
    tags = " ".join(sorted(set(random.choices(TAGS, LONG_TAIL, k=random.randint(1, 9)))))
    return Live(None, random.randrange(9), random.randrange(9), tags)


def plainly(photos, cuts):
    found = set()
    for user, photo in photos:
        tags, area = photo.tags.split(), FIRST_AREA + area_of(cuts, photo.lat, photo.lon)
        found.update((user, (tag, field)) for tag in tags for field in (USERS, area))
        found.update((user, pair) for pair in combinations(sorted(map(NUMBERS.get, tags)), 2))
    return Counter(counter for _, counter in found)


@pytest.mark.parametrize("seed", range(3))
def test_counts_follow_photos_that_come_and_go_under_cuts_that_move(seed, monkeypatch):
    monkeypatch.setattr("placegraph.state.counters.counting._PAIRS_AT_ONCE", 500)
    random, stored, cuts, arena = Random(seed), [], empty_cuts(2), Arena()
    counts, most_layers = {user: UserCounts(cuts) for user in "ab"}, 0
    for most_added, most_removed in [(12, 3)] * 70 + [(3, 12)] * 80:
        added = [
            (random.choice("aaab"), any_photo(random)) for _ in range(random.randint(0, most_added))
        ]
        random.shuffle(stored)
        removed = stored[: random.randint(0, most_removed)]
        if random.random() < 0.05:
            counts = count_anew({u: [p for o, p in stored if o == u] for u in "ab"}, cuts)
        if random.random() < 0.2:
            cuts = tuple(random.randrange(9) for _ in cuts)
        changed, signs = added + removed, [1] * len(added) + [-1] * len(removed)
        rows = PhotoRows.of([user for user, _ in changed], [photo for _, photo in changed], signs)
        counting = Counting(rows, [counts[user] for user in rows.users], cuts)
        amounts, pairs = counting.changes()
        counting.commit()
        counts["a"].move_to(arena)
        most_layers = max(most_layers, len(counts["a"].layers))

        counted, stored = plainly(stored, cuts), stored[len(removed) :] + added
        for tag, field, amount in zip(*(column.tolist() for column in amounts[1:]), strict=True):
            counted[amounts.tags[tag], field] += amount * (field >= USERS)
        for first, second, users in zip(*(column.tolist() for column in pairs), strict=True):
            counted[first, second] += users
        assert counted == plainly(stored, cuts)
    assert most_layers > 1


def test_a_slot_of_the_arena_file_is_used_again_only_when_nothing_refers_to_it():
    arena = Arena()
    view = arena.keep(b"a" * 4000)[8:].view(np.uint64)
    arena.keep(b"b" * 4000)
    end = arena._end
    assert arena.keep(b"c" * 4000).tobytes() == b"c" * 4000
    assert (view.tobytes(), arena._end) == (b"a" * 3992, end)


def test_the_cache_weighs_users_by_what_they_hold_and_drops_the_longest_unused(connection, prefix):
    store = Store.open_or_create(connection, prefix)
    writer = Writer(store)
    writer._cache = cache = UserCache(capacity=20_000)
    write(store, upload("wordy", 1, " ".join(TAGS)), writer=writer)
    for user in range(5):
        write(store, upload(user, 1), writer=writer)
    assert (len(cache._kept), cache._size < 20_000) == (5, True)
